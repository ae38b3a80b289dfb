package stages

import (
	"context"
	"errors"
	"fmt"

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
// A partition that has left out B1 is blinded by [groth16.Randomize].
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
	sums := groth16.Sums{A: w.Sums[gpu.A], B1: w.Sums[gpu.B1], B2: w.Sums[gpu.B2], L: w.Sums[gpu.L], H: h.H}
	_, hasB1 := w.Sums[gpu.B1]
	randomizes := p.Shortcuts.NoB1 && !hasB1
	if randomizes {
		sums.B1 = key.Curve.Infinity(groth16.G1)
	}
	for i, sum := range []groth16.Point{gpu.A: sums.A, gpu.B1: sums.B1, gpu.B2: sums.B2, gpu.L: sums.L, gpu.H: sums.H} {
		if q := gpu.Query(i); sum.Curve() != key.Curve || sum.Group() != q.Group() {
			return Result{}, fmt.Errorf("no stage gave the sum for %v, in %v of %v", q, q.Group(), key.Curve)
		}
	}
	blinding := groth16.NewBlinding(key.Curve)
	if p.Blinding != nil {
		blinding = *p.Blinding
	}
	if !randomizes {
		return Result{Proof: groth16.Assemble(key, sums, blinding), Public: w.Public}, nil
	}
	proof, ok := groth16.Randomize(key, sums, blinding)
	if !ok {
		return Result{}, errors.New("this proof cannot be blinded without the sum for b1, and no stage gave that")
	}
	return Result{Proof: proof, Public: w.Public}, nil
}
