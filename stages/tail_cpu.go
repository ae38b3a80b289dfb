package stages

import (
	"context"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/blame"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/stage"
)

// tailMSMOnCPU is [TailMSM] on the CPU, beside the card and without its mutex. A
// witness that is only on the card is copied to the host first.
func tailMSMOnCPU(options TailOptions) (stage.Stage[*gpu.Split, WitnessSums], error) {
	queries, err := options.parse()
	if err != nil {
		return nil, err
	}
	return stage.Func(func(ctx context.Context, item stage.Item, split *gpu.Split) (WitnessSums, error) {
		sums, err := tailOnCPU(ctx, item, split, queries)
		return sums, blame.Input(err)
	}, need(stage.HostMemory, func(p Partition) int64 {
		key := p.Key.Groth16()
		bytes := device.HostMSMBytes(key.Curve, key.Variables)
		if p.packed() {
			bytes += device.VectorBytes(key.Variables)
		}
		return bytes
	})), nil
}

func tailOnCPU(ctx context.Context, item stage.Item, split *gpu.Split, queries []gpu.Query) (out WitnessSums, _ error) {
	if split == nil {
		return out, errNoSplit
	}
	workspace, err := gpu.WorkspaceOf(item)
	if err != nil {
		return out, err
	}
	key, witness := workspace.Key(), split.Witness
	if err := layout.CheckWitness(key.Groth16(), witness); err != nil {
		return out, err
	}
	values, err := workspace.Read(ctx, item, witness)
	if err != nil {
		return out, err
	}
	if witness.Host == nil {
		witness = device.VectorOf(values)
		defer clear(values)
	}
	out.Public = slices.Clone(values[1 : 1+key.Groth16().Public])

	sort := func() (_, _ device.Terms, _ error) {
		ones, rest := device.SplitOnHost(values)
		return ones, rest, nil
	}
	var r remainder
	if split.Witness.Packed() && split.Rest.Of(split.Witness) {
		clearBits(values, key.Groth16().Packing)
		ones, rest, _ := sort()
		r = remainder{witness, split.Bits, []device.Terms{ones, rest}}
	} else if r, err = remainderOf(split, witness, sort); err != nil {
		return out, err
	}

	parts, err := sumEach(inUse(key, queries), func(sets ...string) (all [][]curve.Point, _ error) {
		for _, terms := range r.terms {
			points, err := key.Resident().MSMOnHost(ctx, terms, sets...)
			if err != nil {
				return nil, err
			}
			all = append(all, points)
		}
		return all, nil
	})
	if err != nil {
		return out, err
	}
	out.Sums, err = r.total(parts)
	return out, err
}

// clearBits leaves only the wide values of a witness, since the card has summed the points under the others.
func clearBits(values []curve.Scalar, packing *curve.Packing) {
	arith.Parallel(len(values), 1<<14, func(lo, hi int) {
		for e := lo; e < hi; e++ {
			if _, isWide := packing.Find(e); !isWide {
				values[e] = curve.Scalar{}
			}
		}
	})
}
