package bench

import (
	"context"
	"math/bits"
	"time"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/workload"
)

// transforms times forward and inverse transforms in turn on one vector. Each
// round trip multiplies it by n, so one check at the end covers every run.
func (r *rig) transforms(ctx context.Context, c kernelCase, ceiling float64) ([]KernelRow, error) {
	n, fr := 1<<c.logSize, arith.ID(c.curve).Fr()
	root, _ := fr.RootOfUnity(5, c.logSize)
	domain := curve.Domain{LogSize: c.logSize, Root: fr.FromMontgomery(root), Shift: curve.Scalar{5}}
	spec := device.Spec{Curve: c.curve, Domains: []curve.Domain{domain}, Vectors: []device.VectorSpec{{Name: scalarsName, Len: n}}}

	var times [2][]time.Duration
	if err := r.with(ctx, spec, func(slot *device.Slot, _ time.Duration) error {
		coefficient := scalarStream.Scalars(c.curve)
		data, err := fill(ctx, slot, func(i int) curve.Scalar { return coefficient(int(bits.Reverse64(uint64(i)) >> (64 - c.logSize))) })
		if err != nil {
			return err
		}
		directions := []func(*device.Ops){
			func(ops *device.Ops) { ops.NTT(domain, data) },
			func(ops *device.Ops) { ops.InverseNTT(domain, data, data, device.Inverse{Scale: device.Unscaled}) },
		}
		for i := range 2*r.repeats + 3 {
			start := time.Now()
			if err := slot.Compute(ctx, "transform", directions[i%2]); err != nil {
				return err
			}
			times[i%2] = append(times[i%2], time.Since(start))
		}
		growth := fr.Exp(fr.ToMontgomery(curve.Scalar{uint64(n)}), uint64(len(times[1])))
		return checkValues(ctx, slot, fr, data, root, func(i int) curve.Scalar { return fr.Mul(coefficient(i), growth) })
	}); err != nil {
		return nil, err
	}

	var rows []KernelRow
	for i, name := range []string{", forward", ", inverse"} {
		took := median(times[i][1:])
		rows = append(rows, KernelRow{Name: c.String() + name, Time: took, Share: float64(n/2*c.logSize) / took.Seconds() / ceiling})
	}
	return rows, nil
}

// checkValues returns errWrong unless values are those of a polynomial at the powers of root.
// For a random z, sum(values[k] z^k) = (z^n - 1) sum(coefficient(i) / (z root^i - 1)).
func checkValues(ctx context.Context, slot *device.Slot, fr arith.Field, values device.Vector, root curve.Scalar, coefficient func(int) curve.Scalar) error {
	z := fr.Random()
	var got, want curve.Scalar
	if err := inPieces(values.Len, func(weights []curve.Scalar, first int) error {
		piece, err := slot.Read(ctx, values.Slice(first, first+len(weights)))
		if err != nil {
			return err
		}
		fr.Powers(weights, fr.Exp(z, uint64(first)), z)
		got = fr.Add(got, dot(fr, piece, weights))

		fr.Powers(weights, fr.Mul(z, fr.Exp(root, uint64(first))), root)
		workload.Fill(piece, 0, func(i int) curve.Scalar { return fr.Sub(weights[i], fr.One()) })
		fr.InverseVector(weights, piece)
		workload.Fill(piece, first, coefficient)
		want = fr.Add(want, dot(fr, piece, weights))
		return nil
	}); err != nil {
		return err
	}
	if got != fr.Mul(want, fr.Sub(fr.Exp(z, uint64(values.Len)), fr.One())) {
		return errWrong
	}
	return nil
}
