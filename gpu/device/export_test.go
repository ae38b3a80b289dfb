package device

import (
	"slices"

	"github.com/provegraph/provegraph/gpu/device/internal/arena"
	"github.com/provegraph/provegraph/internal/libcuda"
)

// SetRoom shrinks the arenas of a backend that has nothing loaded yet.
func (b *Backend) SetRoom(room int64) {
	for _, d := range b.devices {
		d.SetRoom(room)
	}
}

// SetRoom shrinks the arena of a device that has nothing loaded yet.
func (d *Device) SetRoom(room int64) {
	d.room = arena.Align(room)
	d.arena = arena.New(d.room)
}

// Holders names the devices that hold the data.
func (r *Resident) Holders() (names []string) {
	r.backend.mu.Lock()
	defer r.backend.mu.Unlock()
	for _, d := range r.backend.devices {
		if d.replicas[r] != nil {
			names = append(names, d.Name())
		}
	}
	return names
}

// Held counts what is out, apart from idle replicas: bytes of the arenas, references,
// slots, rows of work and callers' memory.
func (b *Backend) Held() int64 {
	b.inPlace.mu.Lock()
	held := int64(len(b.inPlace.used) + len(b.inPlace.registered))
	b.inPlace.mu.Unlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	held += int64(b.users)
	for _, d := range b.devices {
		held += d.room - d.arena.Available() + d.work
		if slices.Contains(d.slots.taken, true) {
			held++
		}
		for _, r := range d.replicas {
			held += int64(r.users) - r.extent.Size
		}
	}
	return held
}

// Keys counts the datas that are open.
func (b *Backend) Residents() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.residents)
}

// Closing reports whether the data has begun to close.
func (r *Resident) Closing() bool {
	r.backend.mu.Lock()
	defer r.backend.mu.Unlock()
	return r.closed
}

// Context returns the card's context.
func (d *Device) Context() *libcuda.Context { return d.card.Context }

// Err returns why the device takes no more work, or nil.
func (d *Device) Err() error { return d.lost() }

// Loads returns how often the data has been put on a card.
func (r *Resident) Loads() int { return int(r.loads.Load()) }

// Resident returns the data that the item computes with.
func (w *Workspace) Resident() *Resident { return w.grant.resident }
