package gpu

import (
	"context"
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gpu/card"
	"github.com/provegraph/provegraph/internal/gpu/cpu"
)

// Split is a witness sorted into zeros, ones and the rest. A query's whole sum
// is its entry in Ones plus its tail: the MSM over the rest.
type Split struct {
	Witness Vector
	// OneCount and RestCount are how many values are one, and neither 0 nor 1.
	OneCount, RestCount int
	// Dense says that splitting would save too little. Ones then holds
	// infinities, and a tail is the MSM over every variable.
	Dense bool
	// Ones holds, for A, B1, B2 and L, the sum of the points under the ones.
	Ones Sums

	key    *Key
	onCard card.Terms
	onCPU  cpu.Class
}

// Split sorts the uploaded witness, and sums the points under its ones. A value
// of r or more gives a [*groth16.InputError].
func (s *Slot) Split(ctx context.Context) (*Split, error) {
	split := &Split{Witness: s.witness, key: s.key}
	var sumOnes func() (Sums, error)
	if lane := s.turn.Lane(); lane != nil {
		whole := card.Terms{Scalars: s.witness.Device, Variables: s.witness.Len}
		ones, rest, err := lane.Split(ctx, s.resident.image.transforms.Kernels, whole, s.buffer(splitBuffer).Ptr)
		if err != nil {
			return nil, err
		}
		for _, chunk := range rest.Suspect {
			if err := split.checkRange(chunk*card.Chunk, min((chunk+1)*card.Chunk, s.witness.Len)); err != nil {
				return nil, err
			}
		}
		split.onCard = rest
		if split.count(ones.Count(), rest.Count()) {
			split.onCard = whole
		}
		sumOnes = func() (Sums, error) { return s.onCard(ctx, ones, WitnessQueries()) }
	} else {
		if err := arith.TryParallel(s.witness.Len, 1<<16, split.checkRange); err != nil {
			return nil, err
		}
		ones, rest := cpu.Split(s.witness.Host)
		split.onCPU = rest
		split.count(ones.Count(), rest.Count())
		sumOnes = func() (Sums, error) {
			return s.key.eachOnCPU(WitnessQueries(), func(q cpu.Query) (groth16.Point, error) { return q.Sum(ctx, ones) })
		}
	}

	if split.Dense {
		split.Ones = Sums{}
		for _, q := range WitnessQueries() {
			split.Ones[q] = s.key.key.Curve.Infinity(q.Group())
		}
		return split, nil
	}
	var err error
	split.Ones, err = sumOnes()
	return split, err
}

// checkRange refuses a value of r or more, which the arithmetic would take for
// another number.
func (s *Split) checkRange(from, to int) error {
	c := s.key.key.Curve
	r := arith.ID(c).Fr().Modulus()
	for i := from; i < to; i++ {
		if value := &s.Witness.Host[i]; value[3] >= r[3] && !value.Less(r) {
			return &groth16.InputError{Err: fmt.Errorf("value %d of the witness is not below the order of %v", i, c)}
		}
	}
	return nil
}

// count notes the counts, and reports whether they make the witness dense.
func (s *Split) count(ones, rest int) bool {
	s.OneCount, s.RestCount, s.Dense = ones, rest, rest >= s.Witness.Len-s.Witness.Len/16
	return s.Dense
}

// Tail returns the tails of some of A, B1, B2 and L.
func (s *Slot) Tail(ctx context.Context, split *Split, queries []Query) (Sums, error) {
	if s.device.card == nil {
		return split.TailOnCPU(ctx, queries)
	}
	if err := checkTail(queries); err != nil {
		return nil, err
	}
	// Queries that can share a sort must be neighbours.
	order := []Query{A, L, B1, B2}
	return s.onCard(ctx, split.onCard, slices.DeleteFunc(order, func(q Query) bool { return !slices.Contains(queries, q) }))
}

// TailOnCPU is [Slot.Tail] on the CPU, wherever the split was made. It needs no
// slot, and [Key.TailBytes] of host memory.
func (s *Split) TailOnCPU(ctx context.Context, queries []Query) (Sums, error) {
	if err := checkTail(queries); err != nil {
		return nil, err
	}
	rest := s.onCPU
	if s.Dense {
		rest = nil
	} else if rest == nil {
		_, rest = cpu.Split(s.Witness.Host)
	}
	return s.key.eachOnCPU(queries, func(q cpu.Query) (groth16.Point, error) { return q.MSM(ctx, rest, s.Witness.Host) })
}

func checkTail(queries []Query) error {
	if i := slices.IndexFunc(queries, func(q Query) bool { return q >= H }); i >= 0 {
		return fmt.Errorf("the witness does not multiply %v", queries[i])
	}
	return nil
}

func (k *Key) eachOnCPU(queries []Query, sum func(cpu.Query) (groth16.Point, error)) (Sums, error) {
	sums := Sums{}
	for _, q := range queries {
		query, err := k.onCPU(q)
		if err == nil {
			sums[q], err = sum(query)
		}
		if err != nil {
			return nil, err
		}
	}
	return sums, nil
}
