package graph

import (
	"sync"
	"sync/atomic"
	"time"
)

// A domain is the scheduler's lock. Every graph and pool has one, and those
// that work together are merged, so that a worker, room on the edges and a
// PerStage grant can be taken in one step, all or none.
//
// Whoever changes something under the lock marks the lines that may now move;
// unlocking serves them.
type domain struct {
	mu     sync.Mutex
	parent atomic.Pointer[domain]

	dirty   []*line
	started []*task   // tasks that need a goroutine
	now     time.Time // the clock, read at most once while the lock is held
}

// merging keeps two merges from making each root the parent of the other.
var merging sync.Mutex

func (d *domain) root() *domain {
	for p := d.parent.Load(); p != nil; p = d.parent.Load() {
		d = p
	}
	return d
}

// lock returns the domain that was locked. Functions that take a *domain need
// that one.
func (d *domain) lock() *domain {
	for {
		d = d.root()
		d.mu.Lock()
		if d.parent.Load() == nil {
			return d
		}
		d.mu.Unlock()
	}
}

// merge puts other under d's lock for good.
func (d *domain) merge(other *domain) {
	merging.Lock()
	defer merging.Unlock()
	d, other = d.root(), other.root()
	if d != other {
		other.mu.Lock()
		other.parent.Store(d)
		other.mu.Unlock()
	}
}

func (d *domain) clock() time.Time {
	if d.now.IsZero() {
		d.now = time.Now()
	}
	return d.now
}

func (d *domain) mark(q *line) {
	if !q.dirty && (q.length > 0 || q.contended) {
		q.dirty = true
		d.dirty = append(d.dirty, q)
	}
}

func (d *domain) unlock() { d.handOver(nil) }

// handOver unlocks, and returns one newly started task of e for the calling
// worker to run itself, which saves starting a goroutine.
func (d *domain) handOver(e *engine) (next *task) {
	for i := 0; i < len(d.dirty); i++ {
		q := d.dirty[i]
		q.dirty, d.dirty[i] = false, nil
		q.serve(d)
	}
	for i, t := range d.started {
		d.started[i] = nil
		if owner := t.item.job.engine; next == nil && owner == e {
			next = t
		} else {
			owner.workers.Go(t.work)
		}
	}
	d.dirty, d.started, d.now = d.dirty[:0], d.started[:0], time.Time{}
	d.mu.Unlock()
	return next
}
