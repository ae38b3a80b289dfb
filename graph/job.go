package graph

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"

	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/stage"
)

// A job is one call of SubmitAll. Its items share one fate.
type job struct {
	engine     *engine
	priority   stage.Priority
	attributes []attribute.KeyValue
	items      []item
	serial     int64 // its place among the jobs of its priority
	precedes   bool
	traced     bool
	caller     context.Context
	ctx        context.Context // carries the job's span, and ends at the first failure
	cancel     context.CancelCauseFunc
	done       chan struct{} // closed when every item has ended
	failed     atomic.Bool

	// Guarded by the domain's lock.
	remaining int
	err       error
}

// An item is one input of a job.
type item struct {
	job         *job
	index, lane int
	room        int // what it takes of a place in a queue
	input       any
	amounts     []int64 // by claim
	tasks       []task  // by unit
	values      []slot  // by node
	leases      leaseSet

	// Guarded by the domain's lock.
	running          int // tasks that have started and not finished
	admitted, ending bool
}

// A slot holds a node's output until its last reader has finished.
type slot struct {
	value any
	reads int
}

func (it *item) init(j *job, index int, input any) {
	e := j.engine
	it.job, it.index, it.lane, it.input = j, index, int(j.priority-stage.Low), input
	it.amounts = make([]int64, len(e.claims))
	it.values = make([]slot, len(e.nodes))
	it.values[0].value = input
	it.tasks = make([]task, len(e.units))
	for i := range it.tasks {
		t, s := &it.tasks[i], &e.stations[i]
		t.item, t.station, t.unstarted, t.unfinished = it, s, len(s.preds), len(s.preds)
	}
}

func (it *item) errorAt(stage string, err error) error {
	return &StageError{Stage: stage, Item: it.index, Err: err}
}

func (j *job) run(ctx context.Context) (err error) {
	e := j.engine
	if j.priority < stage.Low || j.priority > stage.Urgent {
		return fmt.Errorf("unknown %v: want low, normal or urgent", j.priority)
	}
	accepted := false
	spanCtx, span := j.startSpan(ctx)
	defer func() {
		schema.End(span, err)
		if accepted {
			e.submitters.Done()
		}
	}()
	j.caller, j.traced, j.done = ctx, span.IsRecording(), make(chan struct{})
	j.ctx, j.cancel = context.WithCancelCause(spanCtx)
	defer j.cancel(nil)

	if ctx.Err() != nil {
		return contextError(ctx)
	}
	if err := j.measure(); err != nil {
		return err
	}
	if err := j.enter(); err != nil {
		return err
	}
	accepted = true
	select {
	case <-j.done:
	case <-ctx.Done():
		j.abort(contextError(ctx))
		<-j.done
	}
	return j.err
}

// contextError matches both ctx.Err and the cause.
func contextError(ctx context.Context) error {
	err, cause := ctx.Err(), context.Cause(ctx)
	if errors.Is(cause, err) {
		return cause
	}
	return fmt.Errorf("%w: %w", err, cause)
}

func (j *job) measure() (err error) {
	for i := range j.items {
		it := &j.items[i]
		for _, c := range j.engine.claims {
			if it.amounts[c.index], err = c.peak(&it.tasks[c.at.index]); err != nil {
				return err
			}
		}
		if err := it.measureBatches(); err != nil {
			return err
		}
	}
	return nil
}

// enter queues all of the job's items for admission, or none.
func (j *job) enter() error {
	e := j.engine
	d := e.domain.lock()
	defer d.unlock()
	if e.closed {
		return ErrClosed
	}
	for i := range j.items {
		it := &j.items[i]
		for _, c := range e.claims {
			if amount := it.amounts[c.index]; amount > 0 {
				if err := e.pools[c.index].check(&it.tasks[c.at.index], amount); err != nil {
					return it.errorAt(c.needs[0].node.Name, err)
				}
			}
		}
	}
	e.submitters.Add(1)
	j.serial = jobSerial.Add(1)
	if j.precedes {
		j.serial += math.MinInt64
	}
	j.remaining = len(j.items)
	if j.remaining == 0 {
		close(j.done)
		return nil
	}
	for i := range j.items {
		j.items[i].tasks[e.entry.index].wait(d, &e.admission, 0)
	}
	return nil
}

// abort is fail for a caller that does not hold the lock.
func (j *job) abort(err error) {
	d := j.engine.domain.lock()
	defer d.unlock()
	j.fail(d, err)
}

// fail takes the job's items out of every line and gives up their room. Each
// ends once none of its stages is running.
func (j *job) fail(d *domain, err error) {
	if j.err != nil || j.remaining == 0 {
		return
	}
	if j.caller.Err() != nil {
		err = contextError(j.caller) // a stage's error is then most likely its echo
	}
	j.err = err
	j.failed.Store(true)
	j.cancel(err)
	for i := range j.items {
		it := &j.items[i]
		for k := range it.tasks {
			it.tasks[k].withdraw(d)
		}
		if it.running == 0 && !it.ending {
			it.ending = true
			if it.admitted || j.traced {
				j.engine.workers.Go(func() { it.end().work() })
			} else {
				it.leave(d)
			}
		}
	}
}

// end cleans up after an item with no stage running. It returns a task for the
// calling worker to go on with, or nil.
func (it *item) end() *task {
	e := it.job.engine
	if it.job.traced {
		for i := range it.tasks {
			it.tasks[i].emitWaits()
		}
	}
	held := it.leases.close()
	d := e.domain.lock()
	for _, h := range held {
		h.giveBack(d)
	}
	it.leave(d)
	return d.handOver(e)
}

func (it *item) leave(d *domain) {
	j, e := it.job, it.job.engine
	if it.admitted {
		e.inFlight--
		d.mark(&e.admission)
	}
	j.remaining--
	if j.remaining == 0 {
		close(j.done)
	}
}
