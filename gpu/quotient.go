package gpu

import (
	"context"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
)

// Evaluate multiplies the witness into the key's matrices. It returns the witness
// with a and b, which are in the workspace's own vectors.
func (s *Slot) Evaluate(ctx context.Context, witness Vector) (Vectors, error) {
	v, err := s.beginEvaluation(ctx, witness)
	if err != nil {
		return v, err
	}
	return v, s.base.Compute(ctx, "evaluate a and b", func(ops *device.Ops) { evaluateSides(ops, v) })
}

// beginEvaluation returns the witness on the device, and the memory for a and b.
func (s *Slot) beginEvaluation(ctx context.Context, witness Vector) (v Vectors, err error) {
	if !s.key.key.HasMatrices() {
		return v, &groth16.InputError{Err: errors.New("the key has no matrices, so a and b must be given")}
	}
	if v.Witness, err = s.placeWitness(ctx, witness); err == nil {
		v.A, v.B, _, err = s.vectors()
	}
	return v, err
}

func evaluateSides(ops *device.Ops, v Vectors) {
	ops.Product(v.A, aVector, v.Witness)
	ops.Product(v.B, bVector, v.Witness)
}

// vectors returns the memory in which the quotient is computed.
func (s *Slot) vectors() (a, b, c Vector, err error) {
	if s.consumed.Load() {
		return a, b, c, errConsumed
	}
	var errs [3]error
	a, errs[0] = s.base.Vector(aVector)
	b, errs[1] = s.base.Vector(bVector)
	c, errs[2] = s.base.Vector(cVector)
	return a, b, c, errors.Join(errs[:]...)
}

var errConsumed = errors.New("the quotient has already been computed")

// Quotient is [Slot.QuotientOf] for what was uploaded. It evaluates a and b first,
// unless they were uploaded too.
func (s *Slot) Quotient(ctx context.Context) (_ Vector, err error) {
	v := s.Uploaded()
	if v.A.Len == 0 {
		if v, err = s.Evaluate(ctx, v.Witness); err != nil {
			return Vector{}, err
		}
	}
	return s.QuotientOf(ctx, v.A, v.B)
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

// quotientVectors are the two sides, and the memory to work in. x may be a, and y may be b.
type quotientVectors struct{ a, b, x, y, z Vector }

// beginQuotient checks a and b, brings them to the device, and claims the workspace's vectors.
func (s *Slot) beginQuotient(ctx context.Context, a, b Vector) (q quotientVectors, err error) {
	if n := s.key.key.Domain.Size(); a.Len != b.Len || a.Len > n {
		return q, &groth16.InputError{Err: fmt.Errorf("a and b have %d and %d rows, and the key's domain has %d", a.Len, b.Len, n)}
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
	return x.Slice(0, s.key.key.H.Len()), s.base.Free(bVector, cVector)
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

// quotient leaves the scalars for the H points in x, after six transforms.
//
// Let A, B and C be the polynomials with the values a, b and a∘b on the domain. Then
// AB - C = h (Xⁿ - 1), and on the coset Xⁿ - 1 is the constant gⁿ - 1, where g is the shift.
func quotient(ops *device.Ops, key *groth16.ProvingKey, q quotientVectors) {
	a, b, x, y, z := q.a, q.b, q.x, q.y, q.z
	domain, fr, one := key.Domain, arith.ID(key.Curve).Fr(), groth16.Scalar{1}
	onCoset := func(dst, values, times Vector) {
		ops.InverseNTT(domain, dst, values, device.Inverse{Scale: device.ToCoset, Times: times})
		ops.NTT(domain, dst)
	}

	if key.Form == groth16.CosetValues {
		// circom's H points take the values of AB - C on the coset.
		onCoset(z, a, b)
		onCoset(x, a, Vector{})
		onCoset(y, b, Vector{})
		ops.Combine(x, device.ToPlain, device.Term{Factor: one, X: x, Y: y}, device.Term{Factor: fr.Sub(groth16.Scalar{}, one), X: z})
		return
	}

	// z = n C
	ops.InverseNTT(domain, z, a, device.Inverse{Scale: device.Unscaled, Times: b})
	// x = AB mod (Xⁿ - gⁿ) = C + h (gⁿ - 1)
	onCoset(x, a, Vector{})
	onCoset(y, b, Vector{})
	ops.InverseNTT(domain, x, x, device.Inverse{Scale: device.FromCoset, Times: y})
	// h = k x - (k / n) z, with k = 1 / (gⁿ - 1)
	n := uint64(domain.Size())
	k := fr.FromMontgomery(fr.Inverse(fr.Sub(fr.Exp(fr.ToMontgomery(domain.Shift), n), fr.One())))
	kOverN := fr.Mul(k, fr.Inverse(fr.ToMontgomery(groth16.Scalar{n})))
	ops.Combine(x, device.ToPlain, device.Term{Factor: k, X: x}, device.Term{Factor: fr.Sub(groth16.Scalar{}, kOverN), X: z})
	if key.Form == groth16.Coefficients {
		ops.Reverse(x)
	}
}
