package bench

import (
	"context"
	"errors"
	"math/bits"
	"slices"
	"time"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gpu/card"
	"github.com/provegraph/provegraph/internal/workload"
)

// transforms times forward and inverse transforms in turn on one vector. Each
// round trip multiplies it by n, so one check at the end covers every run.
func (r *rig) transforms(ctx context.Context, c kernelCase, ceiling float64) ([]KernelRow, error) {
	n, fr := 1<<c.logSize, arith.ID(c.curve).Fr()
	root, _ := fr.RootOfUnity(5, c.logSize)
	domain := card.NewDomain(c.curve, groth16.Domain{LogSize: c.logSize, Root: fr.FromMontgomery(root), Shift: groth16.Scalar{5}}, groth16.Coefficients)
	kernels, err := r.card.Kernels(c.curve)
	carver := r.room.Carve()
	t := card.Transforms{Domain: domain, Kernels: kernels, Tables: carver.Take(len(domain.Table), arith.ScalarSize)}
	data, coefficient := carver.Take(n, arith.ScalarSize), scalarStream.Scalars(c.curve)
	if err := errors.Join(err, r.fits(carver)); err != nil {
		return nil, err
	}
	if err := errors.Join(
		r.copier.Upload(ctx, card.Transfer{}, t.Tables, arith.Bytes(domain.Table), false),
		r.upload(ctx, data, n, func(i int) groth16.Scalar { return coefficient(int(bits.Reverse64(uint64(i)) >> (64 - c.logSize))) }),
	); err != nil {
		return nil, err
	}

	directions := []func(*cuda.Stream){
		func(s *cuda.Stream) { t.Forward(s, data) },
		func(s *cuda.Stream) { t.Inverse(s, data, data, 0, false) },
	}
	var times [2][]time.Duration
	for i := range 2*r.repeats + 3 {
		start := time.Now()
		if err := r.lane.Run(ctx, "transform", directions[i%2]); err != nil {
			return nil, err
		}
		times[i%2] = append(times[i%2], time.Since(start))
	}

	// For a random z, sum(values[k] z^k) = (z^n - 1) sum(c[i] / (z root^i - 1)).
	z := fr.Random()
	var got, want groth16.Scalar
	if err := inPieces(n, func(piece []groth16.Scalar, first int) error {
		if err := r.copier.Download(ctx, card.Transfer{}, arith.Bytes(piece), data.Add(int64(first)*arith.ScalarSize)); err != nil {
			return err
		}
		weights := slices.Clone(piece)
		fr.Powers(weights, fr.Exp(z, uint64(first)), z)
		got = fr.Add(got, dot(fr, piece, weights))

		fr.Powers(weights, fr.Mul(z, fr.Exp(root, uint64(first))), root)
		workload.Fill(piece, 0, func(i int) groth16.Scalar { return fr.Sub(weights[i], fr.One()) })
		fr.InverseVector(weights, piece)
		workload.Fill(piece, first, coefficient)
		want = fr.Add(want, dot(fr, piece, weights))
		return nil
	}); err != nil {
		return nil, err
	}
	growth := fr.Exp(fr.ToMontgomery(groth16.Scalar{uint64(n)}), uint64(len(times[1])))
	if got != fr.Mul(fr.Mul(want, growth), fr.Sub(fr.Exp(z, uint64(n)), fr.One())) {
		return nil, errWrong
	}

	var rows []KernelRow
	for i, name := range []string{", forward", ", inverse"} {
		took := median(times[i][1:])
		rows = append(rows, KernelRow{Name: c.String() + name, Time: took, Share: float64(n/2*c.logSize) / took.Seconds() / ceiling})
	}
	return rows, nil
}
