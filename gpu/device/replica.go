package device

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sync/atomic"

	"github.com/provegraph/provegraph/gpu/device/internal/arena"
)

// replica is a Resident's place on one device.
type replica struct {
	resident *Resident
	device   *Device
	layout   *layout
	extent   arena.Extent

	// Guarded by the backend's lock.
	users     int
	lastUsed  int64
	condemned bool // it takes no new user, and goes with its last one

	loading chan struct{} // a lock that can be waited for with a context
	image   image         // nil until loaded
	doubted atomic.Bool   // the image's tables must be uploaded again
}

func (at *replica) kept() bool { return at.resident.spec.Keep }

// claim orders replicas for eviction, with the weakest claim first.
func (at *replica) claim() int64 {
	if at.kept() {
		return math.MaxInt64
	}
	return at.lastUsed
}

// keptBytes returns the size of the kept data on the device, and of one job for each.
// The backend's lock must be held.
func (d *Device) keptBytes() (data, items int64) {
	for _, at := range d.replicas {
		if at.kept() {
			data, items = data+at.extent.Size, items+at.layout.itemBytes()
		}
	}
	return data, items
}

// placement is a way to fit a replica and some buffers on a device.
type placement struct {
	arena   *arena.Arena // as it would be afterwards
	evicted []*replica
	replica *replica
	buffers []arena.Extent
}

// fit finds room for r and some buffers, and leaves headroom free. It would evict
// the fewest idle replicas, least recently used first. r's own is the last resort,
// for when its place splits the free space. fit changes nothing.
func (d *Device) fit(r *Resident, buffers []int64, headroom int64) (placement, bool) {
	own, l := d.replicas[r], r.layouts[d]
	if l == nil || d.lost() != nil || own != nil && own.condemned {
		return placement{}, false
	}
	// Kept data gives way only to a job that has the card to itself and still does not fit.
	busy := d.work > 0
	idle := slices.DeleteFunc(slices.Collect(maps.Values(d.replicas)), func(at *replica) bool { return at.users > 0 || at == own || busy && at.kept() })
	slices.SortFunc(idle, func(x, y *replica) int { return cmp.Compare(x.claim(), y.claim()) })
	if _, item := d.keptBytes(); busy && !r.spec.Keep {
		headroom = max(headroom, item)
	}
	if own != nil && own.users == 0 {
		idle = append(idle, own)
	}
	for n := range len(idle) + 1 {
		p, ok := placement{arena: d.arena.Clone(), evicted: idle[:n], replica: own, buffers: make([]arena.Extent, len(buffers))}, true
		for _, at := range p.evicted {
			p.arena.Give(at.extent)
		}
		if own == nil || slices.Contains(p.evicted, own) {
			p.replica = &replica{resident: r, device: d, layout: l, loading: make(chan struct{}, 1)}
			p.replica.extent, ok = p.arena.TakeHigh(l.residentBytes)
		}
		for i := 0; ok && i < len(buffers); i++ {
			p.buffers[i], ok = p.arena.Take(buffers[i])
		}
		if ok && p.arena.Available() >= headroom {
			return p, true
		}
	}
	return placement{}, false
}

// commit carries a placement out, and takes a reference to its replica.
func (b *Backend) commit(d *Device, p placement) {
	for _, at := range p.evicted {
		delete(d.replicas, at.resident)
	}
	b.clock++
	d.arena, d.replicas[p.replica.resident] = p.arena, p.replica
	p.replica.users++
	p.replica.lastUsed = b.clock
}

func (b *Backend) unreference(at *replica) {
	at.users--
	if at.users == 0 && at.condemned {
		at.device.evict(at)
	}
	b.released.Broadcast()
}

func (d *Device) evict(at *replica) {
	d.arena.Give(at.extent)
	delete(d.replicas, at.resident)
}

// load fills the replica's place, unless another user has.
func (at *replica) load(ctx context.Context, report func(bytes int64)) (image, error) {
	select {
	case at.loading <- struct{}{}:
		defer func() { <-at.loading }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if at.image == nil {
		im, err := at.device.engine.load(ctx, at, report)
		if err != nil {
			return nil, err
		}
		at.image = im
	} else if at.doubted.Swap(false) {
		if err := at.image.refresh(ctx); err != nil {
			at.doubted.Store(true)
			return nil, err
		}
	}
	return at.image, nil
}

// Refresh makes each card that holds the data upload its tables again before its
// next job, in case a bit of them has flipped. That is cheap, because it leaves the points
// and the derived vectors alone. Damage to the points shows as a sum that is not on the curve.
func (r *Resident) Refresh() {
	r.eachReplica(func(at *replica) { at.doubted.Store(true) })
}

// Unload takes the data off every card, once the jobs that are using it have
// ended. The next job loads it again.
func (r *Resident) Unload() {
	r.eachReplica(func(at *replica) {
		at.condemned = true
		at.users++
		r.backend.unreference(at)
	})
	r.backend.vram.Wake()
}

func (r *Resident) eachReplica(visit func(*replica)) {
	r.backend.mu.Lock()
	defer r.backend.mu.Unlock()
	for _, d := range r.backend.devices {
		if at := d.replicas[r]; at != nil {
			visit(at)
		}
	}
}
