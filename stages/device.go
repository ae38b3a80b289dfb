package stages

import (
	"context"
	"slices"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
)

// onDevice is a stage that runs under the GPU mutex, on one partition or on a batch of small ones.
type onDevice[In, Out any] struct {
	alone    func(ctx context.Context, item stage.Item, slot *gpu.Slot, in In) (Out, error)
	together func(ctx context.Context, items []stage.Item, batch gpu.Batch, in []In) []stage.Result[Out]
}

func (onDevice[In, Out]) Needs() []stage.Need { return []stage.Need{mutex} }

func (onDevice[In, Out]) Batch(item stage.Item) stage.Batch { return batchOf(item) }

func (s onDevice[In, Out]) Run(ctx context.Context, item stage.Item, in In) (out Out, err error) {
	slot, err := gpu.SlotOf(item)
	if err != nil {
		return out, err
	}
	return s.alone(ctx, item, slot, in)
}

func (s onDevice[In, Out]) RunAll(ctx context.Context, items []stage.Item, in []In) []stage.Result[Out] {
	batch, err := gpu.BatchOf(items)
	if err != nil {
		return slices.Repeat([]stage.Result[Out]{{Err: err}}, len(items))
	}
	return s.together(ctx, items, batch, in)
}

// batchOf gathers the partitions of one key.
func batchOf(item stage.Item) stage.Batch {
	if input, ok := item.Input().(gpu.Keyed); ok && input.ProvingKey() != nil {
		return stage.Batch{Key: input.ProvingKey(), Size: input.ProvingKey().BatchSize()}
	}
	return stage.Batch{}
}

// each returns f of every element.
func each[T, U any](all []T, f func(i int, v T) U) []U {
	mapped := make([]U, len(all))
	for i, v := range all {
		mapped[i] = f(i, v)
	}
	return mapped
}

// then applies f to the results that are not errors.
func then[T, U any](results []stage.Result[T], f func(i int, v T) (U, error)) []stage.Result[U] {
	return each(results, func(i int, r stage.Result[T]) (next stage.Result[U]) {
		if next.Err = r.Err; r.Err == nil {
			next.Value, next.Err = f(i, r.Value)
		}
		return next
	})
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
