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
// [groth16.Assemble] has the other blinding, for a key without B1. The stage blinds the small proofs that are waiting for it together.
func Assemble() stage.Join[HSum, WitnessSums, Result] { return assemble{} }

type assemble struct{}

func (assemble) Batch(item stage.Item) stage.Batch { return batchOfKey(item) }

func (a assemble) Run(ctx context.Context, item stage.Item, h HSum, w WitnessSums) (Result, error) {
	result := a.RunAll(ctx, []stage.Item{item}, []HSum{h}, []WitnessSums{w})[0]
	return result.Value, result.Err
}

func (assemble) RunAll(_ context.Context, items []stage.Item, h []HSum, w []WitnessSums) []stage.Result[Result] {
	var (
		key       *groth16.ProvingKey
		sums      []groth16.Sums
		blindings []groth16.Blinding
		proofs    []*groth16.Proof
	)
	results := make([]stage.Result[Result], len(items))
	for i, item := range items {
		for _, r := range []stage.Resource{stage.VRAM, stage.PinnedMemory, stage.HostMemory} {
			item.Lease(r).Release()
		}
		p, own, err := sumsOf(item, h[i], w[i])
		if err != nil {
			results[i].Err = err
			continue
		}
		key, results[i].Value.Public = p.Key.Groth16(), w[i].Public
		if p.Blinding == nil {
			p.Blinding = new(groth16.NewBlinding(key.Curve))
		}
		sums, blindings, proofs = append(sums, own), append(blindings, *p.Blinding), append(proofs, &results[i].Value.Proof)
	}
	if key != nil {
		for i, proof := range groth16.AssembleAll(key, sums, blindings) {
			*proofs[i] = proof
		}
	}
	return results
}

// sumsOf checks that the branches have given every sum that the item's key has.
func sumsOf(item stage.Item, h HSum, w WitnessSums) (p Partition, _ groth16.Sums, err error) {
	if p, err = stage.InputOf[Partition](item); err != nil {
		return p, groth16.Sums{}, err
	}
	c, all := p.Key.Groth16().Curve, gpu.Sums{gpu.H: h.H}
	for _, q := range inUse(p.Key, gpu.WitnessQueries()) {
		all[q] = w.Sums[q]
	}
	for _, q := range slices.Sorted(maps.Keys(all)) {
		if all[q].Curve() != c || all[q].Group() != q.Group() {
			return p, groth16.Sums{}, fmt.Errorf("no stage gave the sum for %v, in %v of %v", q, q.Group(), c)
		}
	}
	return p, groth16.Sums{A: all[gpu.A], B1: all[gpu.B1], B2: all[gpu.B2], L: all[gpu.L], H: all[gpu.H]}, nil
}
