package queue

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/provegraph/provegraph/service/api"
)

// A Route names the files that decide a job's result.
type Route struct {
	Digest string
	JSON   bool
	// Calculator is its digest. It is empty in a job that an earlier version stored.
	Calculator string
}

// RoutesOf returns the routes that a worker with the key serves.
func RoutesOf(key *api.Key) []Route {
	if !key.Calculator {
		return []Route{{Digest: key.Digest}}
	}
	// A job that an earlier version stored has no digest of its calculator, or one without the key's name.
	nameless, _, _ := strings.Cut(key.CalculatorDigest, "_")
	return slices.Compact([]Route{{Digest: key.Digest}, {key.Digest, true, ""}, {key.Digest, true, nameless}, {key.Digest, true, key.CalculatorDigest}})
}

// Route returns the job's.
func (r *Record) Route() Route { return Route{r.Job.KeyDigest, r.Json, r.Job.CalculatorDigest} }

// A Lane holds the tasks of one priority and route, in one stream.
type Lane struct {
	Route
	Priority api.Priority
	// Source is 0 for the partitions of jobs that have several. Otherwise it counts the shards from 1.
	Source int
}

// heldLane stands for the lane of a job that has tasks. No worker pulls from it.
const heldLane = "held"

func (q *Queue) laneOf(r *Record) Lane {
	lane := Lane{Route: r.Route(), Priority: r.Job.Priority}
	if len(r.Sizes) == 1 {
		lane.Source = q.shardOf(r.Job.Id).source
	}
	return lane
}

// subject is a single token, and also names the lane's consumer.
func (l Lane) subject() string {
	form := "witness"
	if l.JSON {
		form = "json" + l.Calculator
	}
	return fmt.Sprintf("%s-%s-%d", l.Digest, form, l.Priority)
}

// parseLane reads the first token of a subject.
func parseLane(subject string, source int) (l Lane, ok bool) {
	token, _, _ := strings.Cut(subject, ".")
	parts := strings.Split(token, "-")
	if len(parts) != 3 {
		return l, false
	}
	priority, err := strconv.ParseInt(parts[2], 10, 32)
	l.Digest, l.Priority, l.Source = parts[0], api.Priority(priority), source
	if parts[1] != "witness" {
		l.Calculator, l.JSON = strings.CutPrefix(parts[1], "json")
	}
	return l, err == nil
}

// wakes has the lanes of which this process has just given notice.
type wakes struct {
	sync.Mutex
	since time.Time
	sent  map[Lane]bool
}

// ShortestPoll bounds what idle workers ask of the servers. A worker asks again that soon after a notice.
func (q *Queue) ShortestPoll() time.Duration {
	if q.Shared() {
		return 10 * time.Millisecond
	}
	return 200 * time.Microsecond
}

// wake tells the workers that a lane has a task, unless they are about to ask anyway.
func (q *Queue) wake(lane Lane) {
	w := &q.wakes
	w.Lock()
	defer w.Unlock()
	if time.Since(w.since) > q.ShortestPoll()/2 {
		w.since, w.sent = time.Now(), map[Lane]bool{}
	}
	if !w.sent[lane] {
		w.sent[lane] = q.link.conn.Publish(fmt.Sprint(wakeSubject, lane.Source, ".", lane.subject()), nil) == nil
	}
}

// WatchLanes calls added, which must not block, when tasks are added. It may miss some.
func (q *Queue) WatchLanes(added func(Lane)) (stop func(), err error) {
	notices, err := q.link.conn.Subscribe(wakeSubject+"*.*", func(msg *nats.Msg) {
		number, rest, _ := strings.Cut(strings.TrimPrefix(msg.Subject, wakeSubject), ".")
		source, err := strconv.ParseUint(number, 10, 16)
		if lane, ok := parseLane(rest, int(source)); ok && err == nil && lane.Source <= len(q.shards) {
			added(lane)
		}
	})
	return func() { _ = notices.Unsubscribe() }, err
}

// Lanes returns those that have tasks.
func (q *Queue) Lanes(ctx context.Context) (map[Lane]bool, error) {
	lanes := map[Lane]bool{}
	for source := range len(q.shards) + 1 {
		tasks, err := subjects(ctx, q.streamOf(source), prefixOf(source)+">")
		if err != nil {
			return lanes, err
		}
		for subject := range tasks {
			if lane, ok := parseLane(strings.TrimPrefix(subject, prefixOf(source)), source); ok {
				lanes[lane] = true
			}
		}
	}
	return lanes, nil
}

// Reconnections counts the times at which notices may have been lost.
func (q *Queue) Reconnections() uint64 { return q.link.conn.Stats().Reconnects }

// A Tap is a worker's end of a lane. It is a consumer, of which the servers allow only 1,000.
type Tap struct {
	queue    *Queue
	lane     Lane
	consumer jetstream.Consumer
}

// Tap joins a lane. A task goes to another worker once its own has given no sign
// of life for deadAfter.
func (q *Queue) Tap(ctx context.Context, lane Lane, deadAfter time.Duration) (*Tap, error) {
	stream := q.streamOf(lane.Source)
	consumer, err := retry(ctx, func(ctx context.Context) (jetstream.Consumer, error) {
		return stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: lane.subject(), FilterSubject: prefixOf(lane.Source) + lane.subject() + ".>",
			AckWait: deadAfter, MaxAckPending: -1, InactiveThreshold: time.Hour + deadAfter,
		})
	})
	if errorCode(err) == jetstream.JSErrCodeMaximumConsumersLimit {
		closeIdleTaps(ctx, stream)
	}
	return &Tap{q, lane, consumer}, err
}

// closeIdleTaps deletes the consumers that have lent no task, such as those of dead workers and
// of earlier versions. Whoever still needs one makes it again.
func closeIdleTaps(ctx context.Context, stream jetstream.Stream) {
	var idle []string
	for c := range stream.ListConsumers(ctx).Info() {
		if c.NumAckPending == 0 {
			idle = append(idle, c.Name)
		}
	}
	for _, name := range idle {
		_ = stream.DeleteConsumer(ctx, name) // another worker may have been quicker
	}
}

// Close deletes the consumer unless it has lent a task, and reports whether the lane is empty.
func (t *Tap) Close(ctx context.Context) (empty bool) {
	ctx, cancel := context.WithTimeout(ctx, tryTime)
	defer cancel()
	state, err := t.consumer.Info(ctx)
	if err != nil || state.NumAckPending > 0 {
		return false
	}
	_ = t.queue.streamOf(t.lane.Source).DeleteConsumer(ctx, t.lane.subject()) // or else it expires
	return state.NumPending == 0
}

// Pull returns up to so many of the lane's next tasks, and does not wait for any.
func (t *Tap) Pull(most int) (tasks []*Task, _ error) {
	batch, err := t.consumer.FetchNoWait(most)
	if err != nil {
		return nil, err
	}
	for msg := range batch.Messages() {
		if task, ok := t.taskOf(msg); ok {
			tasks = append(tasks, task)
		} else {
			t.queue.link.damage.keep(msg.Subject(), msg.Data())
			_ = msg.Term() // or it comes back
		}
	}
	return tasks, batch.Error()
}

func (t *Tap) taskOf(msg jetstream.Msg) (_ *Task, ok bool) {
	meta, err := msg.Metadata()
	if err != nil {
		return nil, false
	}
	task := &Task{queue: t.queue, msg: msg, Queued: meta.Timestamp, Again: meta.NumDelivered > 1}
	if t.lane.Source > 0 {
		task.job, task.Again = new(Record), task.Again || msg.Headers().Get(againHeader) != ""
		err := decode(msg.Subject(), msg.Data(), task.job)
		task.JobID = task.job.Job.GetId()
		return task, err == nil
	}
	_, rest, _ := strings.Cut(strings.TrimPrefix(msg.Subject(), taskSubject), ".")
	id, number, _ := strings.Cut(rest, ".")
	partition, err := strconv.ParseUint(number, 10, 16)
	task.JobID, task.Partition, task.Again = id, int(partition), task.Again || bytes.HasPrefix(msg.Data(), []byte(againBody))
	return task, err == nil && ValidID(id)
}
