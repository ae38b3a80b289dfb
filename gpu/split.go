package gpu

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/gpu/device"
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

	sorted *sorted // nil if a stage has built the Split
}

// sorted records that a witness's values are in range, and which are neither zero nor one.
type sorted struct {
	key     *Key
	witness Vector
	rest    device.Terms // empty if the witness was only checked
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
	ones, record, err := s.sort(ctx, witness)
	if err != nil {
		return nil, err
	}
	split := &Split{Witness: witness, OneCount: ones.Count(), RestCount: record.rest.Count(), Ones: Sums{}, sorted: record}
	if split.Dense = split.RestCount >= witness.Len-witness.Len/16; !split.Dense {
		split.Ones, err = sumEach(ctx, s.base.MSM, ones, WitnessQueries())
		return split, err
	}
	split.Ones = s.key.noSums()
	return split, nil
}

func (k *Key) noSums() Sums {
	sums := Sums{}
	for _, q := range WitnessQueries() {
		sums[q] = k.key.Curve.Infinity(q.Group())
	}
	return sums
}

// denseSplit checks and counts the values of a witness on the host.
func (k *Key) denseSplit(witness Vector) (*Split, error) {
	split := &Split{Witness: witness, Dense: true, Ones: k.noSums(), sorted: &sorted{key: k, witness: witness}}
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

func (s *Slot) sort(ctx context.Context, witness Vector) (ones device.Terms, _ *sorted, err error) {
	record := &sorted{key: s.key, witness: witness}
	if ones, record.rest, err = s.base.Split(ctx, witnessVector, witness); err != nil {
		return ones, nil, blameInput(err)
	}
	s.sorted.Store(record)
	return ones, record, nil
}

// Tail returns the tails of some of A, B1, B2 and L. If the split was not made from
// its witness in this workspace, the witness is sorted again.
func (s *Slot) Tail(ctx context.Context, split *Split, queries []Query) (Sums, error) {
	if err := checkTail(split, queries); err != nil {
		return nil, err
	}
	witness, err := s.placeWitness(ctx, split.Witness)
	if err != nil {
		return nil, err
	}
	record := split.sorted
	if record != s.sorted.Load() || !record.isOf(witness) {
		if _, record, err = s.sort(ctx, witness); err != nil {
			return nil, err
		}
	}
	terms := record.rest
	if split.Dense {
		terms = device.Terms{Scalars: witness}
	}
	return sumEach(ctx, s.base.MSM, terms, inSortOrder(queries))
}

// TailOnCPU is [Slot.Tail] on the CPU, wherever the split was made. It needs no
// slot, and [Key.TailBytes] of host memory. The witness must be on the host.
func (k *Key) TailOnCPU(ctx context.Context, split *Split, queries []Query) (Sums, error) {
	if err := checkTail(split, queries); err != nil {
		return nil, err
	}
	if err := k.checkWitness(split.Witness); err != nil {
		return nil, err
	}
	terms := device.Terms{Scalars: split.Witness}
	switch {
	case len(split.Witness.Host) < split.Witness.Len:
		return nil, errors.New("the witness is not on the host")
	case split.Dense:
	case split.sorted.isOf(split.Witness):
		terms = split.sorted.rest
	default:
		_, terms = device.SplitOnHost(split.Witness.Host[:split.Witness.Len])
	}
	return sumEach(ctx, k.resident.MSMOnHost, terms, queries)
}

// TailOnCPU is [Key.TailOnCPU] for a split that a [Slot] has made.
func (s *Split) TailOnCPU(ctx context.Context, queries []Query) (Sums, error) {
	if s.sorted == nil {
		return nil, errors.New("a split that a stage has built does not know its key: call Key.TailOnCPU")
	}
	return s.sorted.key.TailOnCPU(ctx, s, queries)
}

func checkTail(split *Split, queries []Query) error {
	if split == nil {
		return errors.New("the split is nil")
	}
	if i := slices.IndexFunc(queries, func(q Query) bool { return q >= H }); i >= 0 {
		return fmt.Errorf("the witness does not multiply %v", queries[i])
	}
	return nil
}
