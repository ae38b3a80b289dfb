package graph

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/provegraph/provegraph/stage"
)

// A lease implements [stage.Lease]. Its mutex is taken after the domain's, and
// nothing is called while it is held.
type lease struct {
	resource  stage.Resource
	owner     *task // for a PerItem lease, any task of the item
	contended atomic.Bool
	releasing sync.WaitGroup // a release is under way

	mu       sync.Mutex
	holding  *holding
	hooks    []func()
	released bool
}

func (l *lease) Amount() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holding == nil {
		return 0
	}
	return l.holding.amount
}

func (l *lease) Grant() stage.Grant {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holding == nil {
		return nil
	}
	return l.holding.grant
}

// Contended is false in a batch, whose other jobs would fail if this one were cancelled while it yields.
func (l *lease) Contended() bool { return l.contended.Load() && len(l.owner.followers) == 0 }

func (l *lease) Return(n int64) error {
	l.mu.Lock()
	h := l.holding
	var err error
	switch {
	case n == 0:
	case h == nil:
		err = fmt.Errorf("cannot return %d of %s: the lease holds none", n, l.resource.Name)
	case n < 0 || n > h.amount:
		err = fmt.Errorf("cannot return %d of %s: the lease holds %d", n, l.resource.Name, h.amount)
	case h.grant != stage.Grant(counted{}):
		err = fmt.Errorf("cannot return a count of %s: free a part of its grant, a %T, instead", l.resource.Name, h.grant)
	default:
		h.shrink(n)
	}
	l.mu.Unlock()
	if err == nil && n > 0 {
		d := h.pool.domain.lock()
		d.mark(&h.pool.line)
		d.unlock()
	}
	return err
}

func (l *lease) OnRelease(hook func()) {
	if hook == nil {
		return
	}
	l.mu.Lock()
	released := l.released
	if !released {
		l.hooks = append(l.hooks, hook)
	}
	l.mu.Unlock()
	if released {
		hook()
	}
}

func (l *lease) Release() {
	j := l.owner.item.job
	if l.resource.Scope == stage.PerItem && j.failed.Load() {
		return // a sibling may still use the memory; the item's end releases it
	}
	h, ok := l.seal()
	if !ok {
		return
	}
	defer l.releasing.Done()
	if h != nil {
		d := j.engine.domain.lock()
		h.giveBack(d)
		d.unlock()
	}
}

// seal runs the hooks and empties the lease, and returns what the caller must
// give back, if anything. It reports false if somebody else got there first;
// otherwise the caller owes releasing.Done.
func (l *lease) seal() (*holding, bool) {
	l.mu.Lock()
	if l.released {
		l.mu.Unlock()
		return nil, false
	}
	hooks, blame := l.hooks, l.owner.station.nodes[0].Name
	l.released, l.hooks = true, nil
	l.releasing.Add(1)
	l.mu.Unlock()

	for _, hook := range slices.Backward(hooks) {
		if err := isolate(hook); err != nil {
			it := l.owner.item
			it.job.abort(it.errorAt(blame, fmt.Errorf("cleaning up %s: %w", l.resource.Name, err)))
		}
	}

	l.mu.Lock()
	h := l.holding
	l.holding = nil
	l.mu.Unlock()
	if h != nil {
		h.emitSpans()
	}
	return h, true
}

func (l *lease) Yield(ctx context.Context) error {
	t, j := l.owner, l.owner.item.job
	if !l.Contended() {
		return nil
	}
	h, ok := l.seal()
	if !ok {
		return nil
	}
	l.releasing.Done()
	l.mu.Lock()
	l.released = false
	l.mu.Unlock()

	resume := make(chan struct{})
	d := j.engine.domain.lock()
	h.giveBack(d)
	t.freeWorker(d)
	if j.err == nil {
		t.resume = resume
		t.advance(d)
	}
	d.unlock()

	select {
	case <-resume:
	case <-ctx.Done():
	case <-j.ctx.Done():
		ctx = j.ctx
	}
	d = j.engine.domain.lock()
	if !t.hasWorker {
		t.withdraw(d)
		t.resume, t.lost = nil, contextError(ctx)
	}
	d.unlock()
	t.emitWaits()
	return t.lost
}

// A leaseSet holds the leases of an item or a task, made as they are asked for.
type leaseSet struct {
	mu     sync.Mutex
	leases []*lease
	closed bool
}

func (s *leaseSet) get(t *task, r stage.Resource) *lease {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.leases {
		if l.resource.Name == r.Name {
			return l
		}
	}
	l := &lease{resource: r, owner: t, released: s.closed}
	s.leases = append(s.leases, l)
	return l
}

func (s *leaseSet) closeIfEmpty() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = len(s.leases) == 0
	return s.closed
}

// close seals every lease, the last resource first, and returns what the caller
// must give back.
func (s *leaseSet) close() (held []*holding) {
	s.mu.Lock()
	s.closed = true
	leases := slices.Clone(s.leases)
	s.mu.Unlock()
	slices.SortFunc(leases, func(a, b *lease) int { return compareResources(b.resource, a.resource) })
	for _, l := range leases {
		h, ok := l.seal()
		if ok {
			l.releasing.Done()
		}
		l.releasing.Wait()
		if h != nil {
			held = append(held, h)
		}
	}
	return held
}
