package stages

import (
	"context"
	"slices"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/internal/blame"
	"github.com/provegraph/provegraph/stage"
)

// A step is a stage that computes under the GPU mutex, on a batch of partitions. A lone partition is a batch of one.
type step[In, Work, Out any] struct {
	// place checks one input and brings it to the device. It reports whether the partition can share its launches.
	place func(context.Context, *gpu.Slot, In) (_ Work, shares bool, _ error)
	// compute sets each member's result. Its own error fails them all.
	compute func(context.Context, []member[Work, Out]) error
}

// A member is one partition of a batch. The first member's slot computes for all of them.
type member[Work, Out any] struct {
	item stage.Item
	slot *gpu.Slot
	work Work
	*stage.Result[Out]
}

func (step[In, Work, Out]) Needs() []stage.Need { return []stage.Need{mutex} }

func (step[In, Work, Out]) Batch(item stage.Item) stage.Batch { return batchOfKey(item) }

func batchOfKey(item stage.Item) stage.Batch {
	if p, err := stage.InputOf[Partition](item); err == nil && p.Key != nil {
		return stage.Batch{Key: p.Key, Size: p.Key.Plan().BatchSize}
	}
	return stage.Batch{}
}

func (s step[In, Work, Out]) Run(ctx context.Context, item stage.Item, in In) (Out, error) {
	result := s.RunAll(ctx, []stage.Item{item}, []In{in})[0]
	return result.Value, result.Err
}

func (s step[In, Work, Out]) RunAll(ctx context.Context, items []stage.Item, in []In) []stage.Result[Out] {
	slots, err := gpu.SlotsOf(items)
	results := slices.Repeat([]stage.Result[Out]{{Err: err}}, len(items))
	compute := func(batch ...member[Work, Out]) {
		if err := s.compute(ctx, batch); err != nil {
			for _, m := range batch {
				m.Err = err
			}
		}
	}
	var together []member[Work, Out]
	for i, slot := range slots {
		work, shares, err := s.place(ctx, slot, in[i])
		switch m := (member[Work, Out]{items[i], slot, work, &results[i]}); {
		case err != nil:
			m.Err = err
		case shares:
			together = append(together, m)
		default:
			compute(m)
		}
	}
	if together != nil {
		compute(together...)
	}
	for i := range results {
		results[i].Err = blame.Input(results[i].Err)
	}
	return results
}

// inTurn is a stage whose work on a small partition is shorter than the wait for a core. One worker
// takes all those that are waiting, one after another, and hands them on together.
type inTurn[In, Out any] struct {
	run   func(context.Context, stage.Item, In) (Out, error)
	needs []stage.Need
}

func (s inTurn[In, Out]) Needs() []stage.Need             { return s.needs }
func (inTurn[In, Out]) Batch(item stage.Item) stage.Batch { return batchOfKey(item) }

func (s inTurn[In, Out]) Run(ctx context.Context, item stage.Item, in In) (Out, error) {
	return s.run(ctx, item, in)
}

func (s inTurn[In, Out]) RunAll(ctx context.Context, items []stage.Item, in []In) []stage.Result[Out] {
	results := make([]stage.Result[Out], len(items))
	for i, item := range items {
		results[i].Value, results[i].Err = s.run(ctx, item, in[i])
	}
	return results
}

// each returns f of every element.
func each[T, U any](all []T, f func(T) U) []U {
	mapped := make([]U, len(all))
	for i, v := range all {
		mapped[i] = f(v)
	}
	return mapped
}
