package device

import (
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/hostmem"
)

// derived is one of [Spec.Derived] that a device keeps.
type derived struct {
	Vector
	claimed, filled atomic.Bool
}

// Derived returns one of [Spec.Derived], which must not be changed. If the device has not kept its values, fill is called to
// compute them, either in the place where they will then stay, or else in spare.
func (o *Ops) Derived(name string, spare Vector, fill func(dst Vector)) Vector {
	all := o.slot.spec().Derived
	i, err := lookUp("derived vector", all, name)
	if o.refuse(err) || !o.takeAlone(all[i].Len, &spare) {
		return spare
	}
	if kept := o.do.kept(); i < len(kept) {
		d := &kept[i]
		if d.claimed.CompareAndSwap(false, true) {
			o.filling = append(o.filling, d)
			fill(d.Vector)
		}
		if d.filled.Load() || slices.Contains(o.filling, d) { // else another slot is filling it
			return d.Vector
		}
	}
	fill(spare)
	return spare
}

// publish lets other slots use what the queue has derived, or else derive it themselves.
func (o *Ops) publish(succeeded bool) {
	for _, d := range o.filling {
		d.filled.Store(succeeded)
		d.claimed.Store(succeeded)
	}
}

// keepDerived keeps as many of the derived vectors as fit in a budget, and returns their size.
func (l *layout) keepDerived(budget int64) (size int64) {
	for _, v := range l.spec.Derived {
		if size+v.bytes() > budget {
			break
		}
		size, l.derived = size+v.bytes(), l.derived+1
	}
	return size
}

// hostDerived are the derived vectors that the CPU keeps, and what they have taken out of the host pool.
type hostDerived struct {
	vectors []derived
	bytes   int64
}

// deriveOnHost makes the places of the CPU's derived vectors, unless it has done so before.
func (r *Resident) deriveOnHost(l *layout) error {
	if r.hasDerived.Swap(true) || l.derived == 0 {
		return nil
	}
	kept := &hostDerived{make([]derived, l.derived), l.stats().Derived}
	if err := r.backend.host.Grow(-kept.bytes); err != nil {
		return err
	}
	for i := range kept.vectors {
		kept.vectors[i].Vector = VectorOf(hostmem.Make[curve.Scalar](r.spec.Derived[i].Len))
	}
	r.onHost.Store(kept)
	return nil
}

// dropDerived gives the CPU's derived vectors back to the host pool. Operations that have one may go on with it.
func (r *Resident) dropDerived() error {
	if kept := r.onHost.Swap(nil); kept != nil {
		return r.backend.host.Grow(kept.bytes)
	}
	return nil
}

// makeRoomOnHost drops derived vectors, which only save time, until the pool can hold new points and two items of any
// Resident, or one with its input. It drops none if the new item cannot fit anyway. It returns the size of the largest item.
func (b *Backend) makeRoomOnHost(item, points int64) (largest int64, err error) {
	b.mu.Lock()
	residents := slices.Collect(maps.Keys(b.residents))
	b.mu.Unlock()
	largest, room := item, b.host.Stats().Size
	for _, r := range residents {
		other, _ := r.spec.hostBytes()
		largest = max(largest, other)
		if kept := r.onHost.Load(); kept != nil {
			room += kept.bytes
		}
	}
	for _, r := range residents {
		if item+points <= room && 2*largest+points > b.host.Stats().Size {
			err = errors.Join(err, r.dropDerived())
		}
	}
	return largest, err
}
