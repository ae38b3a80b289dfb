package tasks

import (
	"runtime"
	"sync/atomic"
	"time"
)

// A loop is some work on the ranges that make up [0, n).
type loop[W Worker] struct {
	n, each    int64
	work       func(w W, lo, hi int)
	next, done atomic.Int64
}

func (l *loop[W]) hasShare() bool { return l != nil && l.next.Load() < l.n }

// Spread is for a single operation that is long. It calls work on ranges that make up [0, n) and cost so much
// in all, with the help of the team's idle workers. w is the caller. work must be quick, and may not call Spread.
func (t *Team[W]) Spread(w W, n int, cost int64, work func(w W, lo, hi int)) {
	each := max(int64(n)*leastGrain/max(cost, 1), 1)
	l := &loop[W]{n: int64(n), each: each, work: work}
	if l.n > 2*each && t.plan != nil {
		t.loop.Store(l)
		defer t.loop.CompareAndSwap(l, nil)
	}
	for t.share(w, l) {
	}
	for start := time.Now(); l.done.Load() < l.n; runtime.Gosched() {
		if time.Since(start) > patience { // the system has put a helper aside
			time.Sleep(patience)
		}
	}
}

// share works on one range, and reports whether there was any left.
func (t *Team[W]) share(w W, l *loop[W]) bool {
	if !l.hasShare() {
		return false
	}
	lo := l.next.Add(l.each) - l.each
	hi := min(lo+l.each, l.n)
	if lo >= hi {
		return false
	}
	defer l.done.Add(hi - lo)
	if l == t.loop.Load() && l.n-hi > l.each && t.polling.Load() == 0 {
		t.hire()
	}
	l.work(w, int(lo), int(hi))
	return true
}
