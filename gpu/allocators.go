package gpu

import (
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/gpu/arena"
	"github.com/provegraph/provegraph/internal/gpu/card"
	"github.com/provegraph/provegraph/stage"
)

// vramAllocator grants workspaces.
type vramAllocator struct{ *Backend }

// loadPenalty is about how many partitions a card proves in the time that it
// takes to load their key.
const loadPenalty = 8

func (a vramAllocator) Size() int64 {
	if !a.OnCard() {
		return a.options.HostMemory
	}
	var size int64
	for _, d := range a.devices {
		size += d.room
	}
	return size
}

// demand returns the request's key, and the buffers that it takes beside it.
func (a vramAllocator) demand(req graph.Request) (*Key, [bufferCount]int64, error) {
	var buffers [bufferCount]int64
	input, ok := req.Item.Input().(Keyed)
	if !ok || input.ProvingKey() == nil {
		return nil, buffers, errors.New("the item has no key")
	}
	k := input.ProvingKey()
	switch {
	case k.backend != a.Backend:
		return nil, buffers, errors.New("the key was loaded on another device")
	case k.closed:
		return nil, buffers, ErrClosed
	case a.Err() != nil:
		return nil, buffers, a.Err()
	case k.layout != nil:
		buffers = k.layout.buffers
		buffers[extraBuffer] = arena.Align(max(req.Amount-k.VRAMBytes(), 0))
	}
	return k, buffers, nil
}

func (a vramAllocator) Check(req graph.Request) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	k, buffers, err := a.demand(req)
	if err != nil {
		return err
	}
	var room int64
	for _, d := range a.devices {
		if d.Err() == nil {
			room = max(room, d.room)
		}
	}
	if need := k.stats.Resident + k.stats.Workspace + buffers[extraBuffer] + req.Headroom; need > room {
		return fmt.Errorf("%w: it needs %s with its key, and the largest card has %s", graph.ErrNeverFits, bytesText(need), bytesText(room))
	}
	return nil
}

// TryAcquire takes the card that would be free soonest, counting the time to
// load the key on one that lacks it.
func (a vramAllocator) TryAcquire(req graph.Request) (stage.Grant, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	k, buffers, err := a.demand(req)
	if err != nil {
		return nil, err
	}
	var best *Device
	var chosen placement
	var soonest int64
	rows := int64(k.key.Domain.Size())
	for _, d := range a.devices {
		p, ok := d.fit(k, buffers, req.Headroom)
		delay := d.work
		if p.resident != d.residents[k] {
			delay += loadPenalty * rows
		}
		if ok && (best == nil || delay < soonest) {
			best, chosen, soonest = d, p, delay
		}
	}
	if best == nil {
		return nil, nil
	}
	a.commit(best, chosen)
	best.work += rows
	return workspaceGrant{&Workspace{key: k, device: best, resident: chosen.resident, buffers: chosen.buffers, returned: req.Returned}}, nil
}

// workspaceGrant keeps Release, which only the graph may call, off Workspace.
type workspaceGrant struct{ *Workspace }

func (w workspaceGrant) Release() {
	b := w.key.backend
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range w.buffers {
		w.device.arena.Give(e)
	}
	w.buffers = [bufferCount]arena.Extent{}
	w.device.work -= int64(w.key.key.Domain.Size())
	b.unreference(w.resident)
}

// mutexAllocator grants the slots of the device that has the item's workspace.
type mutexAllocator struct{ *Backend }

func (a mutexAllocator) Size() int64 { return int64(len(a.devices) * a.devices[0].slots) }

func (a mutexAllocator) Check(req graph.Request) error {
	if req.Amount != 1 {
		return fmt.Errorf("%w: a stage takes one slot of the GPU mutex, not %d", graph.ErrNeverFits, req.Amount)
	}
	return nil
}

func (a mutexAllocator) Shard(req graph.Request) int {
	if w, err := WorkspaceOf(req.Item); err == nil {
		return w.device.index
	}
	return 0
}

func (a mutexAllocator) TryAcquire(req graph.Request) (stage.Grant, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	d := a.devices[req.Shard]
	last := len(d.idle) - 1
	if last < 0 {
		return nil, nil
	}
	grant := slotGrant{a.Backend, d, d.idle[last]}
	d.idle = d.idle[:last]
	return grant, nil
}

type slotGrant struct {
	backend *Backend
	device  *Device
	lane    *card.Lane
}

func (g slotGrant) Release() {
	g.backend.mu.Lock()
	defer g.backend.mu.Unlock()
	g.device.idle = append(g.device.idle, g.lane)
}
