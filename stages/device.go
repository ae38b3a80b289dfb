package stages

import (
	"context"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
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

// witnessOf returns the input's witness. A plug-in may have uploaded one and left
// it out of its output.
func witnessOf(slot *gpu.Slot, in Uploaded) gpu.Vector {
	if in.Witness.Len == 0 {
		return slot.Uploaded().Witness
	}
	return in.Witness
}

// read returns a vector's scalars. The item needs a workspace only if they are not on the host.
func read(ctx context.Context, item stage.Item, v gpu.Vector) ([]groth16.Scalar, error) {
	if v.Host != nil {
		return v.Host, nil
	}
	workspace, err := gpu.WorkspaceOf(item)
	if err != nil {
		return nil, err
	}
	return workspace.Read(ctx, item, v)
}
