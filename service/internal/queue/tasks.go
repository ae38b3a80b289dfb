package queue

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/provegraph/provegraph/service/api"
)

// A Lane holds the tasks of one priority that need the same files.
type Lane struct {
	Digest   string
	JSON     bool
	Priority api.Priority
}

func (r *Record) lane() Lane { return Lane{r.Job.KeyDigest, r.Json, r.Job.Priority} }

// subject is a single token, and also names the lane's consumer.
func (l Lane) subject() string {
	form := "witness"
	if l.JSON {
		form = "json"
	}
	return fmt.Sprintf("%s-%s-%d", l.Digest, form, l.Priority)
}

func (r *Record) taskSubject(partition int) string {
	return fmt.Sprintf("%s%s.%s.%d", taskSubject, r.lane().subject(), r.Job.Id, partition)
}

// addTask queues a partition unless it is queued. A task's body is empty unless
// it replaces one that was lost.
func (q *Queue) addTask(ctx context.Context, r *Record, partition int, again bool) error {
	var body []byte
	if again {
		body = []byte("again")
	}
	_, err := q.create(ctx, r.taskSubject(partition), body)
	return err
}

// removeTasks deletes a job's tasks one by one. A purge, even of one subject, makes
// the lane's consumer forget which other tasks are due to come back.
func (q *Queue) removeTasks(ctx context.Context, r *Record) error {
	for partition := range r.Sizes {
		msg, err := last(ctx, q.tasks, r.taskSubject(partition))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			continue
		} else if err != nil {
			return err
		}
		// Its worker may have been quicker. One that is left is found to be done.
		_ = q.tasks.DeleteMsg(ctx, msg.Sequence)
	}
	return nil
}

// A Tap is a worker's end of a lane.
type Tap struct {
	queue    *Queue
	consumer jetstream.Consumer
	notices  *nats.Subscription
}

// Tap joins a lane. A task goes to another worker once its own has given no sign
// of life for deadAfter. wake is called when one has been added, and must not block.
func (q *Queue) Tap(ctx context.Context, lane Lane, deadAfter time.Duration, wake func()) (*Tap, error) {
	consumer, err := retry(ctx, func(ctx context.Context) (jetstream.Consumer, error) {
		return q.tasks.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: lane.subject(), FilterSubject: taskSubject + lane.subject() + ".>",
			AckWait: deadAfter, MaxAckPending: -1, InactiveThreshold: 7 * 24 * time.Hour,
		})
	})
	if err != nil {
		return nil, err
	}
	notices, err := q.link.conn.Subscribe(wakeSubject+lane.subject()+".>", func(*nats.Msg) { wake() })
	return &Tap{q, consumer, notices}, err
}

// Close leaves the lane. Tasks that were pulled stay good.
func (t *Tap) Close() { _ = t.notices.Unsubscribe() }

// Pull returns the lane's next task, or nil at once if it has none.
func (t *Tap) Pull() (*Task, error) {
	batch, err := t.consumer.FetchNoWait(1)
	if err != nil {
		return nil, err
	}
	msg := <-batch.Messages()
	if msg == nil {
		return nil, batch.Error()
	}
	meta, errMeta := msg.Metadata()
	_, rest, _ := strings.Cut(strings.TrimPrefix(msg.Subject(), taskSubject), ".")
	id, number, _ := strings.Cut(rest, ".")
	partition, err := strconv.ParseUint(number, 10, 16)
	if err != nil || errMeta != nil || !ValidID(id) {
		return nil, errors.Join(fmt.Errorf("%s is no task", msg.Subject()), msg.Term())
	}
	return &Task{t.queue, msg, id, int(partition), meta.NumDelivered > 1 || len(msg.Data()) > 0}, nil
}

// A Task is one partition of a job, lent to a worker.
type Task struct {
	queue     *Queue
	msg       jetstream.Msg
	JobID     string
	Partition int
	// Again says that a worker may have had it before.
	Again bool
}

// Alive extends the loan. A sign of life that is lost is made up for by the next.
func (t *Task) Alive() { _ = t.msg.InProgress() }

// Done takes the task off the queue. If that is lost, the task comes back and
// is found to be done.
func (t *Task) Done() { _ = t.msg.Ack() }

// Return gives the task back. If that is lost, the loan runs out.
func (t *Task) Return() { _ = t.msg.Nak() }

// Record returns the task's job, or [ErrNotFound] if it needs no more work. That a
// job has only just ended may not show, unless the task has come back.
func (t *Task) Record(ctx context.Context) (*Record, error) {
	r, err := read(ctx, t.queue.jobs, jobSubject+t.JobID)
	if err == nil && (t.Again || r.overdue()) {
		r, err = t.queue.Get(ctx, t.JobID)
	}
	if err == nil && (r.Ended() || t.Partition >= len(r.Sizes)) {
		return nil, ErrNotFound
	}
	return r, err
}

// Progress returns what is stored of the task. A first try stores nothing before
// it starts, so a task that has come back without progress has had one.
func (t *Task) Progress(ctx context.Context) (*Progress, error) {
	if !t.Again {
		return new(Progress), nil
	}
	p, err := t.queue.progressOf(ctx, t.JobID, t.Partition)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return &Progress{Tries: 1}, nil
	}
	return p, err
}

func progressSubjectOf(id string, partition int) string {
	return fmt.Sprintf("%s%s.%d", progressSubject, id, partition)
}

func (q *Queue) progressOf(ctx context.Context, id string, partition int) (*Progress, error) {
	msg, err := last(ctx, q.progress, progressSubjectOf(id, partition))
	if err != nil {
		return nil, err
	}
	p := new(Progress)
	return p, decode(msg.Subject, msg.Data, p)
}

// Save replaces the task's progress.
func (t *Task) Save(ctx context.Context, p *Progress) error {
	p.Format, p.Fault = format, strings.ToValidUTF8(p.Fault, "\uFFFD")
	data, err := proto.Marshal(p)
	if err != nil {
		return err
	}
	return t.queue.publish(ctx, progressSubjectOf(t.JobID, t.Partition), data)
}

// Finish stores the task's proof, and ends the job if that was the last it lacked.
func (t *Task) Finish(ctx context.Context, r *Record, proof *api.Proof) error {
	if len(r.Sizes) == 1 {
		return t.queue.succeed(ctx, r, []*api.Proof{proof})
	}
	save := func() error { return t.Save(ctx, &Progress{Proof: proof}) }
	if err := t.queue.inPlaceOfInputs(ctx, r, t.Partition, proto.Size(proof), save); err != nil {
		return t.queue.failIfTooLarge(ctx, r, err)
	}
	return t.queue.gather(ctx, r)
}

// gather ends a job if every partition has its proof.
func (q *Queue) gather(ctx context.Context, r *Record) error {
	proofs := make([]*api.Proof, len(r.Sizes))
	for i := len(proofs) - 1; i >= 0; i-- { // the last is the likeliest to be missing
		p, err := q.progressOf(ctx, r.Job.Id, i)
		if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
			return err
		}
		if proofs[i] = p.GetProof(); proofs[i] == nil {
			return nil
		}
	}
	return q.succeed(ctx, r, proofs)
}

func (q *Queue) succeed(ctx context.Context, r *Record, proofs []*api.Proof) error {
	_, err := q.End(ctx, r, Ending{state: api.State_STATE_SUCCEEDED, proofs: proofs})
	return q.failIfTooLarge(ctx, r, err)
}

func (q *Queue) failIfTooLarge(ctx context.Context, r *Record, err error) error {
	if errors.Is(err, nats.ErrMaxPayload) {
		message := fmt.Sprintf("the result is over the queue's max_payload of %d bytes", q.link.conn.MaxPayload())
		_, err = q.End(ctx, r, Failure(api.Reason_REASON_RESULT_TOO_LARGE, message))
	}
	return err
}
