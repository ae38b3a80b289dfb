package device

import (
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/stage"
)

// A card divides its only slot for items that leave it idle at times. A stack of small ones does so while the host
// queues its launches and weighs its sums, and any MSM does while it reduces its buckets.
const (
	whole    = 1
	halves   = 2
	quarters = 4
)

// smallOnCPU is the longest vector of items that the CPU does better to run side by side than to spread over its cores.
const smallOnCPU = 1 << 16

// slots are a device's shares of the GPU mutex. The whole ones have the first numbers.
type slots struct {
	// sizes has each slot's: whole, halves or quarters. On the CPU the last are the slots for small items.
	sizes []int
	// exclusive says that each size divides the same scratch area, so that two sizes are never in use together.
	exclusive bool

	// Guarded by the backend's lock.
	taken []bool
	last  int // the size that was last taken
}

func (s *slots) count() (n int) {
	for _, size := range s.sizes {
		if size == s.last {
			n++
		}
	}
	return n
}

func (s *slots) take(size int) (slot int, ok bool) {
	if s.exclusive && size != s.last && slices.Contains(s.taken, true) {
		return 0, false
	}
	for i, taken := range s.taken {
		if !taken && s.sizes[i] == size {
			s.taken[i], s.last = true, size
			return i, true
		}
	}
	return 0, false
}

// scratch returns the area of a slot of that size, which is empty if the device has none.
func (d *Device) scratch(size int) Buffer {
	if slot := slices.Index(d.slots.sizes, size); slot >= 0 {
		return d.engine.scratch(slot)
	}
	return Buffer{}
}

// IsSmall reports whether some device runs the Resident's items in its slots for small ones, as [Options.Slots] describes.
func (r *Resident) IsSmall() bool {
	return slices.ContainsFunc(r.backend.devices, func(d *Device) bool { return r.slotSize(d) == quarters })
}

// slotSize returns the size of the slots that the Resident's items take. On a card, the quarters
// together must hold the usual stack, and a half must neither slow an item down nor shrink a stack.
func (r *Resident) slotSize(d *Device) int {
	s, quarter := r.spec, d.scratch(quarters)
	var small bool
	switch {
	case !slices.Contains(d.slots.sizes, quarters):
		return whole
	case d.card == nil:
		small = s.longest() <= smallOnCPU
	case len(s.Vectors) == 0: // its lists are in host memory, and their copies then overlap the kernels
		small = s.Stack > 1
	default:
		small = s.Stack > 1 && r.stacks() && s.fitting(quarter) >= max(s.Stack/quarters, 2) && s.vectorBytes(Temporary) <= quarter.Size
	}
	switch {
	case small:
		return quarters
	case s.Overlap && s.Stack <= 1 && r.stats.Streamed == 0 && r.enoughScratch <= d.scratch(halves).Size:
		return halves
	}
	return whole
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
	size := whole
	if w, err := WorkspaceOf(req.Item); err == nil {
		size = w.grant.resident.slotSize(w.Device())
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	d := a.devices[req.Shard]
	if slot, ok := d.slots.take(size); ok {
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
