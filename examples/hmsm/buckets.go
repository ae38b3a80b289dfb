package main

import (
	"context"
	"fmt"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

type options struct {
	Window int `option:"window" doc:"bits of a scalar in each pass: 1, 2, 4, 8 or 16"`
}

// buckets has the types of h-msm, so it can take its place. It is written to be
// read, and is far slower than the built-in one.
var buckets = stage.Define("h-msm/buckets", "multiplies the quotient into the H points, on one processor", options{Window: 8},
	func(o options) (stage.Stage[stages.Quotient, stages.HSum], error) {
		if o.Window < 1 || 16%o.Window != 0 {
			return nil, fmt.Errorf("window: %d is not 1, 2, 4, 8 or 16", o.Window)
		}
		// It computes on the host, so it needs memory there and not the GPU mutex.
		return stage.Func(o.run, stage.Sized(stage.HostMemory, quotientBytes)), nil
	})

// quotientBytes is room for a copy of the quotient, if that is on a card.
func quotientBytes(p stages.Partition) int64 {
	if !p.Key.Backend().OnCard() {
		return 0
	}
	return device.VectorBytes(p.Key.Groth16().H.Len())
}

func (o options) run(ctx context.Context, item stage.Item, q stages.Quotient) (stages.HSum, error) {
	workspace, err := gpu.WorkspaceOf(item)
	if err != nil {
		return stages.HSum{}, err
	}
	scalars, err := workspace.Read(ctx, item, q.H)
	if err != nil {
		return stages.HSum{}, err
	}
	points, err := workspace.Key().Points(gpu.H)
	if err != nil {
		return stages.HSum{}, err
	}
	sum, err := pippenger(ctx, points, scalars, o.Window)
	return stages.HSum{H: sum}, err
}

// pippenger returns Σ scalars[i]·points[i], taking a window of bits at a time
// from the top.
func pippenger(ctx context.Context, points curve.Points, scalars []curve.Scalar, window int) (curve.Point, error) {
	infinity := points.Curve.Infinity(points.Group)
	sum, bucket := infinity, make([]curve.Point, 1<<window)
	for bit := 256 - window; bit >= 0; bit -= window {
		for range window {
			sum = sum.Add(sum)
		}
		for digit := range bucket {
			bucket[digit] = infinity
		}
		for i, scalar := range scalars {
			if i%1024 == 0 && ctx.Err() != nil {
				return infinity, ctx.Err()
			}
			if digit := scalar[bit/64] >> (bit % 64) % (1 << window); digit != 0 {
				bucket[digit] = bucket[digit].Add(points.At(i))
			}
		}
		// Σ d·bucket[d] is the sum of the running sums from the top.
		running := infinity
		for digit := len(bucket) - 1; digit > 0; digit-- {
			running = running.Add(bucket[digit])
			sum = sum.Add(running)
		}
	}
	return sum, nil
}
