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
//
//	ΣQ = Ones[Q] + Σ wᵢ · Qᵢ    over the variables with wᵢ > 1, or over all if the split is dense
func TailMSM(options TailOptions) (stage.Stage[*gpu.Split, WitnessSums], error) {
	queries, err := options.parse()
	if err != nil {
		return nil, err
	}
	return onDevice[*gpu.Split, WitnessSums]{
		func(ctx context.Context, item stage.Item, slot *gpu.Slot, split *gpu.Split) (WitnessSums, error) {
			tails, err := slot.Tail(ctx, split, queries)
			if err != nil {
				return WitnessSums{}, err
			}
			return finish(ctx, item, slot.Key(), split, tails)
		},
		func(ctx context.Context, items []stage.Item, batch gpu.Batch, splits []*gpu.Split) []stage.Result[WitnessSums] {
			return then(batch.Tails(ctx, splits, queries), func(i int, tails gpu.Sums) (WitnessSums, error) {
				return finish(ctx, items[i], batch[i].Key(), splits[i], tails)
			})
		},
	}, nil
}

// TailMSMOnCPU is [TailMSM] on the CPU, beside the card and without its mutex. A
// witness that is only on the card is copied to the host first.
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
		if split != nil && split.Witness.Host == nil {
			split = new(*split) // other branches read the original
			if split.Witness.Host, err = read(ctx, item, split.Witness); err != nil {
				return WitnessSums{}, err
			}
			defer clear(split.Witness.Host)
		}
		tails, err := p.Key.TailOnCPU(ctx, split, queries)
		if err != nil {
			return WitnessSums{}, err
		}
		return finish(ctx, item, p.Key, split, tails)
	}, need(stage.HostMemory, func(p Partition) int64 { return p.Key.TailBytes() })), nil
}

// finish adds the sums under the ones to the tails, and picks out the public values.
func finish(ctx context.Context, item stage.Item, key *gpu.Key, split *gpu.Split, tails gpu.Sums) (WitnessSums, error) {
	for q, tail := range tails {
		switch ones, given := split.Ones[q]; {
		case split.Dense && !given:
		case ones.Curve() != tail.Curve() || ones.Group() != tail.Group():
			return WitnessSums{}, fmt.Errorf("the split has no sum under the ones for %v, in %v of %v", q, tail.Group(), tail.Curve())
		default:
			tails[q] = tail.Add(ones)
		}
	}
	if split.Public != nil {
		return WitnessSums{tails, split.Public}, nil
	}
	public, err := read(ctx, item, split.Witness.Slice(1, 1+key.Groth16().Public))
	return WitnessSums{tails, slices.Clone(public)}, err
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
