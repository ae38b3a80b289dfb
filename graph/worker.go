package graph

import (
	"cmp"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/internal/schema"
)

// work runs t, which may be nil, and then whatever the scheduler hands over.
func (t *task) work() {
	for t != nil {
		t = t.run()
	}
}

// run runs a task with its followers, and returns a task for the worker to go on with, or nil.
func (t *task) run() (next *task) {
	members, returned := append([]*task{t}, t.followers...), false
	for _, m := range members {
		m.err = errGoexit
	}
	defer func() {
		next = finish(members)
		if next != nil && !returned { // a stage called runtime.Goexit, and this goroutine is lost
			next.item.job.engine.workers.Go(next.work)
		}
	}()
	if len(members) > 1 && t.station.nodes[0].gathers() {
		runBatch(members)
	} else {
		runInTurn(members)
	}
	returned = true
	return nil
}

// runInTurn goes on to the later tasks even if a stage calls runtime.Goexit, since they may be other jobs'.
func runInTurn(tasks []*task) {
	if len(tasks) > 1 {
		defer runInTurn(tasks[1:])
	}
	tasks[0].err = tasks[0].runStages()
}

func (t *task) runStages() error {
	j := t.item.job
	t.emitWaits()
	for _, n := range t.station.nodes {
		if j.ctx.Err() != nil {
			return contextError(j.ctx)
		}
		if n.index == 0 { // the input, which only forks
			continue
		}
		t.node = n
		if err := t.runStage(n); err != nil {
			return err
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
		defer func() { schema.End(span, t.failure(err)) }()
	}
	defer catch(&err)
	in, out := it.values[n.inputs[0].index].value, &it.values[n.index].value
	err = errGoexit // unless Run returns or panics
	if n.join != nil {
		*out, err = n.join.Run(ctx, t, in, it.values[n.inputs[1].index].value)
	} else {
		*out, err = n.stage.Run(ctx, t, in)
	}
	return cmp.Or(err, t.lost)
}

// failure puts an error, if there is one, down to the stage that is running.
func (t *task) failure(err error) error {
	if err == nil {
		return nil
	}
	return t.item.errorAt(t.name(), err)
}

// finish gives back what the tasks hold and passes their items on, in one step, so that their next
// stage finds them all, and competes for the tokens that this one frees. It returns a task for the
// calling worker to go on with, or nil.
func finish(members []*task) (next *task) {
	for _, t := range members {
		if t.err != nil {
			t.item.job.abort(t.failure(t.err)) // first, so that the siblings stop while the hooks run
		}
		t.held = t.leases.close()
	}
	e := members[0].item.job.engine
	d := e.domain.lock()
	var ended []*item
	for _, t := range members {
		if t.settle(d) {
			ended = append(ended, t.item)
		}
	}
	if ended == nil {
		return d.handOver(e)
	}
	d.unlock() // hooks may be slow, so nothing is handed over before them
	for _, it := range ended {
		if next != nil {
			e.workers.Go(next.work)
		}
		next = it.end()
	}
	return next
}

// settle books a task that has run. It reports whether its item is done, and has hooks or spans left for [item.end].
func (t *task) settle(d *domain) bool {
	it, j := t.item, t.item.job
	if t.err == nil {
		t.station.done++
		t.passOn(d)
	} else {
		t.station.failed++
	}
	for _, h := range t.held {
		h.giveBack(d)
	}
	t.freeWorker(d)
	it.running--
	if it.running > 0 || j.err == nil && len(t.station.succs) > 0 {
		return false
	}
	it.ending = true
	if j.traced || !it.leases.closeIfEmpty() {
		return true
	}
	it.leave(d)
	return false
}
