package stages

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/stage"
)

// NTT returns the stage that computes the quotient in the key's form, and gives the memory of b back early.
//
//	a = MatrixA · w,  b = MatrixB · w    unless the input has them
//	h = (A B - C) / (Xⁿ - 1)             where A, B and C interpolate a, b and a∘b
func NTT() stage.Stage[Uploaded, Quotient] {
	return step[Uploaded, quotientVectors, Quotient]{placeSides, quotients}
}

func quotients(ctx context.Context, batch []member[quotientVectors, Quotient]) (err error) {
	slot, key := batch[0].slot, batch[0].slot.Key().Groth16()
	if len(batch) == 1 {
		err = slot.Compute(ctx, "transforms", func(ops *device.Ops) { quotient(ops, key, batch[0].work) })
	} else {
		err = slot.ComputeAll(ctx, "transforms", len(batch), func(stacks *device.Stacks) { stackedQuotients(stacks, key, batch) })
	}
	spent := []string{layout.B}
	if batch[0].work.z.Len > 0 {
		spent = append(spent, layout.C)
	}
	for _, m := range batch {
		m.Value, m.Err = Quotient{m.work.h.Slice(0, key.H.Len())}, m.slot.Free(spent...)
	}
	return err
}

// stackedQuotients copies the witnesses into one stack, and the quotients out of another.
func stackedQuotients(stacks *device.Stacks, key *groth16.ProvingKey, batch []member[quotientVectors, Quotient]) {
	own := each(batch, func(m member[quotientVectors, Quotient]) quotientVectors { return m.work })
	n := key.Domain.Size()
	q := quotientVectors{
		witness: stacks.Gather(each(own, func(q quotientVectors) device.Vector { return q.witness })),
		x:       stacks.New(n), y: stacks.New(n), z: stacks.New(n),
	}
	if own[0].second.Len > 0 {
		q.second = q.z
	}
	quotient(&stacks.Ops, key, q)
	stacks.Scatter(each(own, func(q quotientVectors) device.Vector { return q.x }), q.x)
	if q.second.Len > 0 {
		stacks.Scatter(each(own, func(q quotientVectors) device.Vector { return q.second }), q.second)
	}
}

// placeSides finds the partition's memory, and brings to the device a and b if they are given, or else the witness.
func placeSides(ctx context.Context, slot *gpu.Slot, in Uploaded) (q quotientVectors, shares bool, err error) {
	var errA, errB error
	q.h, errA = slot.Vector(layout.A)
	q.y, errB = slot.Vector(layout.B)
	if layout.HasC(slot.Key().Groth16(), slot.Key().Plan().Takes(gpu.PackedWitness)) {
		q.z, err = slot.Vector(layout.C)
	}
	if err := cmp.Or(errA, errB, err); err != nil {
		return q, false, err
	}
	q.x, q.second = q.h.Slice(0, q.y.Len), q.h.Slice(q.y.Len, q.h.Len)
	in = in.completed(slot)
	if err := layout.CheckSides(slot.Key().Groth16(), in.A.Len, in.B.Len); err != nil {
		return q, false, &groth16.InputError{Err: err}
	}
	if in.A.Len == 0 || q.z.Len == 0 {
		q.witness, err = slot.PlaceWitness(ctx, in.Witness)
		return q, true, err
	}
	if startsAt(in.A, q.y) || startsAt(in.B, q.x) {
		return q, false, errors.New("a is in the workspace's memory for b, or b in that for a")
	}
	q.a, errA = placeSide(ctx, slot, layout.A, in.A)
	q.b, errB = placeSide(ctx, slot, layout.B, in.B)
	return q, false, cmp.Or(errA, errB)
}

func startsAt(v, w device.Vector) bool {
	return v.Device != 0 && v.Device == w.Device || len(v.Host) > 0 && len(w.Host) > 0 && &v.Host[0] == &w.Host[0]
}

// placeSide brings a or b to the device, and pads it with zeros.
func placeSide(ctx context.Context, slot *gpu.Slot, name string, v device.Vector) (placed device.Vector, err error) {
	switch n := slot.Key().Groth16().Domain.Size(); {
	case v.Len == n:
		placed, err = slot.Place(ctx, name, v)
	case v.Len < 0 || len(v.Host) < v.Len:
		err = fmt.Errorf("it has %d of the domain's %d rows, and only a vector on the host can be padded", v.Len, n)
	default:
		placed, err = slot.Slot.Upload(ctx, name, slot.Borrow(v.Host[:v.Len]), device.UploadOptions{})
	}
	if err != nil {
		return placed, fmt.Errorf("%s: %w", name, err)
	}
	return placed, nil
}
