package stages

import (
	"context"
	"fmt"
	"maps"

	"github.com/sourcegraph/conc/iter"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/stage"
)

// SplitMSM returns the stage that sorts the witness into zeros, ones and the
// rest, and sums the points under the ones. For each query Q that the key has:
//
//	Ones[Q] = Σ Qᵢ    over the variables with wᵢ = 1
//
// A value of r or more gives a [*groth16.InputError].
func SplitMSM() stage.Stage[Uploaded, *gpu.Split] {
	return step[Uploaded, device.Vector, *gpu.Split]{placeWitness, splits}
}

func placeWitness(ctx context.Context, slot *gpu.Slot, in Uploaded) (_ device.Vector, shares bool, _ error) {
	witness, err := slot.PlaceWitness(ctx, in.completed(slot).Witness)
	return witness, witness.Host != nil, err
}

// splits sorts only a lone witness. For a batch of small ones that would take more launches
// than it saves, so they are checked on the host, and their splits are dense.
func splits(ctx context.Context, batch []member[device.Vector, *gpu.Split]) error {
	iter.ForEach(batch, func(m *member[device.Vector, *gpu.Split]) {
		m.Value = &gpu.Split{Witness: m.work, Ones: gpu.Sums{}, Dense: true}
		for _, q := range gpu.WitnessQueries() {
			m.Value.Ones[q] = m.slot.Key().Groth16().Curve.Infinity(q.Group())
		}
		if len(batch) > 1 {
			m.Err = checkOnHost(m.slot.Key(), m.Value)
		}
	})
	if len(batch) > 1 {
		return nil
	}
	return sortAndSum(ctx, batch[0].item, batch[0].slot, batch[0].Value)
}

func checkOnHost(key *gpu.Key, split *gpu.Split) error {
	c, values := key.Groth16().Curve, split.Witness.Host
	r := arith.ID(c).Fr().Modulus()
	for i := range values {
		if v := &values[i]; v[3] >= r[3] && !v.Less(r) {
			return fmt.Errorf("value %d of the witness is %w of %v", i, device.ErrRange, c)
		}
	}
	split.Rest = device.Terms{Scalars: split.Witness}
	return nil
}

func sortAndSum(ctx context.Context, item stage.Item, slot *gpu.Slot, split *gpu.Split) error {
	witness := split.Witness
	ones, rest, err := slot.Split(ctx, layout.Witness, witness)
	if err != nil {
		return err
	}
	split.Rest = rest
	if witness.Packed() {
		if split.Bits, err = waiting.sum(ctx, item, slot); split.Bits != nil || err != nil {
			return err
		}
	} else if rest.Count() >= witness.Len-witness.Len/16 { // splitting would save too little
		return nil
	}
	own, err := sums(ctx, slot, inUse(slot.Key(), gpu.WitnessQueries()), ones)
	switch {
	case err != nil:
	case witness.Packed():
		split.Bits = own[0]
	default:
		split.Dense = false
		maps.Copy(split.Ones, own[0])
	}
	return err
}
