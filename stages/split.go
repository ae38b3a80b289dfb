package stages

import (
	"context"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/stage"
)

// SplitMSM returns the stage that sorts the witness into zeros, ones and the
// rest, and sums the points under the ones. For each query Q of A, B1, B2 and L:
//
//	Ones[Q] = Σ Qᵢ    over the variables with wᵢ = 1
func SplitMSM() stage.Stage[Uploaded, *gpu.Split] {
	return onDevice[Uploaded, *gpu.Split]{
		func(ctx context.Context, _ stage.Item, slot *gpu.Slot, in Uploaded) (*gpu.Split, error) {
			return slot.SplitOf(ctx, witnessOf(slot, in))
		},
		func(ctx context.Context, _ []stage.Item, batch gpu.Batch, in []Uploaded) []stage.Result[*gpu.Split] {
			return batch.Splits(ctx, each(in, func(i int, u Uploaded) gpu.Vector { return witnessOf(batch[i], u) }))
		},
	}
}
