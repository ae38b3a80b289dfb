package graph

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/stage"
)

// place is the room that an item takes in a queue. One that may be gathered takes a
// share of that, so that a queue holds as many batches as it would hold items.
const place = 1 << 10

// A gatherer is a [stage.Gatherer] or a [stage.JoinGatherer].
type gatherer interface {
	Batch(item stage.Item) stage.Batch
}

func (n *node) gathers() bool { return n.gatherer != nil && len(n.unit.nodes) == 1 }

// passes reports whether the unit is a stage on an edge.
func (u *unit) passes() bool {
	n := u.nodes[0]
	return len(u.nodes) == 1 && n.gatherer == nil && len(n.factory.Inputs) == 1 && n.factory.Inputs[0] == n.factory.Output
}

// measureBatches asks each stage that gathers about the item.
func (it *item) measureBatches() (err error) {
	it.room = place
	if light, ok := it.input.(stage.Light); ok {
		it.room /= min(max(light.Share(), 1), place)
	}
	largest := 0
	for i := range it.tasks {
		t := &it.tasks[i]
		n := t.station.nodes[0]
		if !n.gathers() {
			continue
		}
		if t.batch, err = askBatch(n, t); err != nil {
			return it.errorAt(n.Name, err)
		}
		t.batch.Size = min(t.batch.Size, cmp.Or(n.Batch, place), place)
		if t.batch.Size > 1 {
			it.room = min(it.room, place/t.batch.Size)
		}
		largest = max(largest, t.batch.Size)
	}
	// A stage on an edge that works on one item at a time takes those that wait together, and hands them on together.
	for i := range it.tasks {
		if t := &it.tasks[i]; t.station.passes() && t.workers() == 1 && t.station.lock == nil {
			t.batch.Size = largest
		}
	}
	return nil
}

func askBatch(n *node, t *task) (b stage.Batch, err error) {
	defer catch(&err)
	b = n.gatherer.Batch(t)
	if b.Key != nil && !reflect.ValueOf(b.Key).Comparable() {
		err = fmt.Errorf("the key of its batch is a %T, which cannot be compared", b.Key)
	}
	return b, err
}

// isSmall reports whether the item is light, or some stage may gather it.
func (it *item) isSmall() bool { return it.room < place }

// suits reports whether other, which waits in the same line, can join t's batch.
func (t *task) suits(other *task) bool {
	return other.station == t.station && other.batch.Size > 1 && other.batch.Key == t.batch.Key && other.shard == t.shard && other.want == t.want
}

// gather adds waiting tasks to one that has just been started. They share its worker and its lock.
func (t *task) gather(d *domain, q *line) {
	for i := 0; i < len(q.lanes[t.item.lane]) && 1+len(t.followers) < t.batch.Size; {
		other := q.lanes[t.item.lane][i]
		if !t.suits(other) || other.resume != nil {
			i++
			continue
		}
		if !other.hasRoomAhead() {
			return
		}
		q.remove(other)
		other.setQueued(false)
		other.begin(d)
		t.followers = append(t.followers, other)
	}
}

// setComing counts the task among those that are in the graph and have yet to reach its stage.
func (t *task) setComing(d *domain, coming bool) {
	s := t.station
	if coming == t.coming || t.batch.Size < 2 {
		return
	}
	t.coming = coming
	if coming {
		s.coming[t.item.lane]++
		return
	}
	s.coming[t.item.lane]--
	t.deadline = d.clock().Add(s.nodes[0].BatchWait)
	d.mark(s.line)
}

// awaitsBatch reports whether a task that could start should wait for more to join it.
// It does so only while some are on their way, so an idle graph never waits.
func (t *task) awaitsBatch(d *domain) bool {
	s, lane := t.station, t.item.lane
	if s.coming[lane] == 0 || lane == urgentLane || t.resume != nil || !d.clock().Before(t.deadline) {
		return false
	}
	waiting, room := 0, s.capacity*place
	for _, other := range s.line.lanes[lane] {
		if t.suits(other) {
			waiting++
		}
		if other.station == s {
			room -= other.item.room
		}
	}
	if waiting >= t.batch.Size || room < t.item.room { // no more could join it
		return false
	}
	if t.timer == nil {
		t.timer = time.AfterFunc(t.deadline.Sub(d.clock()), func() {
			d := t.item.job.engine.domain.lock()
			defer d.unlock()
			d.mark(s.line)
		})
	}
	return true
}

// awaitsWorker reports whether a task should be left to a worker that is busy with items that may be gathered, although another is free.
// A second worker starts for half a batch and any more for a whole one, so batches grow with the load, and an idle stage never waits.
func (t *task) awaitsWorker() bool {
	s := t.station
	return t.batch.Size > 1 && t.item.lane != urgentLane && 2*s.waiting < min(s.busyGathered, 2)*t.batch.Size
}

// runBatch runs a gatherer on a task and its followers, and sets each one's error.
func runBatch(members []*task) {
	t := members[0]
	ctx, end := startBatch(members)
	defer end()
	n := t.station.nodes[0]
	items, in := make([]stage.Item, len(members)), make([][]any, len(n.inputs))
	for i, m := range members {
		items[i] = m
		for side, from := range n.inputs {
			in[side] = append(in[side], m.item.values[from.index].value)
		}
	}
	results, err := runAll(ctx, n, items, in)
	for i, m := range members {
		if m.err = cmp.Or(err, t.lost); m.err == nil {
			m.item.values[n.index].value, m.err = results[i].Value, results[i].Err
		}
	}
}

func runAll(ctx context.Context, n *node, items []stage.Item, in [][]any) (results []stage.Result[any], err error) {
	defer catch(&err)
	switch g := n.gatherer.(type) {
	case stage.Gatherer[any, any]:
		results = g.RunAll(ctx, items, in[0])
	case stage.JoinGatherer[any, any, any]:
		results = g.RunAll(ctx, items, in[0], in[1])
	}
	if len(results) != len(items) {
		err = fmt.Errorf("it gave %d results for a batch of %d", len(results), len(items))
	}
	return results, err
}

// startBatch gives each member a stage span with a link to the span of the shared work.
// It returns a context with that span, which is done once all the members' jobs are.
func startBatch(members []*task) (_ context.Context, end func()) {
	first, size := members[0], schema.BatchSize.Int(len(members))
	n, spans := first.station.nodes[0], make([]trace.Span, len(members))
	ctx, isTraced := first.item.job.ctx, false
	for i, m := range members {
		m.node = n
		m.emitWaits()
		if m.item.job.traced {
			var own context.Context
			own, spans[i] = m.startStageSpan(n)
			if !isTraced {
				ctx, isTraced = own, true
			}
		}
	}
	ctx, shared := first.item.job.engine.tracer.Start(ctx, schema.KindBatch+" "+n.Name,
		trace.WithAttributes(schema.Kind.String(schema.KindBatch), schema.Stage.String(n.Name), size))
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	var live atomic.Int64
	live.Store(int64(len(members)))
	stops := make([]func() bool, len(members))
	for i, m := range members {
		stops[i] = context.AfterFunc(m.item.job.ctx, func() {
			if live.Add(-1) == 0 {
				cancel(context.Cause(m.item.job.ctx))
			}
		})
	}
	return ctx, func() {
		shared.End()
		for i, span := range spans {
			stops[i]()
			if span != nil {
				span.SetAttributes(size)
				span.AddLink(trace.Link{SpanContext: shared.SpanContext()})
				schema.End(span, members[i].failure(members[i].err))
			}
		}
		cancel(nil)
	}
}
