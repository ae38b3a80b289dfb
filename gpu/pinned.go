package gpu

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/curve"
	"github.com/provegraph/provegraph/internal/gpu/hostmem"
)

// Pinned is page-locked memory that outlives any item. A witness kept in it is
// uploaded as it is, at the full speed of the bus.
type Pinned struct {
	bytes []byte
	close func() error
}

// Pin takes size bytes out of the host and pinned pools until the result is
// closed, which must be before the backend is. On the CPU it is plain memory.
func (b *Backend) Pin(size int64) (*Pinned, error) {
	if size < 0 {
		return nil, fmt.Errorf("cannot pin %d bytes", size)
	}
	tokens := hostmem.Round(size)
	var undo []func() error
	closeAll := func() (err error) {
		for _, step := range undo {
			err = errors.Join(step(), err)
		}
		return err
	}
	for _, pool := range []*graph.Pool{b.host, b.pinned} {
		stats := pool.Stats()
		if pool.Grow(-tokens) != nil {
			return nil, errors.Join(fmt.Errorf("%s of %s %w: there is %s",
				bytesText(tokens), stats.Resource.Name, graph.ErrNeverFits, bytesText(stats.Size-stats.Reserve)), closeAll())
		}
		undo = append(undo, func() error { return pool.Grow(tokens) })
	}
	buffer, err := b.cache.Get(size)
	if err == nil {
		undo = append([]func() error{buffer.Free}, undo...)
		err = buffer.Pin()
	}
	if err != nil {
		return nil, errors.Join(err, closeAll())
	}
	return &Pinned{buffer.Bytes[:size], sync.OnceValue(closeAll)}, nil
}

// Bytes returns the memory, whose first contents are arbitrary.
func (p *Pinned) Bytes() []byte { return p.bytes }

// Scalars returns the memory as scalars.
func (p *Pinned) Scalars() []groth16.Scalar { return curve.Scalars(p.bytes) }

// Close frees the memory. No proof may be reading it.
func (p *Pinned) Close() error { return p.close() }

// registrations counts the users of callers' memory that is pinned in place,
// since several items may be given the same.
type registrations struct {
	context *cuda.Context
	mu      sync.Mutex
	held    []*registration
}

type registration struct {
	memory []byte
	users  int
}

func (r *registration) covers(memory []byte) bool {
	start, at := uintptr(unsafe.Pointer(&r.memory[0])), uintptr(unsafe.Pointer(&memory[0]))
	return at >= start && at+uintptr(len(memory)) <= start+uintptr(len(r.memory))
}

// hold joins the registration that covers memory. Failing that it makes one,
// if register is set and nobody else has. The result is nil if nothing is held.
func (r *registrations) hold(memory []byte, register bool) (release func(), err error) {
	if len(memory) == 0 {
		return nil, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.held, func(held *registration) bool { return held.covers(memory) })
	if i < 0 {
		if _, pinned := r.context.Pinned(memory); pinned || !register {
			return nil, nil
		}
		if err := r.context.Register(memory); err != nil {
			return nil, err
		}
		i, r.held = len(r.held), append(r.held, &registration{memory: memory})
	}
	held := r.held[i]
	held.users++
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if held.users--; held.users == 0 {
			r.held = slices.DeleteFunc(r.held, func(other *registration) bool { return other == held })
			// This fails only with a broken context, which the next call reports.
			_ = r.context.Unregister(held.memory)
		}
	}, nil
}
