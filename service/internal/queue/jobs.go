package queue

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/provegraph/provegraph/service/api"
)

const idBytes = 16

// NewID returns a job's id: the same for the same idempotency key, and random
// without one.
func NewID(idempotencyKey string) string {
	if idempotencyKey == "" {
		idempotencyKey = rand.Text()
	}
	sum := sha256.Sum256([]byte(idempotencyKey))
	return hex.EncodeToString(sum[:idBytes])
}

// ValidID reports whether id has the form of a job's. No other may be passed to
// a [Queue], since it becomes part of a subject.
func ValidID(id string) bool {
	_, err := hex.DecodeString(id)
	return err == nil && len(id) == 2*idBytes
}

// Ended reports whether the record is a result.
func (r *Record) Ended() bool { return r.Job.Ended != nil }

func (r *Record) overdue() bool {
	return r.Job.Deadline != nil && !time.Now().Before(r.Job.Deadline.AsTime())
}

type stored interface {
	proto.Message
	GetFormat() uint32
}

func decode(name string, data []byte, into stored) error {
	if err := proto.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s %w: %w", name, errDamaged, err)
	}
	// Data of another version is refused at the start, by its streams.
	if r, isRecord := into.(*Record); into.GetFormat() != format || isRecord && !r.whole() {
		return fmt.Errorf("%s %w", name, errDamaged)
	}
	return nil
}

var errDamaged = errors.New("is damaged")

// whole reports whether a record has all that the queue relies on.
func (r *Record) whole() bool {
	if j := r.Job; j == nil || !ValidID(j.Id) || j.Submitted == nil {
		return false
	}
	_, err := hex.DecodeString(r.Job.KeyDigest)
	return r.Ended() || err == nil && len(r.Sizes) > 0 && len(r.Sizes) == int(r.Job.Partitions) &&
		r.Job.Priority >= api.Priority_PRIORITY_LOW && r.Job.Priority <= api.Priority_PRIORITY_URGENT
}

// read returns the last record that matches a subject, with its sequence number.
func read(ctx context.Context, stream jetstream.Stream, subject string) (*Record, uint64, error) {
	msg, err := last(ctx, stream, subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, 0, ErrNotFound
	} else if err != nil {
		return nil, 0, err
	}
	r := new(Record)
	return r, msg.Sequence, decode(msg.Subject, msg.Data, r)
}

// anyLane matches a job's message, whichever lane it is in.
func (s *shard) anyLane(id string) string { return prefixOf(s.source) + "*." + id }

func (q *Queue) message(ctx context.Context, id string) (*Record, uint64, error) {
	s := q.shardOf(id)
	return read(ctx, s.work, s.anyLane(id))
}

func (q *Queue) result(ctx context.Context, id string) (*Record, error) {
	return q.shardOf(id).results.get(ctx, id)
}

// SmallInput returns the size up to which a job's only input belongs in [Record.Input].
func (q *Queue) SmallInput() int { return int(min(64<<10, q.link.conn.MaxPayload()/4)) }

// uploaded counts the job's inputs that are stored apart from it.
func (r *Record) uploaded() int {
	if r.Input != nil {
		return 0
	}
	return len(r.Sizes)
}

// againHeader marks a message that a worker may have had before it was stored anew.
const againHeader = "Again"

// enqueue stores a job's message unless there is one with its id.
func (q *Queue) enqueue(ctx context.Context, r *Record, data []byte, again bool) (created bool, _ error) {
	s, lane := q.shardOf(r.Job.Id), heldLane
	if len(r.Sizes) == 1 {
		lane = q.laneOf(r).subject()
	}
	_, err := retry(ctx, func(ctx context.Context) (*jetstream.PubAck, error) {
		msg := &nats.Msg{Subject: prefixOf(s.source) + lane + "." + r.Job.Id, Data: data}
		if again {
			msg.Header = nats.Header{againHeader: {"1"}}
		}
		return q.js.PublishMsg(ctx, msg, jetstream.WithExpectLastSequenceForSubject(0, s.anyLane(r.Job.Id)))
	})
	return wasCreated(err)
}

// store makes a job durable, unless the queue has another with its id.
func (q *Queue) store(ctx context.Context, r *Record) (created bool, _ error) {
	r.Format = format
	if len(r.Sizes) == 1 {
		r.Padding = q.padding(r, proto.Size(r))
	}
	data, err := proto.Marshal(r)
	if err != nil {
		return false, err
	}
	if q.Shared() {
		size := int64(len(data)) + perPartition
		if len(r.Sizes) > 1 {
			size += int64(len(r.Sizes)) * r.PublicSize
		}
		if err := q.space.reserve(ctx, forJobs, size); err != nil {
			return false, err
		}
		defer q.space.settle(size, size)
		q.keep(&q.adding, r.Job)
	} else if err := q.link.files.commit(r, data); err != nil {
		return false, errors.Join(err, q.Inputs.Remove(ctx, r.Upload, r.uploaded()))
	}
	defer q.census.added.Add(1)
	return q.enqueue(ctx, r, data, false)
}

// Add stores a job whose inputs are stored or in the record, and returns it, or the job that
// already has its id. The inputs are the queue's from here on, even if it fails. newID says
// that the id was drawn at random for this request, so that no job can have ended under it.
func (q *Queue) Add(ctx context.Context, r *Record, newID bool) (*Record, error) {
	w := q.watches.join(r.Job.Id) // before a worker can end it
	defer time.AfterFunc(firstPoll, func() { q.watches.leave(r.Job.Id, w) })
	created, err := q.store(ctx, r)
	if err != nil && !errors.Is(err, ErrFull) {
		return nil, err // it may be stored; if not, a sweep finds the inputs
	}
	if !created {
		switch first, readErr := q.Get(ctx, r.Job.Id); {
		case err != nil && errors.Is(readErr, ErrNotFound):
			return nil, errors.Join(err, q.Inputs.Remove(ctx, r.Upload, r.uploaded()))
		case readErr != nil:
			return nil, fmt.Errorf("%w: %v", ErrUnavailable, readErr)
		case first.Upload != r.Upload:
			return first, q.Inputs.Remove(ctx, r.Upload, r.uploaded())
		}
	}
	if !newID {
		if first, err := q.result(ctx, r.Job.Id); err == nil && first.Upload != r.Upload {
			_ = q.remove(ctx, r, nil) // or a sweep does
			return first, nil
		} else if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err // a retry finds out whose job it is, and a sweep adds the tasks
		}
	}
	if len(r.Sizes) > 1 {
		q.addTasks(ctx, r)
	}
	q.wake(q.laneOf(r))
	w.known.Store(&Record{Job: r.Job, Upload: r.Upload, Guest: r.Guest})
	return r, nil
}

// Get returns a job as it is now. It ends one that is past its deadline. A job that it
// returns as ended no longer counts as unfinished.
func (q *Queue) Get(ctx context.Context, id string) (*Record, error) {
	unfinished, _, err := q.message(ctx, id)
	if errors.Is(err, ErrNotFound) {
		return q.result(ctx, id)
	} else if err != nil {
		return nil, err
	}
	return q.update(ctx, unfinished, nil)
}

// update is [Queue.Get] for a job whose message has been read. own is that of [Queue.remove].
func (q *Queue) update(ctx context.Context, unfinished *Record, own *Task) (*Record, error) {
	switch result, err := q.result(ctx, unfinished.Job.Id); {
	case err == nil: // the process that ended it has yet to remove it, or has died
		_ = q.remove(ctx, unfinished, own)
		return result, nil
	case !errors.Is(err, ErrNotFound):
		return nil, err
	case unfinished.overdue():
		return q.end(ctx, unfinished, Failure(api.Reason_REASON_DEADLINE, "the deadline passed"), own)
	}
	return unfinished, nil
}

// Failure is an outcome for [Queue.End]. Its message must hold no secret.
func Failure(reason api.Reason, message string) *api.Job {
	return &api.Job{State: api.State_STATE_FAILED, Reason: reason, Message: strings.ToValidUTF8(message, "\uFFFD")}
}

// End gives a job the state, reason, message, proofs and attempt of an outcome, unless it has ended. It
// returns the job as it did end. What it cannot remove afterwards is left to a sweep.
func (q *Queue) End(ctx context.Context, unfinished *Record, outcome *api.Job) (*Record, error) {
	return q.end(ctx, unfinished, outcome, nil)
}

func (q *Queue) end(ctx context.Context, unfinished *Record, outcome *api.Job, own *Task) (*Record, error) {
	r := proto.CloneOf(unfinished)
	r.Input, r.Padding, r.PublicSize = nil, nil, 0
	r.Checksums = nil // with which a reader of the results could test guesses at the inputs
	job := r.Job
	job.State, job.Reason, job.Message, job.Proofs, job.Ended = outcome.State, outcome.Reason, outcome.Message, outcome.Proofs, timestamppb.Now()
	job.Attempt, job.Proved = outcome.Attempt, uint32(len(outcome.Proofs))
	if job.Proofs == nil {
		proved, _ := q.Proved(ctx, unfinished) // a job ends even without that count
		job.Proved = uint32(proved)
	}
	data, err := proto.Marshal(r)
	if err != nil {
		return nil, err
	}
	q.keep(&q.ending, job)
	var created bool
	err = q.inPlaceOfInputs(ctx, unfinished, everyPartition, len(data), func() (err error) {
		created, err = q.shardOf(job.Id).results.create(ctx, job.Id, data)
		return err
	})
	if err != nil {
		return nil, err
	} else if !created {
		if r, err = q.result(ctx, job.Id); err == nil {
			_ = q.remove(ctx, unfinished, own)
		}
		return r, err
	}
	if q.OnEnd != nil {
		q.OnEnd(job)
	}
	_ = q.clear(ctx, unfinished, own, job.State == api.State_STATE_SUCCEEDED)
	q.announce(r, data)
	return r, nil
}

// remove deletes all of an ended job but its result, and then wakes those who await it.
// If the caller has a task of the job, it gives that as own.
func (q *Queue) remove(ctx context.Context, r *Record, own *Task) error {
	defer func() { _ = q.link.conn.Publish(stoppedSubject+r.Job.Id, nil) }()
	return q.clear(ctx, r, own, false)
}

// clear is [Queue.remove] without the notice.
func (q *Queue) clear(ctx context.Context, r *Record, own *Task, justProved bool) error {
	err := q.Inputs.Remove(ctx, r.Upload, r.uploaded())
	if err == nil && len(r.Sizes) > 1 { // otherwise there is rarely any progress, and a sweep finds it
		if !justProved { // a worker removes the task that it has proved
			err = q.removeTasks(ctx, r)
		}
		err = cmp.Or(err, purge(ctx, q.progress, progressSubject+r.Job.Id+".*"))
	}
	if err != nil {
		return err
	} else if own != nil && own.job != nil {
		return own.acknowledge(ctx)
	}
	stored, sequence, err := q.message(ctx, r.Job.Id)
	if err == nil && stored.Upload == r.Upload {
		return q.shardOf(r.Job.Id).work.DeleteMsg(ctx, sequence)
	} else if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
