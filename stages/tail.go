package stages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/stage"
)

// TailOptions are the options of the stages tail-msm and tail-msm/cpu.
type TailOptions struct {
	Queries []string `option:"queries" doc:"which of a, b1, b2 and l to finish, if the key has them; add-sums joins the results of two stages"`
}

func allQueries() TailOptions { return TailOptions{Queries: []string{"a", "b1", "b2", "l"}} }

func (o TailOptions) parse() ([]gpu.Query, error) {
	var queries []gpu.Query
	for _, name := range o.Queries {
		i := slices.Index(allQueries().Queries, strings.ToLower(name))
		if i < 0 {
			return nil, fmt.Errorf("queries: %q is not a, b1, b2 or l", name)
		}
		q := gpu.WitnessQueries()[i]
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
	return step[*gpu.Split, remainder, WitnessSums]{placeSplit, func(ctx context.Context, batch []member[remainder, WitnessSums]) error {
		return tails(ctx, batch, queries)
	}}, nil
}

// A remainder is what a split leaves to a tail. A query's whole sum is its entry in summed, plus its MSM over each of the terms.
type remainder struct {
	witness device.Vector
	summed  gpu.Sums // nil if there is nothing to add
	terms   []device.Terms
}

// remainderOf calls sort, which also checks the values' range, unless the split has the witness's terms.
func remainderOf(split *gpu.Split, witness device.Vector, sort func() (ones, rest device.Terms, _ error)) (_ remainder, err error) {
	var ones device.Terms
	rest := split.Rest
	isSorted := rest.Of(witness) && (split.Dense || rest.Count() < witness.Len)
	if !isSorted {
		ones, rest, err = sort()
	}
	switch {
	case witness.Packed() && isSorted:
		return remainder{witness, split.Bits, []device.Terms{rest}}, nil
	case witness.Packed(): // its rest may have ones that split.Ones counts too
		return remainder{witness, nil, []device.Terms{ones, rest}}, err
	case split.Dense:
		return remainder{witness, nil, []device.Terms{{Scalars: witness}}}, err
	case split.Ones == nil:
		return remainder{}, errors.New("the split has no sum under the ones, and is not dense")
	}
	return remainder{witness, split.Ones, []device.Terms{rest}}, err
}

var errNoSplit = errors.New("the split is nil")

func placeSplit(ctx context.Context, slot *gpu.Slot, split *gpu.Split) (r remainder, shares bool, _ error) {
	if split == nil {
		return r, false, errNoSplit
	}
	witness, err := slot.PlaceWitness(ctx, split.Witness)
	if err != nil {
		return r, false, err
	}
	r, err = remainderOf(split, witness, func() (_, _ device.Terms, _ error) { return slot.Split(ctx, layout.Witness, witness) })
	return r, split.Dense && !witness.Packed(), err
}

func tails(ctx context.Context, batch []member[remainder, WitnessSums], queries []gpu.Query) error {
	slot, key := batch[0].slot, batch[0].slot.Key()
	parts := make([][]gpu.Sums, len(batch))
	for part := range batch[0].work.terms {
		all, err := sums(ctx, slot, inUse(key, queries), each(batch, func(m member[remainder, WitnessSums]) device.Terms { return m.work.terms[part] })...)
		if err != nil {
			return err
		}
		for i, own := range all {
			parts[i] = append(parts[i], own)
		}
	}
	for i, m := range batch {
		public, errPublic := m.slot.Slot.Read(ctx, m.work.witness.Slice(1, 1+key.Groth16().Public))
		total, err := m.work.total(parts[i])
		m.Value, m.Err = WitnessSums{total, slices.Clone(public)}, cmp.Or(errPublic, err)
	}
	return nil
}

// total adds the MSMs over each of the terms to what the split has summed.
func (r remainder) total(parts []gpu.Sums) (gpu.Sums, error) {
	total := parts[0]
	if r.summed != nil {
		parts = append(parts, r.summed)
	}
	for _, part := range parts[1:] {
		for q, sum := range total {
			if part[q].Curve() != sum.Curve() || part[q].Group() != sum.Group() {
				return nil, fmt.Errorf("the split has no sum under the ones for %v, in %v of %v", q, sum.Group(), sum.Curve())
			}
			total[q] = sum.Add(part[q])
		}
	}
	return total, nil
}

// addSums returns the join of two tail stages that finish different queries.
func addSums() stage.Join[WitnessSums, WitnessSums, WitnessSums] {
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
