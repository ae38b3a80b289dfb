package stages

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/stage"
)

// TailOptions are the options of [TailMSM] and [TailMSMOnCPU].
type TailOptions struct {
	Queries []string `option:"queries" doc:"which of a, b1, b2 and l to finish; add-sums joins the results of two stages"`
}

func allQueries() TailOptions { return TailOptions{Queries: []string{"a", "b1", "b2", "l"}} }

func (o TailOptions) parse() ([]gpu.Query, error) {
	var queries []gpu.Query
	for _, name := range o.Queries {
		q, err := gpu.ParseQuery(name)
		if err != nil || q == gpu.H {
			return nil, fmt.Errorf("queries: %q is not a, b1, b2 or l", name)
		}
		if slices.Contains(queries, q) {
			return nil, fmt.Errorf("queries: %q is there twice", name)
		}
		queries = append(queries, q)
	}
	if len(queries) == 0 {
		return nil, errors.New("queries: the list is empty")
	}
	return queries, nil
}

// TailMSM returns the stage that runs Pippenger's method over the values that
// are neither zero nor one, and so finishes the sums of its queries.
func TailMSM(options TailOptions) (stage.Stage[*gpu.Split, WitnessSums], error) {
	queries, err := options.parse()
	if err != nil {
		return nil, err
	}
	return onDevice(func(ctx context.Context, slot *gpu.Slot, split *gpu.Split) (WitnessSums, error) {
		tails, err := slot.Tail(ctx, split, queries)
		return finish(slot.Key(), split, tails), err
	}), nil
}

// TailMSMOnCPU is [TailMSM] on the CPU, beside the card and without its mutex.
func TailMSMOnCPU(options TailOptions) (stage.Stage[*gpu.Split, WitnessSums], error) {
	queries, err := options.parse()
	if err != nil {
		return nil, err
	}
	return stage.Func(func(ctx context.Context, item stage.Item, split *gpu.Split) (WitnessSums, error) {
		p, err := stage.InputOf[Partition](item)
		if err != nil {
			return WitnessSums{}, err
		}
		tails, err := split.TailOnCPU(ctx, queries)
		return finish(p.Key, split, tails), err
	}, need(stage.HostMemory, func(p Partition) int64 { return p.Key.TailBytes() })), nil
}

func finish(key *gpu.Key, split *gpu.Split, tails gpu.Sums) WitnessSums {
	for q, tail := range tails {
		tails[q] = tail.Add(split.Ones[q])
	}
	return WitnessSums{tails, slices.Clone(split.Witness.Host[1 : 1+key.Groth16().Public])}
}

// AddSums returns the join of two tail stages that finish different queries.
func AddSums() stage.Join[WitnessSums, WitnessSums, WitnessSums] {
	return stage.JoinFunc(func(_ context.Context, _ stage.Item, x, y WitnessSums) (WitnessSums, error) {
		sums := gpu.Sums{}
		maps.Copy(sums, x.Sums)
		for q, sum := range y.Sums {
			if _, twice := sums[q]; twice {
				return WitnessSums{}, fmt.Errorf("both inputs have a sum for %v", q)
			}
			sums[q] = sum
		}
		return WitnessSums{sums, x.Public}, nil
	})
}
