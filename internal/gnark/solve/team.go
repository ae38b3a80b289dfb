package solve

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc"
)

// Most steps take less time than a sleeping thread needs to wake. So the helpers of a run poll for
// work for a while, and a worker never waits for a helper that has not taken any.
const (
	patience = 400 * time.Microsecond
	// These are costs, in terms: the least that is worth sharing, and the bounds of one share.
	leastSpread, leastGrain, grain = 1 << 11, 1 << 9, 1 << 13
)

// runs counts those under way in the process, which share its cores.
var runs atomic.Int64

// A team is the workers of one run. The first works on the caller's goroutine.
type team struct {
	workers []*worker
	helpers conc.WaitGroup
	ended   atomic.Bool
}

// A task is some work on the ranges that make up [0, n).
type task struct {
	n, each    int
	work       func(w *worker, lo, hi int) error
	next, done atomic.Int64
	err        atomic.Pointer[error]
}

func (r *run) hire(count int) {
	runs.Add(1)
	if idle := *r.idleWorkers.take(); len(idle) == count {
		r.workers = idle
	}
	for len(r.workers) < count {
		r.workers = append(r.workers, new(worker))
	}
	for _, w := range r.workers {
		w.run = r
	}
}

func (r *run) dismiss() {
	runs.Add(-1)
	r.ended.Store(true)
	r.helpers.Wait()
	for _, w := range r.workers {
		w.wipe()
		w.run = nil
	}
	r.idleWorkers.put(new(r.workers))
}

// spread calls work on ranges that make up [0, n) and cost so much in all, with the help of idle cores.
// An outer task's work may call it, but an inner one's may not.
func (w *worker) spread(n, cost int, work func(w *worker, lo, hi int) error) error {
	size := max(min(len(w.workers), runtime.GOMAXPROCS(0)/int(max(runs.Load(), 1)), 1+cost/leastSpread, n), 1)
	t := &task{n: n, each: max(n*min(max(cost/(2*size), leastGrain), grain)/max(cost, 1), 1), work: work}
	if size > 1 {
		defer w.offer.Store(w.offer.Swap(t))
		for _, helper := range w.workers[1:size] {
			if !helper.awake.Load() && !helper.awake.Swap(true) {
				w.helpers.Go(helper.help)
			}
		}
	}
	for w.takeShare(t) {
	}
	for start := time.Now(); t.done.Load() < int64(n); runtime.Gosched() {
		if time.Since(start) > 4*patience { // a helper is in a slow hint
			time.Sleep(patience)
		}
	}
	if err := t.err.Load(); err != nil {
		return *err
	}
	return nil
}

// takeShare works on one range, and reports whether there was any left.
func (w *worker) takeShare(t *task) bool {
	if t == nil || t.next.Load() >= int64(t.n) {
		return false
	}
	lo := int(t.next.Add(int64(t.each))) - t.each
	hi := min(lo+t.each, t.n)
	if lo >= hi {
		return false
	}
	defer t.done.Add(int64(hi - lo))
	if t.err.Load() != nil {
		return true
	}
	err := w.ctx.Err()
	if err == nil {
		err = t.work(w, lo, hi)
	}
	if err != nil {
		t.err.CompareAndSwap(nil, new(err))
	}
	return true
}

func (w *worker) help() {
	const pollsInARow = 64
	defer w.awake.Store(false)
	for busy := time.Now(); time.Since(busy) < patience && !w.ended.Load(); runtime.Gosched() {
		for range pollsInARow {
			for _, other := range w.workers {
				for w.takeShare(other.offer.Load()) {
					busy = time.Now()
				}
			}
		}
	}
}
