package graph

import (
	"fmt"

	"github.com/provegraph/provegraph/stage"
)

// A counter is the default allocator. The pool's own accounts are its state.
type counter struct {
	pool *Pool
	size int64
}

// counted is a counter's grant.
type counted struct{}

func (counted) Release() {}

func (c *counter) Size() int64 { return c.size }

func (c *counter) Check(req Request) error {
	if req.Amount <= c.size-req.Headroom {
		return nil
	}
	reserved := ""
	if req.Headroom > 0 {
		reserved = fmt.Sprintf(", of which %s are reserved for urgent jobs", c.quantity(req.Headroom))
	}
	return fmt.Errorf("%w: it needs %s and the pool has %s%s", ErrNeverFits, c.quantity(req.Amount), c.quantity(c.size), reserved)
}

func (c *counter) TryAcquire(req Request) (stage.Grant, error) {
	if req.Amount > c.size-req.Headroom-c.pool.used.Load() {
		return nil, nil
	}
	return counted{}, nil
}

// Grow changes the size of a counting pool. delta is negative to take tokens out for some use outside any
// graph. Tokens already granted stay so even if they no longer fit, and waiters that can now never fit fail.
func (p *Pool) Grow(delta int64) error {
	c, ok := p.allocator.(*counter)
	if !ok {
		return fmt.Errorf("pool %s: its allocator decides its size", p.resource.Name)
	}
	d := p.domain.lock()
	defer d.unlock()
	if c.size+delta < 0 {
		return fmt.Errorf("pool %s: it has %s and cannot shrink by %s", p.resource.Name, c.quantity(c.size), c.quantity(-delta))
	}
	c.size += delta
	p.failHopeless(d)
	d.mark(&p.line)
	return nil
}

func (c *counter) quantity(n int64) string {
	if c.pool.resource.Scope == stage.PerItem {
		for i, name := range []string{"TiB", "GiB", "MiB", "KiB"} {
			if scale := int64(1) << (40 - 10*i); n >= scale {
				return fmt.Sprintf("%.2f %s", float64(n)/float64(scale), name)
			}
		}
	}
	return fmt.Sprintf("%d %s", n, c.pool.resource.Unit())
}
