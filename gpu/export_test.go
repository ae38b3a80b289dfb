package gpu

import "github.com/provegraph/provegraph/internal/gpu/arena"

// SetRoom shrinks the arenas of a backend that has no keys yet.
func (b *Backend) SetRoom(room int64) {
	for _, d := range b.devices {
		d.SetRoom(room)
	}
}

// SetRoom shrinks the arena of a device that has no keys yet.
func (d *Device) SetRoom(room int64) {
	d.room = arena.Align(room)
	d.arena = arena.New(d.room)
}

// Holders names the devices that hold the key.
func (k *Key) Holders() (names []string) {
	k.backend.mu.Lock()
	defer k.backend.mu.Unlock()
	for _, d := range k.backend.devices {
		if d.residents[k] != nil {
			names = append(names, d.Name())
		}
	}
	return names
}

// Held counts what is out, apart from idle keys: bytes of the arenas, references,
// slots, rows of work and callers' memory.
func (b *Backend) Held() int64 {
	b.inPlace.mu.Lock()
	held := int64(len(b.inPlace.used) + len(b.inPlace.registered))
	b.inPlace.mu.Unlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	held += int64(b.users)
	for _, d := range b.devices {
		held += d.room - d.arena.Available() + d.work + int64(d.slots-len(d.idle))
		for _, r := range d.residents {
			held += int64(r.users) - r.extent.Size
		}
	}
	return held
}

// Keys counts the keys that are open.
func (b *Backend) Keys() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.keys)
}

// Closing reports whether the key has begun to close.
func (k *Key) Closing() bool {
	k.backend.mu.Lock()
	defer k.backend.mu.Unlock()
	return k.closed
}
