package stages

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
)

// Assemble returns the join that blinds the sums with r and s and forms the
// proof. Both branches have ended, so it first returns all of the item's memory.
//
//	A = α + ΣA + r δ
//	B = β + ΣB + s δ                in G2, and from ΣB1 in G1
//	C = ΣL + ΣH + s A + r B - r s δ
//
// [groth16.Assemble] has the other blinding, for a key without B1.
func Assemble() stage.Join[HSum, WitnessSums, Result] { return stage.JoinFunc(assemble) }

func assemble(_ context.Context, item stage.Item, h HSum, w WitnessSums) (Result, error) {
	for _, r := range []stage.Resource{stage.VRAM, stage.PinnedMemory, stage.HostMemory} {
		item.Lease(r).Release()
	}
	p, err := stage.InputOf[Partition](item)
	if err != nil {
		return Result{}, err
	}
	key := p.Key.Groth16()
	all := gpu.Sums{gpu.H: h.H}
	for _, q := range inUse(p.Key, gpu.WitnessQueries()) {
		all[q] = w.Sums[q]
	}
	for _, q := range slices.Sorted(maps.Keys(all)) {
		if all[q].Curve() != key.Curve || all[q].Group() != q.Group() {
			return Result{}, fmt.Errorf("no stage gave the sum for %v, in %v of %v", q, q.Group(), key.Curve)
		}
	}
	blinding := p.Blinding
	if blinding == nil {
		blinding = new(groth16.NewBlinding(key.Curve))
	}
	proof := groth16.Assemble(key, groth16.Sums{A: all[gpu.A], B1: all[gpu.B1], B2: all[gpu.B2], L: all[gpu.L], H: all[gpu.H]}, *blinding)
	return Result{Proof: proof, Public: w.Public}, nil
}
