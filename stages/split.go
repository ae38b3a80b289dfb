package stages

import (
	"context"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/stage"
)

// SplitMSM returns the stage that sorts the witness into zeros, ones and the
// rest, and sums the points under the ones.
func SplitMSM() stage.Stage[Uploaded, *gpu.Split] {
	return onDevice(func(ctx context.Context, slot *gpu.Slot, _ Uploaded) (*gpu.Split, error) { return slot.Split(ctx) })
}
