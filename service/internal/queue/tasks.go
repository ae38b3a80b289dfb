package queue

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/provegraph/provegraph/service/api"
)

// taskPrefix is how the subjects of a job's tasks start.
func (r *Record) taskPrefix() string {
	return taskSubject + Lane{Route: r.Route(), Priority: r.Job.Priority}.subject() + "." + r.Job.Id + "."
}

func (r *Record) taskSubject(partition int) string { return r.taskPrefix() + strconv.Itoa(partition) }

// againBody starts the body of a task that replaces one that was lost. The rest is padding.
const againBody = "again"

// addTask queues a partition of a job that has several, unless it is queued.
func (q *Queue) addTask(ctx context.Context, r *Record, partition int, again bool) error {
	var body []byte
	if again {
		body = []byte(againBody)
	}
	_, err := q.create(ctx, r.taskSubject(partition), append(body, q.padding(r, 0)...))
	return err
}

// addTasks queues a new job's partitions side by side, so that jobs that arrive together end in turn, and not all at the last.
func (q *Queue) addTasks(ctx context.Context, r *Record) {
	q.inTurn.Lock()
	defer q.inTurn.Unlock()
	for partition := range r.Sizes {
		if q.addTask(ctx, r, partition, false) != nil {
			return // the job is accepted all the same, and a sweep adds the rest
		}
		q.wake(q.laneOf(r))
	}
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

// A Task is one partition of a job, lent to a worker.
type Task struct {
	queue        *Queue
	msg          jetstream.Msg
	job          *Record // if the message is the job's own
	acknowledged bool
	JobID        string
	Partition    int
	Queued       time.Time
	// Again says that a worker may have had it before.
	Again bool
}

// Alive extends the loan. A sign of life that is lost is made up for by the next.
func (t *Task) Alive() { _ = t.msg.InProgress() }

// Done takes the task off the queue. If that is lost, the task comes back and is found to be done.
// A job's own message is given back instead, unless its result is seen to be stored.
func (t *Task) Done() {
	if t.job == nil {
		_ = t.msg.Ack()
		return
	}
	if !t.acknowledged {
		_, _ = t.queue.update(context.Background(), t.job, t)
	}
	if !t.acknowledged {
		_ = t.msg.NakWithDelay(time.Second)
	}
}

// acknowledge deletes the job's own message. A single machine waits for that, which is quick there.
func (t *Task) acknowledge(ctx context.Context) error {
	t.acknowledged = true
	if t.queue.Shared() {
		return t.msg.Ack()
	}
	return t.msg.DoubleAck(ctx)
}

// Return gives the task back. If that is lost, the loan runs out.
func (t *Task) Return() { _ = t.msg.Nak() }

// Record returns the task's job, or [ErrNotFound] if it needs no more work. That a
// job has only just ended may not show, unless the task has come back.
func (t *Task) Record(ctx context.Context) (r *Record, err error) {
	if r = t.job; r == nil {
		r, _, err = t.queue.message(ctx, t.JobID)
		if err == nil && len(r.Sizes) == 1 {
			return nil, ErrNotFound // an earlier release has left this task, and the job's own message replaces it
		}
	}
	if err == nil && (t.Again || r.overdue() || !t.queue.Shared()) {
		r, err = t.queue.update(ctx, r, t)
	}
	if err == nil && (r.Ended() || t.Partition >= len(r.Sizes)) {
		return nil, ErrNotFound
	}
	return r, err
}

// Open starts to read the task's input. The result is an [*os.File] if it is a file on this machine.
func (t *Task) Open(ctx context.Context, r *Record) (io.ReadCloser, error) {
	if r.Input != nil {
		return io.NopCloser(bytes.NewReader(r.Input)), nil
	}
	return t.queue.Inputs.Open(ctx, r.Upload, t.Partition, r.Sizes[t.Partition])
}

// End is [Queue.End] for the task's job.
func (t *Task) End(ctx context.Context, r *Record, outcome *api.Job) error {
	_, err := t.queue.end(ctx, r, outcome, t)
	return t.queue.failIfTooLarge(ctx, r, err)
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
	if files := t.queue.link.files; files != nil {
		if err := files.tryWrite(len(data)); err != nil {
			return err // a write that failed would stop the embedded server
		}
	}
	return t.queue.publish(ctx, progressSubjectOf(t.JobID, t.Partition), data)
}

// Finish stores the task's proof, and ends the job if that was the last it lacked.
func (t *Task) Finish(ctx context.Context, r *Record, proof *api.Proof) error {
	if len(r.Sizes) == 1 {
		return t.End(ctx, r, &api.Job{State: api.State_STATE_SUCCEEDED, Proofs: []*api.Proof{proof}})
	}
	save := func() error { return t.Save(ctx, &Progress{Proof: proof}) }
	if err := t.queue.inPlaceOfInputs(ctx, r, t.Partition, proto.Size(proof), save); err != nil {
		return t.queue.failIfTooLarge(ctx, r, err)
	}
	return t.queue.gather(ctx, r)
}

// Proved counts the partitions of an unfinished job that have their proofs.
func (q *Queue) Proved(ctx context.Context, r *Record) (n int, _ error) {
	if len(r.Sizes) == 1 {
		return 0, nil
	}
	tasks, err := subjects(ctx, q.tasks, r.taskPrefix()+"*")
	if err != nil {
		return 0, err
	}
	stored, err := subjects(ctx, q.progress, progressSubject+r.Job.Id+".*")
	for partition := range r.Sizes {
		if stored[progressSubjectOf(r.Job.Id, partition)] > 0 && tasks[r.taskSubject(partition)] == 0 {
			n++
		}
	}
	return n, err
}

// gather ends a job if every partition has its proof.
func (q *Queue) gather(ctx context.Context, r *Record) error {
	proofs := make([]*api.Proof, len(r.Sizes))
	for i := len(proofs) - 1; i >= 0; i-- { // the last is the likeliest to be missing
		p, err := q.progressOf(ctx, r.Job.Id, i)
		if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
			return err
		}
		proofs[i] = p.GetProof()
		if proofs[i] == nil {
			return nil
		}
	}
	_, err := q.End(ctx, r, &api.Job{State: api.State_STATE_SUCCEEDED, Proofs: proofs})
	return q.failIfTooLarge(ctx, r, err)
}

func (q *Queue) failIfTooLarge(ctx context.Context, r *Record, err error) error {
	if errors.Is(err, nats.ErrMaxPayload) {
		message := fmt.Sprintf("the result is over the queue's max_payload of %d bytes", q.link.conn.MaxPayload())
		_, err = q.End(ctx, r, Failure(api.Reason_REASON_RESULT_TOO_LARGE, message))
	}
	return err
}
