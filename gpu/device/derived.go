package device

import (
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

// derivedOnHost returns the CPU's derived vectors. The first call takes their size out of the host pool, until the Resident is closed.
func (r *Resident) derivedOnHost(l *layout) ([]derived, error) {
	if r.onHost != nil || l.derived == 0 {
		return r.onHost, nil
	}
	if err := r.backend.host.Grow(-l.stats().Derived); err != nil {
		return nil, err
	}
	r.onHost, r.onHostBytes = make([]derived, l.derived), l.stats().Derived
	for i := range r.onHost {
		r.onHost[i].Vector = VectorOf(hostmem.Make[curve.Scalar](r.spec.Derived[i].Len))
	}
	return r.onHost, nil
}
