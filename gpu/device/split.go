package device

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/card"
	"github.com/provegraph/provegraph/gpu/device/internal/cpu"
	"github.com/provegraph/provegraph/internal/arith"
)

// Terms are the plain scalars of an MSM. A literal stands for all of its scalars.
// A split returns Terms that stand for only some.
type Terms struct {
	Scalars Vector

	class  class
	count  int
	intact *atomic.Bool // false once another split has taken its room
	onCard card.Terms   // if the split was made on a card
	onHost cpu.Class    // if it was made on the host
}

// class says which scalars take part.
type class int

const (
	everyTerm class = iota
	onesOnly
	restOnly
)

// Count returns how many scalars take part.
func (t Terms) Count() int {
	if t.class == everyTerm {
		return t.Scalars.Len
	}
	return t.count
}

// Of reports whether the terms stand for scalars of v, and can still be used.
func (t Terms) Of(v Vector) bool {
	return t.Scalars.same(v) && (t.intact == nil || t.intact.Load())
}

// ErrRange is wrapped by the error for a scalar of r or more, which the arithmetic would take for another number.
var ErrRange = errors.New("not below the order")

// Split sorts plain scalars into the ones, and the rest that are not zero. An MSM
// over the ones only adds points, and both MSMs skip the zeros. A scalar of r or
// more gives [ErrRange].
//
// The results are kept in the room of the named vector, whose spec must have Split
// set. They last until that room is used for another split. Of a packed vector, all the wide
// elements count as the rest.
func (s *Slot) Split(ctx context.Context, name string, v Vector) (ones, rest Terms, err error) {
	i, err := lookUp("vector", s.spec().Vectors, name)
	if err != nil {
		return ones, rest, err
	}
	if spec := s.spec().Vectors[i]; !spec.Split || v.Len > spec.Len || v.Len < 1 {
		return ones, rest, fmt.Errorf("the vector %q has no room for a split of %d elements", name, v.Len)
	}
	if v, err = s.heldOrPacked(v); err != nil {
		return ones, rest, err
	}
	im, slot, err := s.ready(ctx)
	if err != nil {
		return ones, rest, err
	}
	intact := s.takeSplitRoom(i)
	ones, rest, suspect, err := im.split(ctx, slot, v, s.buffer(s.grant.layout.splitBuffer(i)))
	ones.intact, rest.intact = intact, intact
	if err == nil {
		err = s.checkRange(ctx, name, v, suspect[0], suspect[1])
	}
	return ones, rest, err
}

// takeSplitRoom marks the split that a vector's room holds as overwritten, and returns the next one's mark.
func (w *Workspace) takeSplitRoom(vector int) *atomic.Bool {
	w.grant.mu.Lock()
	defer w.grant.mu.Unlock()
	state := &w.grant.vectors[vector]
	if state.split != nil {
		state.split.Store(false)
	}
	state.split = new(atomic.Bool)
	state.split.Store(true)
	return state.split
}

// checkRange reads a range of v, in pieces in case it must come from the card.
func (s *Slot) checkRange(ctx context.Context, name string, v Vector, from, to int) error {
	const piece = 1 << 22
	c := s.spec().Curve
	r := arith.ID(c).Fr().Modulus()
	for ; from < to; from += piece {
		values, err := s.Read(ctx, v.Slice(from, min(from+piece, to)))
		if err != nil {
			return err
		}
		if err := arith.TryParallel(len(values), 1<<16, func(lo, hi int) error {
			for i := lo; i < hi; i++ {
				if value := &values[i]; value[3] >= r[3] && !value.Less(r) {
					return fmt.Errorf("value %d of the %s is %w of %v", from+i, name, ErrRange, c)
				}
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// SplitOnHost is [Slot.Split] for [Resident.MSMOnHost]. It does not check the range.
func SplitOnHost(values []curve.Scalar) (ones, rest Terms) {
	ones, rest = Terms{Scalars: VectorOf(values), class: onesOnly}, Terms{Scalars: VectorOf(values), class: restOnly}
	ones.onHost, rest.onHost = cpu.Split(values)
	ones.count, rest.count = ones.onHost.Count(), rest.onHost.Count()
	return ones, rest
}
