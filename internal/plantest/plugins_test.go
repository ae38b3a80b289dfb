//go:build linux

package plantest

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

func define[In, Out any](name string, run func(context.Context, stage.Item, In) (Out, error), needs ...stage.Need) stage.Factory {
	return wrap(name, stage.Func(run, needs...))
}

func wrap[In, Out any](name string, s stage.Stage[In, Out]) stage.Factory {
	return stage.Define(name, "", stage.NoOptions{}, func(stage.NoOptions) (stage.Stage[In, Out], error) { return s, nil })
}

func pass[T any](name string) stage.Factory {
	return define(name, func(_ context.Context, _ stage.Item, v T) (T, error) { return v, nil })
}

func keyOf(item stage.Item) *gpu.Key { return item.Input().(stages.Partition).Key }

func read(ctx context.Context, item stage.Item, v device.Vector) []curve.Scalar {
	return must(must(gpu.WorkspaceOf(item)).Read(ctx, item, v))
}

func isWitness(item stage.Item, values []curve.Scalar) error {
	if len(values) != keyOf(item).Groth16().Variables || values[0] != (curve.Scalar{1}) {
		return errors.New("what was read is no witness")
	}
	return nil
}

var one = curve.Scalar{1}

// sum is an MSM as a plug-in would write it, which knows of no fast path.
func sum(key *gpu.Key, q gpu.Query, values []curve.Scalar, keep func(curve.Scalar) bool) curve.Point {
	points, query := must(key.Points(q)), q.Of(key.Groth16())
	var scalars []curve.Scalar
	for v := query.First; len(scalars) < points.Len(); v++ {
		if query.Mask == nil || query.Mask[v/64]>>(v%64)&1 == 1 {
			scalars = append(scalars, curve.Scalar{})
			if keep(values[v]) {
				scalars[len(scalars)-1] = values[v]
			}
		}
	}
	return must(device.HostMSM(context.Background(), points, scalars))
}

// onEdges lists the stages that may follow each built-in one.
var onEdges = map[string][]string{
	"synthesize": {"pass/assignment", "read/assignment"}, "pin": {"pass/assignment"},
	"prestage-upload": {"pass/uploaded", "read/uploaded", "expand/uploaded", "swap/uploaded"},
	"ntt":             {"pass/quotient", "swap/quotient"}, "h-msm": {"pass/h"}, "split-msm": {"pass/split", "read/split"},
	"tail-msm": {"pass/sums"}, "assemble": {"pass/result"}, "verify": {"pass/result"},
}

// newRegistry has the plug-ins. While fixed is set, "blinding" gives every partition the same r and s.
func newRegistry(fixed *atomic.Bool) *stage.Registry {
	mutex, registry := stage.Fixed(stage.GPU, 1), new(stage.Registry)
	must(0, registry.Register(append(stages.Factories(),
		define("blinding", func(_ context.Context, _ stage.Item, p stages.Partition) (stages.Partition, error) {
			if fixed.Load() {
				*p.Blinding = groth16.Blinding{R: curve.Scalar{3, 1}, S: curve.Scalar{4, 1}}
			}
			return p, nil
		}),
		pass[stages.Assignment]("pass/assignment"), pass[stages.Uploaded]("pass/uploaded"), pass[stages.Quotient]("pass/quotient"),
		pass[stages.HSum]("pass/h"), pass[*gpu.Split]("pass/split"), pass[stages.WitnessSums]("pass/sums"), pass[stages.Result]("pass/result"),
		define("read/assignment", func(_ context.Context, item stage.Item, a stages.Assignment) (stages.Assignment, error) {
			return a, isWitness(item, a.Values(keyOf(item)))
		}),
		define("read/uploaded", func(ctx context.Context, item stage.Item, u stages.Uploaded) (stages.Uploaded, error) {
			return u, isWitness(item, read(ctx, item, u.Witness))
		}),
		define("read/split", func(ctx context.Context, item stage.Item, s *gpu.Split) (*gpu.Split, error) {
			return s, isWitness(item, read(ctx, item, s.Witness))
		}),
		// These two pass on a copy, so the proof shows whether they have read the right values.
		define("swap/uploaded", func(ctx context.Context, item stage.Item, u stages.Uploaded) (stages.Uploaded, error) {
			u.Witness = device.VectorOf(slices.Clone(read(ctx, item, u.Witness)))
			return u, nil
		}),
		define("swap/quotient", func(ctx context.Context, item stage.Item, q stages.Quotient) (stages.Quotient, error) {
			return stages.Quotient{H: device.VectorOf(slices.Clone(read(ctx, item, q.H)))}, nil
		}),
		define("expand/uploaded", func(ctx context.Context, item stage.Item, u stages.Uploaded) (_ stages.Uploaded, err error) {
			u.Witness, err = must(gpu.SlotOf(item)).Expand(ctx, u.Witness)
			return u, err
		}, mutex).WithCapabilities(gpu.PackedWitness),

		define("h-msm/own", func(ctx context.Context, item stage.Item, q stages.Quotient) (stages.HSum, error) {
			return stages.HSum{H: sum(keyOf(item), gpu.H, read(ctx, item, q.H), func(curve.Scalar) bool { return true })}, nil
		}),
		define("split-msm/own", func(ctx context.Context, item stage.Item, u stages.Uploaded) (*gpu.Split, error) {
			split, values := &gpu.Split{Witness: u.Witness, Ones: gpu.Sums{}}, read(ctx, item, u.Witness)
			for _, q := range gpu.WitnessQueries() {
				split.Ones[q] = sum(keyOf(item), q, values, func(v curve.Scalar) bool { return v == one })
			}
			return split, nil
		}),
		define("tail-msm/own", func(ctx context.Context, item stage.Item, split *gpu.Split) (stages.WitnessSums, error) {
			key, values := keyOf(item), read(ctx, item, split.Witness)
			out := stages.WitnessSums{Sums: gpu.Sums{}, Public: slices.Clone(values[1 : 1+key.Groth16().Public])}
			for _, q := range gpu.WitnessQueries() {
				out.Sums[q] = sum(key, q, values, func(v curve.Scalar) bool { return split.Dense || v != one })
				if !split.Dense {
					out.Sums[q] = out.Sums[q].Add(split.Ones[q])
				}
			}
			return out, nil
		}),

		// These do as the built-in stages, but declare nothing.
		wrap("synthesize/own", stages.Synthesize()), wrap("prestage-upload/own", stages.PrestageUpload(false)), wrap("ntt/own", stages.NTT()),
		stage.DefineJoin("assemble/own", "", stage.NoOptions{}, func(stage.NoOptions) (stage.Join[stages.HSum, stages.WitnessSums, stages.Result], error) {
			return stages.Assemble(), nil
		}),
	)...))
	return registry
}

// turnsOff has the fast paths that a replacement which declares nothing costs.
var turnsOff = map[string][]gpu.FastPath{
	"synthesize": {gpu.PackedWitness}, "prestage-upload": {gpu.PackedWitness}, "ntt": {gpu.PreparedPoints, gpu.PackedWitness},
	"assemble": {gpu.SkippedB1}, "h-msm": nil, "split-msm": nil, "tail-msm": nil,
}
