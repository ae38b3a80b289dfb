package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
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

// A Lane holds the tasks of one priority and route.
type Lane struct {
	Route
	Priority api.Priority
}

func (r *Record) lane() Lane { return Lane{r.Route(), r.Job.Priority} }

// subject is a single token, and also names the lane's consumer.
func (l Lane) subject() string {
	form := "witness"
	if l.JSON {
		form = "json" + l.Calculator
	}
	return fmt.Sprintf("%s-%s-%d", l.Digest, form, l.Priority)
}

// laneOf reads the token that follows a prefix of a subject.
func laneOf(subject, prefix string) (l Lane, ok bool) {
	token, _, _ := strings.Cut(strings.TrimPrefix(subject, prefix), ".")
	parts := strings.Split(token, "-")
	if len(parts) != 3 {
		return l, false
	}
	priority, err := strconv.ParseInt(parts[2], 10, 32)
	l.Digest, l.Priority = parts[0], api.Priority(priority)
	if parts[1] != "witness" {
		l.Calculator, l.JSON = strings.CutPrefix(parts[1], "json")
	}
	return l, err == nil
}

// WatchLanes calls added, which must not block, whenever a task is added. It may miss some.
func (q *Queue) WatchLanes(added func(Lane)) (stop func(), err error) {
	notices, err := q.link.conn.Subscribe(wakeSubject+">", func(msg *nats.Msg) {
		if lane, ok := laneOf(msg.Subject, wakeSubject); ok {
			added(lane)
		}
	})
	return func() { _ = notices.Unsubscribe() }, err
}

// Lanes returns those that have tasks.
func (q *Queue) Lanes(ctx context.Context) (map[Lane]bool, error) {
	tasks, err := subjects(ctx, q.tasks, taskSubject+">")
	lanes := map[Lane]bool{}
	for subject := range tasks {
		if lane, ok := laneOf(subject, taskSubject); ok {
			lanes[lane] = true
		}
	}
	return lanes, err
}

// Reconnections counts the times at which notices may have been lost.
func (q *Queue) Reconnections() uint64 { return q.link.conn.Stats().Reconnects }

// A Tap is a worker's end of a lane. It is a consumer, of which the servers allow only 1,000.
type Tap struct {
	queue    *Queue
	name     string
	consumer jetstream.Consumer
}

// Tap joins a lane. A task goes to another worker once its own has given no sign
// of life for deadAfter.
func (q *Queue) Tap(ctx context.Context, lane Lane, deadAfter time.Duration) (*Tap, error) {
	consumer, err := retry(ctx, func(ctx context.Context) (jetstream.Consumer, error) {
		return q.tasks.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: lane.subject(), FilterSubject: taskSubject + lane.subject() + ".>",
			AckWait: deadAfter, MaxAckPending: -1, InactiveThreshold: time.Hour + deadAfter,
		})
	})
	if errorCode(err) == jetstream.JSErrCodeMaximumConsumersLimit {
		q.closeIdleTaps(ctx)
	}
	return &Tap{q, lane.subject(), consumer}, err
}

// closeIdleTaps deletes the consumers that have lent no task, such as those of dead workers and
// of earlier versions. Whoever still needs one makes it again.
func (q *Queue) closeIdleTaps(ctx context.Context) {
	var idle []string
	for c := range q.tasks.ListConsumers(ctx).Info() {
		if c.NumAckPending == 0 {
			idle = append(idle, c.Name)
		}
	}
	for _, name := range idle {
		_ = q.tasks.DeleteConsumer(ctx, name) // another worker may have been quicker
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
	_ = t.queue.tasks.DeleteConsumer(ctx, t.name) // or else it expires
	return state.NumPending == 0
}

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
	return &Task{t.queue, msg, id, int(partition), meta.Timestamp, meta.NumDelivered > 1 || len(msg.Data()) > 0}, nil
}
