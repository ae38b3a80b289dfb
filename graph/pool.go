package graph

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/provegraph/provegraph/stage"
)

// PoolOptions are the settings of a [Pool].
type PoolOptions struct {
	// Size is the number of tokens of a counting pool.
	Size int64
	// Allocator, if set, hands out concrete grants in place of the counter. It
	// serves one pool only, and Size must be zero.
	Allocator Allocator
	// Reserve is how many tokens only urgent jobs may take.
	Reserve int64
}

// A Pool holds the tokens of one resource and the queue for them. It serves
// waiters by priority, then by the job's age, then by the item's index. Any
// number of graphs may share it.
type Pool struct {
	resource  stage.Resource
	allocator Allocator
	reserve   int64
	domain    domain

	used, usedByUrgent atomic.Int64
	waking, recheck    atomic.Bool

	// Guarded by the domain's lock.
	line    line
	peak    int64
	holders []*task // of a PerStage pool
}

// NewPool returns a pool of the resource.
func NewPool(resource stage.Resource, options PoolOptions) (*Pool, error) {
	if err := checkResource(resource); err != nil {
		return nil, err
	}
	p := &Pool{resource: resource, allocator: options.Allocator, reserve: options.Reserve}
	if p.allocator == nil {
		p.allocator = &counter{pool: p, size: options.Size}
	}
	switch size := p.allocator.Size(); {
	case options.Allocator != nil && options.Size != 0:
		return nil, fmt.Errorf("pool %s: it has both a size and an allocator", resource.Name)
	case size < 0:
		return nil, fmt.Errorf("pool %s: the size is negative: %d", resource.Name, size)
	case p.reserve < 0 || p.reserve > size:
		return nil, fmt.Errorf("pool %s: the reserve of %d is not between 0 and the size, %d", resource.Name, p.reserve, size)
	}
	p.line = line{kind: forMemory, pool: p}
	if resource.Scope == stage.PerStage {
		p.line.kind = forWorker
	}
	return p, nil
}

// Wake tells the pool that its allocator has changed: waiters are tried again,
// and those that can no longer ever fit fail. It never blocks, and may be called
// from anywhere.
func (p *Pool) Wake() {
	p.recheck.Store(true)
	p.wake()
}

func (p *Pool) wake() {
	if p.waking.Swap(true) {
		return
	}
	go func() {
		d := p.domain.lock()
		defer d.unlock()
		p.waking.Store(false)
		if p.recheck.Swap(false) {
			p.failHopeless(d)
		}
		d.mark(&p.line)
	}()
}

func (p *Pool) failHopeless(d *domain) {
	for _, t := range slices.Concat(p.line.lanes[:]...) {
		if t.line == nil || t.want == 0 {
			continue
		}
		if err := p.check(t, t.want); err != nil {
			t.item.job.fail(d, t.item.errorAt(t.name(), err))
		}
	}
}

func (p *Pool) check(t *task, amount int64) (err error) {
	defer catch(&err)
	req := Request{Item: t, Amount: amount}
	if t.item.lane != urgentLane {
		req.Headroom = p.reserve
	}
	switch err := p.allocator.Check(req); {
	case errors.Is(err, ErrNeverFits):
		return fmt.Errorf("its need of %s %w", p.resource.Name, err)
	case err != nil:
		return fmt.Errorf("taking %s: %w", p.resource.Name, err)
	}
	return nil
}

func (p *Pool) request(t *task) Request {
	req := Request{Item: t, Amount: t.want, Shard: t.shard}
	if t.item.lane != urgentLane {
		req.Headroom = max(0, p.reserve-p.usedByUrgent.Load())
	}
	return req
}

func (p *Pool) shard(t *task) (_ int, err error) {
	defer catch(&err)
	if s, ok := p.allocator.(Sharder); ok {
		return s.Shard(p.request(t)), nil
	}
	return 0, nil
}

// holdsUp reports whether t must stay behind a waiter that does not fit. An
// urgent item may pass an aged one to use the reserve, which is its own.
func (p *Pool) holdsUp(blocker, t *task) bool {
	passes := t.item.lane == urgentLane && blocker.item.lane != urgentLane && t.want <= p.reserve-p.usedByUrgent.Load()
	return blocker.shard == t.shard && !passes
}

// try grants the task what it wants if that fits now.
func (p *Pool) try(d *domain, t *task) (granted bool, err error) {
	defer catch(&err)
	h := &holding{pool: p, task: t, lease: t.lease(p.resource)}
	req := p.request(t)
	req.Returned = h.returned
	if h.grant, err = p.allocator.TryAcquire(req); err != nil {
		return false, fmt.Errorf("taking %s: %w", p.resource.Name, err)
	}
	if h.grant == nil {
		return false, p.check(t, t.want)
	}
	h.size = p.allocator.Size()
	p.account(t.item, t.want)
	p.peak = max(p.peak, p.used.Load())
	if p.resource.Scope == stage.PerStage {
		p.holders = append(p.holders, t)
	}
	h.begin(d)
	return true, nil
}

func (p *Pool) account(it *item, delta int64) {
	p.used.Add(delta)
	if it.lane == urgentLane {
		p.usedByUrgent.Add(delta)
	}
}

// flagContention tells each holder whether its yielding would let an item of a
// higher priority start.
func (p *Pool) flagContention() {
	p.line.contended = false
	for _, holder := range p.holders {
		contended := false
		for _, lane := range p.line.lanes[holder.item.lane+1:] {
			contended = contended || slices.ContainsFunc(lane, func(t *task) bool {
				worker := t.station == holder.station || t.station.busy < t.station.workers
				return t.want > 0 && t.shard == holder.shard && worker && (t.resume != nil || t.hasRoomAhead())
			})
		}
		holder.lease(p.resource).contended.Store(contended)
		p.line.contended = p.line.contended || contended
	}
}
