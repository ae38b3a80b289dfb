package device

import (
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/stage"
)

// smallSlots is how many parts a card's only slot has. A stack of small items leaves the card idle while the host
// queues its launches and weighs its sums, and many of its kernels are too short to fill the card.
const smallSlots = 4

// smallOnCPU is the longest vector of items that the CPU does better to run side by side than to spread over its cores.
const smallOnCPU = 1 << 16

// slots are a device's shares of the GPU mutex. The whole ones have the first numbers, and the parts for small items follow.
type slots struct {
	whole, parts int
	// exclusive says that the parts divide the first slot's scratch area, so that the two kinds are never in use together.
	exclusive bool

	// Guarded by the backend's lock.
	taken   []bool
	divided bool // the last to be taken was a part
}

func (s *slots) count() int {
	if s.divided {
		return s.parts
	}
	return s.whole
}

func (s *slots) take(part bool) (slot int, ok bool) {
	first, own, others := 0, s.taken[:s.whole], s.taken[s.whole:]
	if part {
		first, own, others = s.whole, others, own
	}
	i := slices.Index(own, false)
	if i < 0 || s.exclusive && slices.Contains(others, true) {
		return 0, false
	}
	own[i], s.divided = true, part
	return first + i, true
}

// IsSmall reports whether some device runs the Resident's items in more slots than other items, as [Options.Slots] describes.
func (r *Resident) IsSmall() bool { return slices.ContainsFunc(r.backend.devices, r.takesPart) }

// takesPart reports that for one device. On a card, the parts together must hold the usual stack.
func (r *Resident) takesPart(d *Device) bool {
	switch {
	case d.slots.parts == 0:
		return false
	case d.card == nil:
		return r.spec.longest() <= smallOnCPU
	}
	if len(r.spec.Vectors) == 0 { // its lists are in host memory, and their copies then overlap the kernels
		return r.spec.Stack > 1
	}
	part := d.engine.scratch(d.slots.whole)
	return r.spec.Stack > 1 && r.stacks() && r.spec.fitting(part) >= max(r.spec.Stack/smallSlots, 2) && r.spec.vectorBytes(Temporary) <= part.Size
}

// mutexAllocator grants the slots of the device that has the item's workspace.
type mutexAllocator struct{ *Backend }

func (a mutexAllocator) Size() (size int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, d := range a.devices {
		size += int64(d.slots.count())
	}
	return size
}

func (a mutexAllocator) Check(req graph.Request) error {
	if req.Amount != 1 {
		return fmt.Errorf("%w: a stage takes one slot of the GPU mutex, not %d", graph.ErrNeverFits, req.Amount)
	}
	return nil
}

func (a mutexAllocator) Shard(req graph.Request) int {
	if w, err := WorkspaceOf(req.Item); err == nil {
		return w.Device().index
	}
	return 0
}

func (a mutexAllocator) TryAcquire(req graph.Request) (stage.Grant, error) {
	w, err := WorkspaceOf(req.Item)
	part := err == nil && w.grant.resident.takesPart(w.Device())
	a.mu.Lock()
	defer a.mu.Unlock()
	d := a.devices[req.Shard]
	if slot, ok := d.slots.take(part); ok {
		return slotGrant{a.Backend, d, slot}, nil
	}
	return nil, nil
}

type slotGrant struct {
	backend *Backend
	device  *Device
	slot    int
}

func (g slotGrant) Release() {
	g.backend.mu.Lock()
	defer g.backend.mu.Unlock()
	g.device.slots.taken[g.slot] = false
}
