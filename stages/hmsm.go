package stages

import (
	"context"
	"fmt"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/stage"
)

// HMSM returns the stage that multiplies the quotient into the H points.
//
//	ΣH = Σ hᵢ · Hᵢ
func HMSM() stage.Stage[Quotient, HSum] {
	return step[Quotient, device.Terms, HSum]{placeQuotient, hSums}
}

func hSums(ctx context.Context, batch []member[device.Terms, HSum]) error {
	quotients := each(batch, func(m member[device.Terms, HSum]) device.Terms { return m.work })
	all, err := sums(ctx, batch[0].slot, []gpu.Query{gpu.H}, quotients...)
	for i, own := range all {
		batch[i].Value = HSum{own[gpu.H]}
	}
	return err
}

func placeQuotient(ctx context.Context, slot *gpu.Slot, q Quotient) (terms device.Terms, shares bool, err error) {
	if key := slot.Key().Groth16(); q.H.Len != key.H.Len() {
		return terms, false, fmt.Errorf("the quotient has %d scalars, and the key takes %d, as %v", q.H.Len, key.H.Len(), key.Form)
	}
	if terms.Scalars, err = slot.Place(ctx, layout.A, q.H); err != nil {
		return terms, false, fmt.Errorf("the quotient: %w", err)
	}
	return terms, true, nil
}
