package plonk

import (
	"cmp"
	"context"
	"fmt"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/stage"
)

// A round is one call of a stage that holds the GPU mutex. It keeps its first error, and
// does nothing on the device after that, so that a stage reads as its algebra does.
type round struct {
	Job
	*Circuit
	field
	n int

	ctx  context.Context
	item stage.Item
	slot *device.Slot
	err  error
}

func onDevice[In, Out any](run func(*round, In) Out) stage.Stage[In, Out] {
	return stage.Func(func(ctx context.Context, item stage.Item, in In) (out Out, _ error) {
		job, errJob := stage.InputOf[Job](item)
		slot, errSlot := device.SlotOf(item)
		if err := cmp.Or(errJob, errSlot); err != nil {
			return out, err
		}
		c := job.Key.circuit
		r := &round{Job: job, Circuit: c, field: fieldOf(c.Curve), n: c.Domain.Size(), ctx: ctx, item: item, slot: slot}
		out = run(r, in)
		return out, r.err
	}, stage.Fixed(stage.GPU, 1))
}

func (r *round) fail(err error) { r.err = cmp.Or(r.err, err) }

// ready gives the mutex to more urgent work, and reports whether the round goes on. Temporary vectors do not survive it.
func (r *round) ready() bool {
	r.fail(context.Cause(r.ctx))
	if r.err == nil {
		r.fail(r.item.Lease(stage.GPU).Yield(r.ctx))
	}
	return r.err == nil
}

func (r *round) challenges(p Proof) Challenges {
	c, err := r.Challenges(p)
	r.fail(err)
	return c
}

// vector returns the start of one of the workspace's vectors.
func (r *round) vector(name string, length int) device.Vector {
	v, err := r.slot.Vector(name)
	if err != nil {
		r.fail(err)
		return device.Vector{Len: length}
	}
	return v.Slice(0, length)
}

// place brings one of a stage's inputs to the device, in case a plug-in has left it on the host.
func (r *round) place(name string, length int, v *device.Vector) {
	if v.Len != length {
		r.fail(fmt.Errorf("%s has %d scalars, not %d", name, v.Len, length))
	}
	if r.err == nil {
		*v, r.err = r.slot.Place(r.ctx, name, *v)
	}
}

// placeAll places l, r, o and each π. It changes the caller's copy of a value, and not the one that other stages may read.
func (r *round) placeAll(length int, columns *[3]device.Vector, pi *[]device.Vector, p Proof) {
	for j := range columns {
		r.place(lro[j], length, &columns[j])
	}
	if k := len(r.Commitments); len(*pi) != k || len(p.Commitments) != k {
		r.fail(fmt.Errorf("there are %d π and %d commitments, and the circuit has %d", len(*pi), len(p.Commitments), k))
	}
	*pi = append([]device.Vector(nil), *pi...)
	for i := range *pi {
		r.place(piName(i), length, &(*pi)[i])
	}
}

// commit returns the sum of one of the point sets times a vector.
func (r *round) commit(set string, v device.Vector) curve.Point {
	if r.ready() {
		sums, err := r.slot.MSM(r.ctx, device.Terms{Scalars: v}, set)
		if err == nil {
			return sums[0]
		}
		r.fail(err)
	}
	return r.Curve.Infinity(curve.G1)
}

// compute runs some algebra, which appears in the trace under that name.
func (r *round) compute(name string, work func(algebra)) {
	if !r.ready() {
		return
	}
	a, size := algebra{round: r}, r.n+excess
	a.front = r.vector(front, 3*size)
	for half, memory := range []device.Vector{a.front, r.vector(back, 3*size)} {
		for i := range 3 {
			a.long[3*half+i] = memory.Slice(i*size, (i+1)*size)
			a.temp[3*half+i] = memory.Slice(i*size, i*size+r.n)
		}
	}
	r.fail(r.slot.Compute(r.ctx, name, func(ops *device.Ops) {
		a.Ops = ops
		work(a)
	}))
}
