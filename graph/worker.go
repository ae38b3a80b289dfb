package graph

import (
	"go.opentelemetry.io/otel/trace"
)

// work runs t, which may be nil, and then whatever the scheduler hands over.
func (t *task) work() {
	for t != nil {
		t = t.run()
	}
}

func (t *task) run() *task {
	if len(t.followers) > 0 {
		return t.runBatch()
	}
	returned := false
	defer func() {
		if returned {
			return
		}
		// A stage called runtime.Goexit, and this goroutine is lost.
		if next := t.finish(t.item.errorAt(t.name(), errGoexit)); next != nil {
			next.item.job.engine.workers.Go(next.work)
		}
	}()
	err := t.runStages()
	returned = true
	return t.finish(err)
}

func (t *task) runStages() error {
	j := t.item.job
	t.emitWaits()
	for _, n := range t.station.nodes {
		if j.ctx.Err() != nil {
			return contextError(j.ctx)
		}
		if n.Run == nil { // the input, which only forks
			continue
		}
		t.node = n
		if err := t.runStage(n); err != nil {
			return t.item.errorAt(n.name, err)
		}
	}
	return nil
}

func (t *task) runStage(n *node) (err error) {
	it := t.item
	ctx := it.job.ctx
	if it.job.traced {
		var span trace.Span
		ctx, span = t.startStageSpan(n)
		defer func() {
			if err != nil {
				endSpan(span, it.errorAt(n.name, err))
			} else {
				endSpan(span, nil)
			}
		}()
	}
	defer catch(&err)
	var b any
	if len(n.inputs) == 2 {
		b = it.values[n.inputs[1].index].value
	}
	err = errGoexit // unless Run returns or panics
	it.values[n.index].value, err = n.Run(ctx, t, it.values[n.inputs[0].index].value, b)
	if err == nil {
		err = t.lost
	}
	return err
}

// finish gives back what the task holds and passes the item on, in one step, so
// that the item's next stage competes for the tokens that this one frees. It
// returns a task for the calling worker to go on with, or nil.
func (t *task) finish(err error) *task {
	it, j := t.item, t.item.job
	if err != nil {
		j.abort(err) // first, so that the siblings stop while the hooks run
	}
	held := t.leases.close()

	d := j.engine.domain.lock()
	if err == nil {
		t.station.done++
		t.passOn(d)
	} else {
		t.station.failed++
	}
	for _, h := range held {
		h.giveBack(d)
	}
	t.freeWorker(d)
	it.running--
	if it.running > 0 || j.err == nil && len(t.station.succs) > 0 {
		return d.handOver(j.engine)
	}
	it.ending = true
	if !j.traced && it.leases.closeIfEmpty() {
		it.leave(d)
		return d.handOver(j.engine)
	}
	d.unlock() // hooks may be slow, so nothing is handed over before them
	return it.end()
}
