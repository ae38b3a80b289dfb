package gpu

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/provegraph/provegraph/internal/gpu/arena"
)

// resident is a key's place on one device.
type resident struct {
	key    *Key
	device *Device
	extent arena.Extent

	// Guarded by the backend's lock.
	users     int
	lastUsed  int64
	condemned bool // it takes no new user, and goes with its last one

	loading chan struct{} // a lock that can be waited for with a context
	image   *image        // nil until loaded
	doubted atomic.Bool   // the image's tables must be uploaded again
}

// placement is a way to fit a key and some buffers on a device.
type placement struct {
	arena    *arena.Arena // as it would be afterwards
	evicted  []*resident
	resident *resident
	buffers  [bufferCount]arena.Extent
}

// fit finds room for a key and buffers, and leaves headroom free. It would
// evict the fewest idle keys, least recently used first; the key itself is the
// last resort, for when its place splits the free space. It changes nothing.
func (d *Device) fit(k *Key, buffers [bufferCount]int64, headroom int64) (placement, bool) {
	own := d.residents[k]
	if d.Err() != nil || own != nil && own.condemned {
		return placement{}, false
	}
	idle := slices.DeleteFunc(slices.Collect(maps.Values(d.residents)), func(r *resident) bool { return r.users > 0 || r.key == k })
	slices.SortFunc(idle, func(x, y *resident) int { return cmp.Compare(x.lastUsed, y.lastUsed) })
	if own != nil && own.users == 0 {
		idle = append(idle, own)
	}
	for n := range len(idle) + 1 {
		p, ok := placement{arena: d.arena.Clone(), evicted: idle[:n], resident: own}, true
		for _, r := range p.evicted {
			p.arena.Give(r.extent)
		}
		if own == nil || slices.Contains(p.evicted, own) {
			p.resident = &resident{key: k, device: d, loading: make(chan struct{}, 1)}
			p.resident.extent, ok = p.arena.TakeHigh(k.stats.Resident)
		}
		for i := 0; ok && i < bufferCount; i++ {
			p.buffers[i], ok = p.arena.Take(buffers[i])
		}
		if ok && p.arena.Available() >= headroom {
			return p, true
		}
	}
	return placement{}, false
}

// commit carries a placement out, and takes a reference to its key.
func (b *Backend) commit(d *Device, p placement) {
	for _, r := range p.evicted {
		delete(d.residents, r.key)
	}
	b.clock++
	d.arena, d.residents[p.resident.key] = p.arena, p.resident
	p.resident.users++
	p.resident.lastUsed = b.clock
}

func (b *Backend) unreference(r *resident) {
	if r.users--; r.users == 0 && r.condemned {
		r.device.evict(r)
	}
	b.released.Broadcast()
}

func (d *Device) evict(r *resident) {
	d.arena.Give(r.extent)
	delete(d.residents, r.key)
}

// Refresh makes each card that holds the key take its tables anew before its
// next proof, in case a bit of them has flipped. That is cheap: it leaves the
// points, whose damage shows as a sum that is not on the curve.
func (k *Key) Refresh() {
	k.eachResident(func(r *resident) { r.doubted.Store(true) })
}

// Unload takes the key off every card, once the proofs that are using it have
// ended. The next proof loads it again.
func (k *Key) Unload() {
	k.eachResident(func(r *resident) {
		r.condemned = true
		r.users++
		k.backend.unreference(r)
	})
	k.backend.vram.Wake()
}

func (k *Key) eachResident(visit func(*resident)) {
	k.backend.mu.Lock()
	defer k.backend.mu.Unlock()
	for _, d := range k.backend.devices {
		if r := d.residents[k]; r != nil {
			visit(r)
		}
	}
}
