package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/arena"
	"github.com/provegraph/provegraph/gpu/device/internal/card"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/stage"
)

// A small MSM or transform leaves most of a card idle. Several items of one Resident
// can therefore share their launches: their vectors are copied into a stack in the
// slot's scratch area, one after another, and each kernel works on the whole stack.

// StackSize returns how many vectors [Slot.ComputeAll] and [Slot.MSMAll] take at once,
// on every device that runs the Resident's jobs. It is 1 on the CPU, and if points are
// streamed, a vector is in host memory or a matrix is tiled.
func (r *Resident) StackSize() int {
	size := math.MaxInt
	if !r.stacks() {
		return 1
	}
	for d, l := range r.layouts {
		size = min(size, r.spec.fitting(d.scratch(r.slotSize(d))), card.MaxStacked(r.spec.Curve, l.sets))
	}
	return max(size, 1)
}

func (r *Resident) stacks() bool {
	return r.stats.Streamed == 0 && r.stats.PinnedVectors == 0 && !slices.ContainsFunc(r.spec.Matrices, func(m Matrix) bool { return m.Tiled != nil })
}

// fitting returns how many items' stacks a scratch area has room for.
func (s *Spec) fitting(scratch Buffer) int {
	// This is ample for four stacks, or for one with the sort and buckets of its MSM.
	const bytesForEachScalar, bytesForEachVector = 640, 1 << 20
	return int(scratch.Size * 3 / 4 / (int64(s.longest())*bytesForEachScalar + bytesForEachVector))
}

// Lend returns a slot for another item of the same batch, which has its own workspace
// on this slot's device and no lease of the mutex. Use only one of the two at a time.
func (s *Slot) Lend(item stage.Item) (*Slot, error) {
	w, err := WorkspaceOf(item)
	if err != nil {
		return nil, err
	}
	if w.grant.replica != s.grant.replica {
		return nil, errors.New("the items of a batch must have the same data on the same device")
	}
	return &Slot{w, s.turn}, nil
}

// forStack returns the loaded data, if the card takes a stack of count vectors.
func (s *Slot) forStack(ctx context.Context, count int) (*cardImage, error) {
	im, err := s.onCard(ctx)
	if most := s.grant.resident.StackSize(); err == nil && (count < 1 || count > most) {
		err = fmt.Errorf("a stack takes from 1 to %d vectors, not %d", most, count)
	}
	return im, err
}

// Stacks is [Ops] for [Slot.ComputeAll]. Each Vector that an operation takes must come
// from New or Gather, and stands for as many vectors as there are items.
type Stacks struct {
	Ops
	used int64 // of the scratch area
}

// ComputeAll is [Slot.Compute] for the vectors of count items at once. It overwrites
// the scratch area. On the CPU the error is [ErrNeedsCard].
func (s *Slot) ComputeAll(ctx context.Context, name string, count int, queue func(*Stacks)) error {
	if _, err := s.forStack(ctx, count); err != nil {
		return err
	}
	stacks := &Stacks{Ops: Ops{slot: s, stacked: map[cuda.Ptr]int{}}}
	return stacks.run(ctx, name, count, func() { queue(stacks) })
}

// New returns a stack of vectors of n elements, with undefined contents.
func (s *Stacks) New(n int) Vector {
	scratch := s.slot.Scratch()
	v := Vector{Len: n, Device: scratch.Ptr.Add(s.used)}
	s.used += arena.Align(int64(n) * int64(s.onCard().count) * arith.ScalarSize)
	if n < 1 || s.used > scratch.Size {
		s.refuse(fmt.Errorf("the scratch area has no room for a stack of vectors of %d elements", n))
	}
	s.stacked[v.Device] = n
	return v
}

// Gather returns a stack with a copy of each item's vector. They have one length.
func (s *Stacks) Gather(vectors []Vector) Vector {
	if len(vectors) == 0 {
		s.refuse(errors.New("there are no vectors to gather"))
		return Vector{}
	}
	stack := s.New(vectors[0].Len)
	s.copy(stack, vectors, true)
	return stack
}

// Scatter copies a stack out to a vector for each item.
func (s *Stacks) Scatter(vectors []Vector, stack Vector) { s.copy(stack, vectors, false) }

func (s *Stacks) copy(stack Vector, vectors []Vector, inwards bool) {
	on := s.onCard()
	addresses, err := s.slot.addresses(vectors, stack.Len)
	if err == nil && len(vectors) != on.count {
		err = fmt.Errorf("there are %d vectors for %d items", len(vectors), on.count)
	}
	if !s.refuse(err) && s.take(stack.Len, &stack) {
		on.kernels.Stack(on.stream, stack.Device, stack.Len, addresses, inwards)
	}
}

func (s *Stacks) onCard() cardOperations { return s.do.(cardOperations) }

// addresses returns where vectors of n elements lie, which must be outside the scratch area.
func (s *Slot) addresses(vectors []Vector, n int) (at []cuda.Ptr, _ error) {
	for _, v := range vectors {
		v, err := s.held(v)
		switch {
		case err != nil:
			return nil, err
		case v.Len != n:
			return nil, fmt.Errorf("a stack's vectors have %d elements, and one of them %d", n, v.Len)
		case s.inScratch(v):
			return nil, errors.New("a vector lies in the slot's scratch area, which a stack overwrites")
		}
		at = append(at, v.Device)
	}
	return at, nil
}

func (s *Slot) inScratch(v Vector) bool {
	scratch := s.Scratch()
	return v.Device >= scratch.Ptr && v.Device < scratch.Ptr.Add(scratch.Size)
}

// MSMAll is [Slot.MSM] for the plain scalars of several items, which have one length and
// are below r. It returns the sums of each item, and does not yield the slot meanwhile.
func (s *Slot) MSMAll(ctx context.Context, scalars []Vector, sets ...string) ([][]curve.Point, error) {
	im, err := s.forStack(ctx, len(scalars))
	if err != nil {
		return nil, err
	}
	n := scalars[0].Len
	addresses, errVectors := s.addresses(scalars, n)
	indices, errSets := s.spec().setsFor(Terms{Scalars: scalars[0]}, sets)
	if err := cmp.Or(errVectors, errSets); err != nil {
		return nil, err
	}
	all, err := im.kernels.MSMAll(ctx, cardTurn{s.turn, im.crew}, addresses, n, im.queries(indices)...)
	if err != nil {
		return nil, err
	}
	return splitEvenly(all, len(scalars)), nil
}

func splitEvenly(all []curve.Point, count int) [][]curve.Point {
	parts, each := make([][]curve.Point, count), len(all)/count
	for i := range parts {
		parts[i] = all[i*each:][:each:each]
	}
	return parts
}
