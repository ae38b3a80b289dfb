package gpu

import (
	"context"
	"maps"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
)

// Split is a witness sorted into zeros, ones and the rest. A query's whole sum
// is its entry in Ones plus its tail: the MSM over the rest.
//
// A stage may build one from its exported fields. The simplest is
// Split{Witness: w, Dense: true}, which leaves all the work to the tail.
type Split struct {
	Witness Vector
	// OneCount and RestCount are how many values are one, and neither 0 nor 1.
	OneCount, RestCount int
	// Dense says that splitting would save too little. Ones then holds
	// infinities or is nil, and a tail is the MSM over every variable.
	Dense bool
	// Ones holds, for A, B1, B2 and L, the sum of the points under the ones.
	Ones Sums
	// Public has the witness's public values if that is packed. Otherwise it is nil.
	Public []groth16.Scalar

	sorted *sorted // nil if a stage has built the Split
}

// sorted records that a witness's values are in range, and which are neither zero nor one.
type sorted struct {
	key        *Key
	witness    Vector
	shortcuts  Shortcuts
	ones, rest device.Terms // empty if the witness was only checked
}

// hasChecked reports whether the record was made from that witness.
func (s *sorted) hasChecked(witness Vector) bool {
	if s == nil {
		return false
	}
	own := s.witness
	return own.Device == witness.Device && len(own.Host) == len(witness.Host) && (own.Host == nil || &own.Host[0] == &witness.Host[0])
}

// isOf reports whether the record has that witness's terms.
func (s *sorted) isOf(witness Vector) bool { return s.hasChecked(witness) && s.rest.Scalars.Len > 0 }

// Split is [Slot.SplitOf] for the witness that was uploaded.
func (s *Slot) Split(ctx context.Context) (*Split, error) {
	return s.SplitOf(ctx, s.Uploaded().Witness)
}

// SplitOf sorts a witness, and sums the points under its ones. A value of r or more
// gives a [*groth16.InputError].
func (s *Slot) SplitOf(ctx context.Context, witness Vector) (*Split, error) {
	witness, err := s.placeWitness(ctx, witness)
	if err != nil {
		return nil, err
	}
	record, err := s.sort(ctx, witness)
	if err != nil {
		return nil, err
	}
	split := &Split{Witness: witness, OneCount: record.ones.Count(), RestCount: record.rest.Count(), Ones: s.key.noSums(), sorted: record}
	if packed := s.packed.Load(); packed != nil {
		split.Public = packed.public
	} else if split.Dense = split.RestCount >= witness.Len-witness.Len/16; split.Dense {
		return split, nil
	}
	queries := record.shortcuts.needed(WitnessQueries())
	sums, err := s.sumOnesTogether(ctx, queries)
	if sums == nil && err == nil {
		sums, err = record.shortcuts.sumEach(ctx, s.base.MSM, record.ones, queries)
	}
	maps.Copy(split.Ones, sums)
	return split, err
}

func (k *Key) noSums() Sums {
	sums := Sums{}
	for _, q := range WitnessQueries() {
		sums[q] = k.key.Curve.Infinity(q.Group())
	}
	return sums
}

// denseSplit checks and counts the values of a witness on the host.
func (w *Workspace) denseSplit(witness Vector) (*Split, error) {
	k := w.key
	split := &Split{Witness: witness, Dense: true, Ones: k.noSums(), sorted: &sorted{key: k, witness: witness, shortcuts: w.shortcuts()}}
	r := arith.ID(k.key.Curve).Fr().Modulus()
	for i := range witness.Host {
		switch v := &witness.Host[i]; {
		case v[3] >= r[3] && !v.Less(r):
			return nil, blameInput(&device.RangeError{Index: i, Curve: k.key.Curve})
		case v[0]>>1|v[1]|v[2]|v[3] != 0:
			split.RestCount++
		default:
			split.OneCount += int(v[0])
		}
	}
	return split, nil
}

func (s *Slot) sort(ctx context.Context, witness Vector) (_ *sorted, err error) {
	record := &sorted{key: s.key, witness: witness, shortcuts: s.shortcuts()}
	if record.ones, record.rest, err = s.base.Split(ctx, witnessVector, witness); err != nil {
		return nil, blameInput(err)
	}
	s.sorted.Store(record)
	return record, nil
}
