package queue

import (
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
	"github.com/provegraph/provegraph/service/internal/wait"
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

func read(ctx context.Context, stream jetstream.Stream, subject string) (*Record, error) {
	msg, err := last(ctx, stream, subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, ErrNotFound
	} else if err != nil {
		return nil, err
	}
	r := new(Record)
	return r, decode(msg.Subject, msg.Data, r)
}

// Count returns how many jobs are unfinished.
func (q *Queue) Count(ctx context.Context) (int, error) { return count(ctx, q.jobs) }

// Add stores a job whose inputs are stored, and returns it, or the job that
// already has its id. The inputs are the queue's from here on, even if it fails.
func (q *Queue) Add(ctx context.Context, r *Record) (*Record, error) {
	r.Format = format
	data, err := proto.Marshal(r)
	if err != nil {
		return nil, err
	}
	if files := q.link.files; files != nil {
		if err := files.commit(r.Upload, len(r.Sizes), data); err != nil {
			return nil, errors.Join(err, files.Remove(ctx, r.Upload, len(r.Sizes)))
		}
	}
	created, err := q.create(ctx, jobSubject+r.Job.Id, data)
	if err != nil && !errors.Is(err, ErrFull) {
		return nil, err // it may be stored; if not, a sweep finds the inputs
	}
	if !created {
		switch first, readErr := q.Get(ctx, r.Job.Id); {
		case err != nil && errors.Is(readErr, ErrNotFound):
			return nil, errors.Join(err, q.Inputs.Remove(ctx, r.Upload, len(r.Sizes)))
		case readErr != nil:
			return nil, fmt.Errorf("%w: %v", ErrUnavailable, readErr)
		case first.Upload != r.Upload:
			return first, q.Inputs.Remove(ctx, r.Upload, len(r.Sizes))
		}
	}
	// Another request's job with this id may have come and gone during the upload.
	if first, err := q.results.get(ctx, r.Job.Id); err == nil && first.Upload != r.Upload {
		_ = q.remove(ctx, r, first.Job.State) // or a sweep does
		return first, nil
	} else if err != nil && !errors.Is(err, ErrNotFound) {
		return nil, err // a retry finds out whose job it is, and a sweep adds the tasks
	}
	for partition := range r.Sizes {
		if q.addTask(ctx, r, partition, false) != nil {
			break // the job is accepted all the same, and a sweep adds the rest
		}
	}
	return r, nil
}

// Get returns a job as it is now. It ends one that is past its deadline. A job that it
// returns as ended no longer counts as unfinished.
func (q *Queue) Get(ctx context.Context, id string) (*Record, error) {
	// In this order, a job that ends meanwhile is in one of the two.
	unfinished, err := read(ctx, q.jobs, jobSubject+id)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return nil, err
	}
	switch result, err := q.results.get(ctx, id); {
	case unfinished != nil && err == nil: // the process that ended it has yet to remove it, or has died
		_ = q.remove(ctx, unfinished, result.Job.State)
		return result, nil
	case unfinished == nil || !errors.Is(err, ErrNotFound):
		return result, err
	case unfinished.overdue():
		return q.End(ctx, unfinished, Failure(api.Reason_REASON_DEADLINE, "the deadline passed"))
	}
	return unfinished, nil
}

// Await is [Queue.Get] once the job has ended. It shows seen, unless that is nil, the job
// each time it reads it, and stops at its error.
func (q *Queue) Await(ctx context.Context, id string, seen func(*Record) error) (*Record, error) {
	notices := make(chan struct{}, 1)
	subscription, err := q.link.conn.Subscribe(removedSubject+id, func(*nats.Msg) { wait.Signal(notices) })
	if err != nil {
		return nil, fmt.Errorf("%w: %v", ErrUnavailable, err)
	}
	defer func() { _ = subscription.Unsubscribe() }()
	for recheck := 2 * time.Second; ; recheck = min(recheck+time.Second, 15*time.Second) { // for a notice that was lost
		r, err := q.Get(ctx, id)
		if err == nil && seen != nil {
			err = seen(r)
		}
		if err != nil || r.Ended() {
			return r, err
		}
		pause := recheck
		if r.Job.Deadline != nil {
			pause = min(pause, time.Until(r.Job.Deadline.AsTime()))
		}
		if !wait.SleepOr(ctx, pause, notices) {
			return nil, context.Cause(ctx)
		}
	}
}

// Watch calls ended with the result of each job that ends, whichever process ends it, for as
// long as the link lasts. It may miss some.
func (q *Queue) Watch(ended func(*Record)) error {
	_, err := q.link.conn.Subscribe(endedSubject+"*", func(msg *nats.Msg) {
		if r, err := q.results.get(context.Background(), strings.TrimPrefix(msg.Subject, endedSubject)); err == nil {
			ended(r)
		}
	})
	return err
}

// Failure is an outcome for [Queue.End]. Its message must hold no secret.
func Failure(reason api.Reason, message string) *api.Job {
	return &api.Job{State: api.State_STATE_FAILED, Reason: reason, Message: strings.ToValidUTF8(message, "\uFFFD")}
}

// End gives a job the state, reason, message, proofs and attempt of an outcome, unless it has ended. It
// returns the job as it did end. What it cannot remove afterwards is left to a sweep.
func (q *Queue) End(ctx context.Context, unfinished *Record, outcome *api.Job) (*Record, error) {
	r := proto.CloneOf(unfinished)
	r.Checksums = nil // with which a reader of the results could test guesses at the inputs
	job := r.Job
	job.State, job.Reason, job.Message, job.Proofs, job.Ended = outcome.State, outcome.Reason, outcome.Message, outcome.Proofs, timestamppb.Now()
	job.Attempt, job.Proved = outcome.Attempt, uint32(len(outcome.Proofs))
	data, err := proto.Marshal(r)
	if err != nil {
		return nil, err
	}
	var created bool
	err = q.inPlaceOfInputs(ctx, r, everyPartition, len(data), func() (err error) {
		created, err = q.results.create(ctx, job.Id, data)
		return err
	})
	if err == nil && !created {
		r, err = q.results.get(ctx, job.Id)
	}
	if err != nil {
		return nil, err
	}
	if created && q.OnEnd != nil {
		q.OnEnd(job)
	}
	_ = q.remove(ctx, unfinished, r.Job.State)
	return r, nil
}

// remove deletes all of an ended job but its result, and then wakes those who await it.
func (q *Queue) remove(ctx context.Context, r *Record, state api.State) error {
	defer func() { _ = q.link.conn.Publish(removedSubject+r.Job.Id, nil) }() // Await also polls
	err := q.Inputs.Remove(ctx, r.Upload, len(r.Sizes))
	if err == nil && state != api.State_STATE_SUCCEEDED { // a worker removes the task that it has proved
		err = q.removeTasks(ctx, r)
	}
	if err == nil && len(r.Sizes) > 1 { // otherwise there is rarely any, and a sweep finds it
		err = purge(ctx, q.progress, progressSubject+r.Job.Id+".*")
	}
	if err != nil {
		return err
	}
	return purge(ctx, q.jobs, jobSubject+r.Job.Id)
}
