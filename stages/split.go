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
	return onDevice(func(ctx context.Context, slot *gpu.Slot, in Uploaded) (*gpu.Split, error) {
		return slot.SplitOf(ctx, witnessOf(slot, in))
	})
}
