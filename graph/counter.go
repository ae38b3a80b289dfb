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
	unit := c.pool.resource.Unit
	reserved := ""
	if req.Headroom > 0 {
		reserved = fmt.Sprintf(", of which %s are reserved for urgent jobs", quantity(req.Headroom, unit))
	}
	return fmt.Errorf("%w: it needs %s and the pool has %s%s", ErrNeverFits, quantity(req.Amount, unit), quantity(c.size, unit), reserved)
}

func (c *counter) TryAcquire(req Request) (stage.Grant, error) {
	if req.Amount > c.size-req.Headroom-c.pool.used.Load() {
		return nil, nil
	}
	return counted{}, nil
}

// Resize sets the size of a counting pool. Tokens already granted stay so even
// if they no longer fit, and waiters that can now never fit fail.
func (p *Pool) Resize(size int64) error {
	return p.resize(func(int64) int64 { return size })
}

// Grow is [Pool.Resize] by a difference, which is negative to take tokens out
// of the pool for some use outside any graph.
func (p *Pool) Grow(delta int64) error {
	return p.resize(func(size int64) int64 { return size + delta })
}

func (p *Pool) resize(to func(int64) int64) error {
	c, ok := p.allocator.(*counter)
	if !ok {
		return fmt.Errorf("pool %s: its allocator decides its size", p.resource.Name)
	}
	d := p.domain.lock()
	defer d.unlock()
	size := to(c.size)
	if size < 0 {
		return fmt.Errorf("pool %s: it has %s and cannot shrink by %s", p.resource.Name, quantity(c.size, p.resource.Unit), quantity(c.size-size, p.resource.Unit))
	}
	c.size = size
	p.failHopeless(d)
	d.mark(&p.line)
	return nil
}

func quantity(n int64, unit stage.Unit) string {
	if unit == stage.Bytes {
		for i, name := range []string{"TiB", "GiB", "MiB", "KiB"} {
			if scale := int64(1) << (40 - 10*i); n >= scale {
				return fmt.Sprintf("%.2f %s", float64(n)/float64(scale), name)
			}
		}
	}
	return fmt.Sprintf("%d %s", n, unit)
}
