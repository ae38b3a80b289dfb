package device

import (
	"cmp"
	"errors"
	"sync"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/stage"
)

// HostVector is one item's scalars in host memory. It lasts until it is freed
// or the item ends.
type HostVector struct {
	// Values must not be used after [HostVector.Free].
	Values []curve.Scalar

	backend            *Backend
	host, pinned, vram stage.Lease
	buffer             *hostmem.Buffer // nil for the caller's memory

	mu           sync.Mutex
	pinnedTokens int64
	letGo        func() // undoes hold
	dropped      bool
}

// VectorBytes returns the tokens for a [HostVector] of n scalars.
func VectorBytes(n int) int64 { return hostmem.Round(int64(n) * arith.ScalarSize) }

// NewVector returns a pooled buffer outside Go's heap, with whatever its last
// user left in it. In the steady state it is already pinned. The item must have
// taken VectorBytes(n) of host memory for it.
func (b *Backend) NewVector(item stage.Item, n int) (*HostVector, error) {
	if err := b.enter(); err != nil {
		return nil, err
	}
	buffer, err := b.cache.Get(int64(n) * arith.ScalarSize)
	if err != nil {
		b.leave()
		return nil, err
	}
	return b.hostVector(item, arith.Scalars(buffer.Bytes)[:n:n], buffer), nil
}

// Borrow wraps the caller's scalars, which are only read and take no tokens.
func (b *Backend) Borrow(item stage.Item, values []curve.Scalar) *HostVector {
	return b.hostVector(item, values, nil)
}

func (b *Backend) hostVector(item stage.Item, values []curve.Scalar, buffer *hostmem.Buffer) *HostVector {
	v := &HostVector{
		Values: values, backend: b, buffer: buffer,
		host: item.Lease(stage.HostMemory), pinned: item.Lease(stage.PinnedMemory), vram: item.Lease(stage.VRAM),
	}
	v.host.OnRelease(func() { v.drop() })
	v.pinned.OnRelease(v.unpin)
	return v
}

// Pin page-locks a pooled buffer. It leaves the caller's memory alone unless
// inPlace is set; then that is registered until the vector is freed, which
// stalls the card twice. On the CPU it does nothing. The item must have taken
// VectorBytes of pinned memory.
//
// If the system refuses to lock the memory, Pin logs one warning for the backend
// and returns nil. Uploads then go through the pinned ring.
func (v *HostVector) Pin(inPlace bool) error { return v.pin(inPlace, false) }

// pin is Pin, except that a refusal is an error if the lock is required.
func (v *HostVector) pin(inPlace, required bool) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.backend.OnCard() || v.pinnedTokens > 0 || v.dropped || v.buffer == nil && !inPlace {
		return nil
	}
	if err := v.hold(); err != nil {
		return err
	}
	lock := func() (err error) {
		if v.buffer != nil {
			err = v.buffer.Pin()
		} else {
			err = v.backend.inPlace.register(arith.Bytes(v.Values))
		}
		if err == nil {
			v.pinnedTokens = VectorBytes(len(v.Values))
		}
		return err
	}
	if !required {
		return v.backend.locking.try(VectorBytes(len(v.Values)), lock)
	}
	if lock() == nil {
		return nil
	}
	// Idle buffers stay pinned for reuse, and may have used up the system's limit.
	return cmp.Or(v.backend.cache.UnpinIdle(), lock())
}

// hold keeps pinned whatever of the memory is or becomes so, whoever pinned it.
func (v *HostVector) hold() error {
	b := v.backend
	switch {
	case v.letGo != nil:
	case v.buffer != nil:
		v.buffer.Hold(true)
		v.letGo = func() { v.buffer.Hold(false) }
	default:
		if err := b.enter(); err != nil {
			return err
		}
		release := b.inPlace.use(arith.Bytes(v.Values))
		v.letGo = func() {
			release()
			b.leave()
		}
	}
	return nil
}

// unpin ends the hold before the pinned tokens go to another item, unless a card
// may still read the memory.
func (v *HostVector) unpin() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.letGo != nil && v.vram.Amount() == 0 {
		v.letGo()
		v.letGo, v.pinnedTokens = nil, 0
	}
}

// pieces returns the memory for a copy to read, cut so that each piece is all
// pinned or not at all.
func (v *HostVector) pieces() ([][]byte, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.dropped {
		return nil, errors.New("the vector has been freed")
	}
	if err := v.hold(); err != nil {
		return nil, err
	}
	if v.buffer != nil {
		return [][]byte{arith.Bytes(v.Values)}, nil
	}
	return v.backend.inPlace.cut(arith.Bytes(v.Values)), nil
}

// Free hands the memory and its tokens back before the item ends. A nil vector
// may be freed, and any vector twice.
func (v *HostVector) Free() {
	if v == nil || !v.drop() {
		return
	}
	// A stage that declared less than it took has less to return.
	if v.buffer != nil {
		_ = v.host.Return(min(int64(len(v.buffer.Bytes)), v.host.Amount()))
	}
	_ = v.pinned.Return(min(v.pinnedTokens, v.pinned.Amount()))
}

func (v *HostVector) drop() (first bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.dropped {
		return false
	}
	v.dropped = true
	if v.letGo != nil {
		v.letGo()
		v.letGo = nil
	}
	if v.buffer != nil {
		v.buffer.Put()
		v.backend.leave()
	}
	return true
}
