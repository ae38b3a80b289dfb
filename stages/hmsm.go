package stages

import (
	"context"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/stage"
)

// HMSM returns the stage that multiplies the quotient into the H points.
//
//	ΣH = Σ hᵢ · Hᵢ
func HMSM() stage.Stage[Quotient, HSum] {
	return onDevice(func(ctx context.Context, slot *gpu.Slot, q Quotient) (HSum, error) {
		sum, err := slot.HMSM(ctx, q.H)
		return HSum{sum}, err
	})
}
