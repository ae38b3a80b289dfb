package device

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/gpu/device/internal/arena"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/units"
	"github.com/provegraph/provegraph/stage"
)

// vramAllocator grants workspaces.
type vramAllocator struct{ *Backend }

// loadPenalty is about how many jobs a card runs in the time that it takes to
// load their data.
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

// residentOf returns the data that the request's item computes with.
func (a vramAllocator) residentOf(req graph.Request) (*Resident, error) {
	var r *Resident
	if input, ok := req.Item.Input().(Input); ok {
		r = input.Resident()
	}
	switch {
	case r == nil:
		return nil, errors.New("the item has no key, and its input is not a device.Input")
	case r.backend != a.Backend:
		return nil, errors.New("the item's key or data was loaded on another device")
	case r.closed:
		return nil, ErrClosed
	}
	return r, cmp.Or(a.Err(), r.lost())
}

// extra returns what stages have asked for beyond the item's vectors.
func (a vramAllocator) extra(r *Resident, req graph.Request) int64 {
	if !a.OnCard() {
		return 0
	}
	return arena.Align(max(req.Amount-r.VRAMBytes(), 0))
}

func (a vramAllocator) Check(req graph.Request) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	r, err := a.residentOf(req)
	if err != nil {
		return err
	}
	var refusal error
	var largest int64
	for d, l := range r.layouts {
		need := l.residentBytes + l.itemBytes() + a.extra(r, req) + req.Headroom
		switch {
		case d.lost() != nil:
		case need <= d.room:
			return nil
		case d.room > largest:
			largest = d.room
			refusal = fmt.Errorf("%w: it needs %s with its points and tables, and the largest card has %s", graph.ErrNeverFits, units.Bytes(need), units.Bytes(d.room))
		}
	}
	return refusal
}

// TryAcquire takes the card that would be free soonest, counting the time to
// load the data on one that lacks it, and to stream points to one that is small.
func (a vramAllocator) TryAcquire(req graph.Request) (stage.Grant, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r, err := a.residentOf(req)
	if err != nil {
		return nil, err
	}
	var chosen placement
	var soonest int64
	size := int64(r.spec.longest())
	for _, d := range a.devices {
		l := r.layouts[d]
		if l == nil {
			continue
		}
		buffers := slices.Clone(l.buffers)
		buffers[l.extraBuffer()] = a.extra(r, req)
		p, ok := d.fit(r, buffers, req.Headroom)
		delay := d.work + l.cost
		if p.replica != d.replicas[r] {
			delay += loadPenalty * size
		}
		if ok && (chosen.replica == nil || delay < soonest) {
			chosen, soonest = p, delay
		}
	}
	if chosen.replica == nil {
		return nil, nil
	}
	a.commit(chosen.replica.device, chosen)
	chosen.replica.device.work += chosen.replica.layout.cost
	return &grant{
		replica: chosen.replica, extents: chosen.buffers, returned: req.Returned,
		vectors: make([]vectorState, len(r.spec.Vectors)),
	}, nil
}

// Release is called by the graph alone.
func (g *grant) Release() {
	b, d := g.resident.backend, g.device
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range g.extents {
		d.arena.Give(e)
	}
	clear(g.extents)
	d.work -= g.layout.cost
	b.unreference(g.replica)
}
