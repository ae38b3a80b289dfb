package stages

import (
	"context"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/stage"
)

// onDevice makes a stage that runs under the GPU mutex.
func onDevice[In, Out any](run func(ctx context.Context, slot *gpu.Slot, in In) (Out, error)) stage.Stage[In, Out] {
	return stage.Func(func(ctx context.Context, item stage.Item, in In) (out Out, err error) {
		slot, err := gpu.SlotOf(item)
		if err != nil {
			return out, err
		}
		return run(ctx, slot, in)
	}, mutex)
}
