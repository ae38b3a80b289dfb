package main

import (
	"context"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

var one = curve.Scalar{1}

// sum returns Σ values[v] · Q[v] over the variables that have a point and that keep accepts.
func sum(key *gpu.Key, q gpu.Query, values []curve.Scalar, keep func(curve.Scalar) bool) (curve.Point, error) {
	points, err := key.Points(q)
	query, total := q.Of(key.Groth16()), key.Groth16().Curve.Infinity(q.Group())
	for v, i := query.First, 0; i < points.Len(); v++ {
		if query.Mask != nil && query.Mask[v/64]>>(v%64)&1 == 0 {
			continue
		}
		if keep(values[v]) {
			total = total.Add(points.At(i).Mul(values[v]))
		}
		i++
	}
	return total, err
}

func hSum(ctx context.Context, item stage.Item, p stages.Partition, in stages.Quotient) (out stages.HSum, err error) {
	h, err := read(ctx, item, in.H)
	if err == nil {
		out.H, err = sum(p.Key, gpu.H, h, func(curve.Scalar) bool { return true })
	}
	return out, err
}

func split(ctx context.Context, item stage.Item, p stages.Partition, in stages.Uploaded) (*gpu.Split, error) {
	witness, err := read(ctx, item, in.Witness)
	out := &gpu.Split{Witness: in.Witness, Ones: gpu.Sums{}}
	for _, q := range gpu.WitnessQueries() {
		if err == nil {
			out.Ones[q], err = sum(p.Key, q, witness, func(w curve.Scalar) bool { return w == one })
		}
	}
	return out, err
}

func tail(ctx context.Context, item stage.Item, p stages.Partition, in *gpu.Split) (stages.WitnessSums, error) {
	witness, err := read(ctx, item, in.Witness)
	if err != nil {
		return stages.WitnessSums{}, err
	}
	out := stages.WitnessSums{Sums: gpu.Sums{}, Public: slices.Clone(witness[1 : 1+p.Key.Groth16().Public])}
	for _, q := range gpu.WitnessQueries() {
		if out.Sums[q], err = sum(p.Key, q, witness, func(w curve.Scalar) bool { return in.Dense || one.Less(w) }); err != nil {
			return out, err
		}
		if !in.Dense {
			out.Sums[q] = out.Sums[q].Add(in.Ones[q])
		}
	}
	return out, nil
}
