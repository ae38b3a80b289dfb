package stages

import (
	"context"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
)

// HMSM returns the stage that multiplies the quotient into the H points.
//
//	ΣH = Σ hᵢ · Hᵢ
func HMSM() stage.Stage[Quotient, HSum] {
	return onDevice[Quotient, HSum]{
		func(ctx context.Context, _ stage.Item, slot *gpu.Slot, q Quotient) (HSum, error) {
			sum, err := slot.HMSM(ctx, q.H)
			return HSum{sum}, err
		},
		func(ctx context.Context, _ []stage.Item, batch gpu.Batch, in []Quotient) []stage.Result[HSum] {
			sums := batch.HMSMs(ctx, each(in, func(_ int, q Quotient) gpu.Vector { return q.H }))
			return then(sums, func(_ int, sum groth16.Point) (HSum, error) { return HSum{sum}, nil })
		},
	}
}
