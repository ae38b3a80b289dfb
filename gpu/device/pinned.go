package device

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/card"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/units"
)

// Pinned is page-locked memory that outlives any item. A vector kept in it is
// uploaded as it is, at the full speed of the bus.
type Pinned struct {
	bytes []byte
	close func() error
}

// Pin takes size bytes out of the host and pinned pools until the result is
// closed. It waits while running jobs use them, so a stage should not call it.
// It is plain memory on the CPU, once the backend is closed, and if the system
// refuses to lock it, as with [HostVector.Pin].
func (b *Backend) Pin(size int64) (*Pinned, error) { return b.pin(b.closing, size) }

func (b *Backend) pin(ctx context.Context, size int64) (_ *Pinned, err error) {
	if size < 0 {
		return nil, fmt.Errorf("cannot pin %d bytes", size)
	}
	if err := b.enter(); err != nil {
		return nil, err
	}
	defer b.leave()

	var undo card.Closers
	defer func() {
		if err != nil {
			err = errors.Join(err, undo.Close())
		}
	}()
	tokens, pools := hostmem.Round(size), []*graph.Pool{b.host}
	if b.OnCard() {
		pools = append(pools, b.pinned)
	}
	// A refusal must not shrink a pool even briefly, which could fail its waiters.
	for _, pool := range pools {
		if err := checkRoom(pool, tokens); err != nil {
			return nil, err
		}
	}
	for _, pool := range pools {
		if err := pool.Grow(-tokens); err != nil {
			return nil, err
		}
		undo = append(undo, func() error { return pool.Grow(tokens) })
		if err := awaitRoom(ctx, pool); err != nil {
			return nil, err
		}
	}
	buffer, err := b.cache.Get(size)
	if err != nil {
		return nil, err
	}
	undo = append(undo, buffer.Free)
	if err := b.locking.try(tokens, buffer.Pin); err != nil {
		return nil, err
	}
	return &Pinned{buffer.Bytes[:size], sync.OnceValue(undo.Close)}, nil
}

// checkRoom refuses to take more out of a pool than it has beside its reserve.
func checkRoom(pool *graph.Pool, tokens int64) error {
	if s := pool.Stats(); tokens > s.Size-s.Reserve {
		return fmt.Errorf("%s of %s %w: there is %s", units.Bytes(tokens), s.Resource.Name, graph.ErrNeverFits, units.Bytes(s.Size-s.Reserve))
	}
	return nil
}

// awaitRoom waits until the items in a pool that has shrunk fit in it again.
// The pool grants nothing meanwhile.
func awaitRoom(ctx context.Context, pool *graph.Pool) error {
	for s := pool.Stats(); s.Used > s.Size; s = pool.Stats() {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// Scalars returns the memory as scalars, whose first values are arbitrary.
func (p *Pinned) Scalars() []curve.Scalar { return arith.Scalars(p.bytes) }

// Close frees the memory. No job may be reading it.
func (p *Pinned) Close() error { return p.close() }
