package graph

import (
	"fmt"
	"slices"
	"time"

	"github.com/provegraph/provegraph/stage"
)

// A holding is one grant, from the pool to a lease and back. A lease that
// yields has several in turn.
type holding struct {
	pool  *Pool
	task  *task
	lease *lease
	grant stage.Grant
	size  int64  // the pool's, at the time of the grant
	stage string // the node that took it

	// Guarded by the lease's mutex while the lease has the holding.
	amount  int64
	history []interval // of the amount, if the job is traced
}

// begin hands the holding to its lease.
func (h *holding) begin(d *domain) {
	t, l := h.task, h.lease
	l.mu.Lock()
	defer l.mu.Unlock()
	h.amount, h.stage = t.want, t.name()
	if t.item.job.traced {
		h.history = []interval{{amount: h.amount, start: d.clock()}}
	}
	// A stage may have released the lease while it was still empty.
	l.holding, l.released = h, false
}

// shrink needs the lease's mutex.
func (h *holding) shrink(n int64) {
	h.amount -= n
	if len(h.history) > 0 {
		now := time.Now()
		h.history[len(h.history)-1].end = now
		h.history = append(h.history, interval{amount: h.amount, start: now})
	}
	h.pool.account(h.task.item, -n)
}

// returned is [Request.Returned].
func (h *holding) returned(n int64) {
	l := h.lease
	l.mu.Lock()
	if l.holding == h && n > 0 {
		h.shrink(min(n, h.amount))
	}
	l.mu.Unlock()
	h.pool.wake()
}

// giveBack returns the rest of a holding whose lease is sealed.
func (h *holding) giveBack(d *domain) {
	p, it := h.pool, h.task.item
	if err := h.releaseGrant(); err != nil {
		it.job.fail(d, it.errorAt(h.stage, fmt.Errorf("releasing %s: %w", p.resource.Name, err)))
	}
	p.account(it, -h.amount)
	if i := slices.Index(p.holders, h.task); i >= 0 {
		p.holders = slices.Delete(p.holders, i, i+1)
		h.lease.contended.Store(false)
	}
	d.mark(&p.line)
}

func (h *holding) releaseGrant() (err error) {
	defer catch(&err)
	h.grant.Release()
	return nil
}
