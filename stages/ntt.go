package stages

import (
	"context"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/stage"
)

// NTT returns the stage that evaluates a and b, if the key has the matrices,
// and computes the quotient. It returns the buffers of b and c early.
func NTT() stage.Stage[Uploaded, Quotient] {
	return onDevice(func(ctx context.Context, slot *gpu.Slot, _ Uploaded) (Quotient, error) {
		h, err := slot.Quotient(ctx)
		return Quotient{h}, err
	})
}
