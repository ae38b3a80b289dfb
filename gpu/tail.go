package gpu

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
)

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
		if record, err = s.sort(ctx, witness); err != nil {
			return nil, err
		}
	}
	return record.tails(ctx, s.base.MSM, split, queries)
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
	if len(split.Witness.Host) < split.Witness.Len {
		return nil, errors.New("the witness is not on the host")
	}
	record := sorted{key: k, witness: split.Witness}
	if split.sorted.isOf(split.Witness) {
		record = *split.sorted
	} else if !split.Dense {
		record.ones, record.rest = device.SplitOnHost(split.Witness.Host[:split.Witness.Len])
	}
	if split.sorted != nil {
		record.shortcuts = split.sorted.shortcuts
	}
	return record.tails(ctx, k.resident.MSMOnHost, split, queries)
}

func (s *sorted) tails(ctx context.Context, run msm, split *Split, queries []Query) (Sums, error) {
	parts := []device.Terms{s.rest, s.ones}
	if split.Dense {
		parts = []device.Terms{{Scalars: s.witness}}
	}
	tails, err := s.shortcuts.sumEach(ctx, run, parts[0], s.shortcuts.needed(queries))
	if err != nil || !s.lacksB1(split, tails) {
		return tails, err
	}
	// The split has left out the ones of B1, so they go into its tail.
	tails[B1] = s.key.key.Curve.Infinity(groth16.G1)
	for _, terms := range parts {
		sums, err := s.shortcuts.sumEach(ctx, run, terms, []Query{B1})
		if err != nil {
			return nil, err
		}
		tails[B1] = tails[B1].Add(sums[B1])
	}
	return tails, nil
}

// lacksB1 reports whether B1 has been left out, although the proof's A is infinity before it is blinded.
func (s *sorted) lacksB1(split *Split, tails Sums) bool {
	tail, finished := tails[A]
	return s.shortcuts.NoB1 && finished && s.key.key.Alpha1.Add(split.Ones[A]) == tail.Neg()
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
