package gpu

import (
	"context"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
)

// Evaluate multiplies the witness into the key's matrices. It returns the witness
// with a and b, which are in the workspace's own vectors.
func (s *Slot) Evaluate(ctx context.Context, witness Vector) (Vectors, error) {
	var v Vectors
	var err error
	if v.Witness, err = s.placeForMatrices(ctx, witness); err == nil {
		v.A, v.B, _, err = s.vectors()
	}
	if err != nil {
		return v, err
	}
	return v, s.base.Compute(ctx, "evaluate a and b", func(ops *device.Ops) {
		ops.Product(v.A, aVector, v.Witness)
		ops.Product(v.B, bVector, v.Witness)
	})
}

func (s *Slot) placeForMatrices(ctx context.Context, witness Vector) (Vector, error) {
	if !s.key.key.HasMatrices() {
		return Vector{}, &groth16.InputError{Err: errors.New("the key has no matrices, so a and b must be given")}
	}
	return s.placeWitness(ctx, witness)
}

// vectors returns the memory in which the quotient is computed.
func (s *Slot) vectors() (a, b, c Vector, err error) {
	if s.consumed.Load() {
		return a, b, c, errConsumed
	}
	var errs [3]error
	a, errs[0] = s.base.Vector(aVector)
	b, errs[1] = s.base.Vector(bVector)
	if !s.asked.Packed {
		c, errs[2] = s.base.Vector(cVector)
	}
	return a, b, c, errors.Join(errs[:]...)
}

var errConsumed = errors.New("the quotient has already been computed")

// Quotient is [Slot.QuotientOf] for what was uploaded. It evaluates a and b first,
// unless they were uploaded too.
func (s *Slot) Quotient(ctx context.Context) (Vector, error) {
	return s.QuotientFrom(ctx, s.Uploaded())
}

// QuotientFrom is [Slot.QuotientOf] for v.A and v.B, which it evaluates from the witness if both are empty.
func (s *Slot) QuotientFrom(ctx context.Context, v Vectors) (_ Vector, err error) {
	if v.A.Len > 0 || v.B.Len > 0 {
		return s.QuotientOf(ctx, v.A, v.B)
	}
	shortcuts, n := s.shortcuts(), s.key.key.Domain.Size()
	if !shortcuts.Prepared && !shortcuts.Packed {
		if v, err = s.Evaluate(ctx, v.Witness); err != nil {
			return Vector{}, err
		}
		return s.QuotientOf(ctx, v.A, v.B)
	}
	witness, h, err := s.beginFromWitness(ctx, v.Witness)
	if err != nil {
		return Vector{}, err
	}
	q := fromWitness{witness: witness, x: h.Slice(0, n), second: h.Slice(n, h.Len)}
	if q.y, err = s.base.Vector(bVector); err != nil {
		return Vector{}, err
	}
	if err := s.base.Compute(ctx, "transforms", func(ops *device.Ops) { q.compute(ops, s.key.key, shortcuts.Prepared) }); err != nil {
		return Vector{}, err
	}
	return s.endQuotient(h)
}

// beginFromWitness brings the witness to the device, and claims the memory for its quotient.
func (s *Slot) beginFromWitness(ctx context.Context, witness Vector) (placed, h Vector, err error) {
	if placed, err = s.placeForMatrices(ctx, witness); err != nil {
		return placed, h, err
	}
	if s.consumed.Swap(true) {
		return placed, h, errConsumed
	}
	name := aVector
	if s.shortcuts().Prepared {
		name = s.key.options.quotientVector(s.key.key)
	}
	h, err = s.base.Vector(name)
	return placed, h, err
}

// QuotientOf returns the plain scalars for the H points, given the two sides of every
// constraint in Montgomery form. Vectors on the host may stop short of the domain.
//
// It works in the workspace's own a and b, so it can be called once for a partition.
// The result takes the place of a, and the memory of b goes back to the pool.
func (s *Slot) QuotientOf(ctx context.Context, a, b Vector) (Vector, error) {
	q, err := s.beginQuotient(ctx, a, b)
	if err != nil {
		return Vector{}, err
	}
	if err := s.base.Compute(ctx, "transforms", func(ops *device.Ops) { quotient(ops, s.key.key, q) }); err != nil {
		return Vector{}, err
	}
	return s.endQuotient(q.x)
}

// beginQuotient checks a and b, brings them to the device, and claims the workspace's vectors.
func (s *Slot) beginQuotient(ctx context.Context, a, b Vector) (q quotientVectors, err error) {
	if n := s.key.key.Domain.Size(); a.Len != b.Len || a.Len > n {
		return q, &groth16.InputError{Err: fmt.Errorf("a and b have %d and %d rows, and the key's domain has %d", a.Len, b.Len, n)}
	}
	if shortcuts := s.shortcuts(); shortcuts.Prepared || shortcuts.Packed {
		return q, errors.New("with its shortcuts, the partition's quotient must come from its witness")
	}
	if q.x, q.y, q.z, err = s.vectors(); err != nil {
		return q, err
	}
	if overlap(a, q.y) || overlap(b, q.x) {
		return q, errors.New("a is in the workspace's memory for b, or b in that for a")
	}
	if s.consumed.Swap(true) {
		return q, errConsumed
	}
	if q.a, err = s.placeSide(ctx, aVector, a); err == nil {
		q.b, err = s.placeSide(ctx, bVector, b)
	}
	return q, err
}

// endQuotient returns the part of x that the H points take, and frees the other vectors.
func (s *Slot) endQuotient(x Vector) (Vector, error) {
	if x = x.Slice(0, s.quotientLen()); s.asked.Packed {
		return x, s.base.Free(bVector)
	}
	return x, s.base.Free(bVector, cVector)
}

// overlap reports whether two vectors start at the same place.
func overlap(v, w Vector) bool {
	return v.Device != 0 && v.Device == w.Device || len(v.Host) > 0 && len(w.Host) > 0 && &v.Host[0] == &w.Host[0]
}

// placeSide brings a or b to the device, and pads it with zeros.
func (s *Slot) placeSide(ctx context.Context, name string, v Vector) (placed Vector, err error) {
	switch n := s.key.key.Domain.Size(); {
	case v.Len == n:
		placed, err = s.base.Place(ctx, name, v)
	case v.Len < 0 || len(v.Host) < v.Len:
		err = fmt.Errorf("it has %d of the domain's %d rows, and only a vector on the host can be padded", v.Len, n)
	default:
		placed, err = s.base.Upload(ctx, name, s.base.Borrow(v.Host[:v.Len]), device.UploadOptions{})
	}
	if err != nil {
		return Vector{}, fmt.Errorf("%s: %w", name, blameInput(err))
	}
	return placed, nil
}
