package device

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/provegraph/provegraph/gpu/device/internal/card"
)

// ErrClosed is returned for the use of a backend, or of data on it, that has been closed.
var ErrClosed = errors.New("the key or its device is closed")

// Input is what the input of a graph must be for its items to get VRAM.
type Input interface {
	// Resident returns the data that the item computes with.
	Resident() *Resident
}

// Resident is a [Spec] that is loaded on a backend. It is safe for concurrent use.
type Resident struct {
	backend  *Backend
	spec     Spec
	describe func() (*description, error)
	layouts  map[*Device]*layout // for the devices that can run its jobs
	streamed streamed
	stats    Stats
	// enoughScratch is an area in which an item runs at or near full speed.
	enoughScratch int64

	hostPoints []hostPoints
	onHost     atomic.Pointer[hostDerived] // or nil
	hasDerived atomic.Bool                 // stays set once those are dropped

	loads   atomic.Int64 // how often the data has been put on a card
	loading sync.WaitGroup
	close   func() error

	// Guarded by the backend's lock.
	closed bool
	owned  card.Closers
}

// Stats says what a [Resident] takes, in bytes. On the CPU all of it but Derived is zero.
type Stats struct {
	// Resident is on the card. Precomputed is the part of that which holds shifted
	// copies of points.
	Resident, Precomputed int64
	// Derived is the size of those of [Spec.Derived] that are kept. On a card it is a part of Resident too.
	Derived int64
	// Streamed is in host memory, and crosses the bus for every MSM.
	Streamed int64
	// Workspace is the VRAM of one item.
	Workspace int64
	// PinnedVectors is the pinned host memory of one item's read-only vectors that
	// do not fit on the card.
	PinnedVectors int64
}

// Backend returns the backend that the data is loaded on.
func (r *Resident) Backend() *Backend { return r.backend }

// Stats returns the largest of each size over the devices. Its Streamed is the
// size of the one copy that all cards stream from.
func (r *Resident) Stats() Stats { return r.stats }

// StatsOn returns the sizes on one device. It reports false if that device gets
// none of the jobs, because they do not fit there.
func (r *Resident) StatsOn(d *Device) (Stats, bool) {
	if l := r.layouts[d]; l != nil {
		return l.stats(), true
	}
	return Stats{}, false
}

// VRAMBytes returns the VRAM tokens of one item's [Workspace]. On the CPU it is a
// single token, which stands for no memory.
func (r *Resident) VRAMBytes() int64 { return max(r.stats.Workspace, 1) }

// HostBytes returns the host memory of one item's [Workspace]. On the CPU that is
// the vectors that are not read-only, and what the MSMs work in. On a card it is zero.
func (r *Resident) HostBytes() (size int64) {
	for _, l := range r.layouts {
		size = max(size, l.hostBytes)
	}
	return size
}

// Own has c closed once the data has been freed, by its own Close or by the backend's, in the manner of defer. It is for
// the files that the data lies in. If the data is already closing, Own closes c and returns [ErrClosed].
func (r *Resident) Own(c io.Closer) error {
	r.backend.mu.Lock()
	closed := r.closed
	if !closed {
		r.owned = append(r.owned, c.Close)
	}
	r.backend.mu.Unlock()
	if closed {
		return errors.Join(ErrClosed, r.Close(), c.Close())
	}
	return nil
}

// Close fails the items that wait for a workspace, waits for those that have one,
// and frees the data. It may be called again.
func (r *Resident) Close() error { return r.close() }

func (r *Resident) free() error {
	b := r.backend
	b.mu.Lock()
	r.closed = true
	b.mu.Unlock()
	b.vram.Wake()
	r.loading.Wait()

	b.mu.Lock()
	for _, d := range b.devices {
		for d.replicas[r] != nil && d.replicas[r].users > 0 {
			b.released.Wait()
		}
		if at := d.replicas[r]; at != nil {
			d.evict(at)
		}
	}
	b.mu.Unlock()
	b.vram.Wake()

	err := errors.Join(r.dropPoints(), r.dropDerived())
	if r.streamed.memory != nil {
		err = errors.Join(err, r.streamed.memory.Close())
	}
	err = errors.Join(err, r.owned.Close())
	// Last, so that the backend waits for all of the above before it closes.
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.residents, r)
	return err
}
