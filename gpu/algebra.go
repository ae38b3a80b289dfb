package gpu

import (
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
)

// quotientVectors are the two sides, and the memory to work in. x may be a, and y may be b.
type quotientVectors struct {
	a, b, x, y, z Vector
	// witness, unless it is empty, takes the place of z. a∘b is then evaluated anew, in y.
	witness Vector
}

// quotient leaves the scalars for the H points in x, after six transforms.
//
// Let A, B and C be the polynomials with the values a, b and a∘b on the domain. Then
// AB - C = h (Xⁿ - 1), and on the coset Xⁿ - 1 is the constant gⁿ - 1, where g is the shift.
func quotient(ops *device.Ops, key *groth16.ProvingKey, q quotientVectors) {
	x, y := q.x, q.y
	domain, fr, one := key.Domain, arith.ID(key.Curve).Fr(), groth16.Scalar{1}
	onCoset := func(dst, values, times Vector) {
		ops.InverseNTT(domain, dst, values, device.Inverse{Scale: device.ToCoset, Times: times})
		ops.NTT(domain, dst)
	}
	// circom's H points take the values of AB - C on the coset, and the others the coefficients of h.
	takesValues := key.Form == groth16.CosetValues
	transformC := func(dst, a, b Vector) {
		if takesValues {
			onCoset(dst, a, b)
		} else { // n C
			ops.InverseNTT(domain, dst, a, device.Inverse{Scale: device.Unscaled, Times: b})
		}
	}

	if q.witness.Len == 0 {
		transformC(q.z, q.a, q.b)
	}
	onCoset(x, q.a, Vector{})
	onCoset(y, q.b, Vector{})
	ab, c := device.Term{Factor: one, X: x}, device.Term{Factor: fr.Sub(groth16.Scalar{}, one), X: q.z}
	switch {
	case !takesValues:
		// x = AB mod (Xⁿ - gⁿ) = C + h (gⁿ - 1), so h = k x - (k / n) n C, with k = 1 / (gⁿ - 1)
		ops.InverseNTT(domain, x, x, device.Inverse{Scale: device.FromCoset, Times: y})
		n := uint64(domain.Size())
		ab.Factor = fr.FromMontgomery(fr.Inverse(fr.Sub(fr.Exp(fr.ToMontgomery(domain.Shift), n), fr.One())))
		c.Factor = fr.Sub(groth16.Scalar{}, fr.Mul(ab.Factor, fr.Inverse(fr.ToMontgomery(groth16.Scalar{n}))))
	case q.witness.Len > 0:
		ops.Combine(x, device.SameForm, device.Term{Factor: one, X: x, Y: y})
	default:
		ab.Y = y
	}
	if q.witness.Len > 0 {
		ops.Product(y, aVector, q.witness)
		ops.ProductWith(y, bVector, q.witness, device.ProductOptions{Multiply: true})
		transformC(y, y, Vector{})
		c.X = y
	}
	if ops.Combine(x, device.ToPlain, ab, c); key.Form == groth16.Coefficients {
		ops.Reverse(x)
	}
}

// fromWitness is a witness, and the memory in which its quotient is computed. z may be empty.
// second is for the scalars of a second prepared point for each row, if the key has those.
type fromWitness struct{ witness, x, y, z, second Vector }

func (q fromWitness) compute(ops *device.Ops, key *groth16.ProvingKey, prepared bool) {
	if prepared {
		q.sparseQuotient(ops, key)
		return
	}
	ops.Product(q.x, aVector, q.witness)
	ops.Product(q.y, bVector, q.witness)
	v := quotientVectors{a: q.x, b: q.y, x: q.x, y: q.y, z: q.z}
	if q.z.Len == 0 {
		v.witness = q.witness
	}
	quotient(ops, key, v)
}

// sparseQuotient leaves the scalars for the prepared H points in x, after four transforms.
// Here a and b lack the constant's column, and D is X d/dX. Package prepared has the derivation.
//
//	x = (D a) ∘ b + a ∘ (D b)    which is zero in each row where both a and b are
//	second = -a ∘ b
func (q fromWitness) sparseQuotient(ops *device.Ops, key *groth16.ProvingKey) {
	x, y, one := q.x, q.y, groth16.Scalar{1}
	derive := func(v Vector) {
		ops.InverseNTT(key.Domain, v, v, device.Inverse{Scale: device.Derivative})
		ops.NTT(key.Domain, v)
	}
	ops.ProductWith(x, aVector, q.witness, device.ProductOptions{WithoutConstant: true})
	ops.ProductWith(y, bVector, q.witness, device.ProductOptions{WithoutConstant: true})
	if q.second.Len > 0 {
		ops.Combine(q.second, device.ToPlain, device.Term{Factor: arith.ID(key.Curve).Fr().Sub(groth16.Scalar{}, one), X: x, Y: y})
	}
	derive(x)
	ops.Combine(x, device.SameForm, device.Term{Factor: one, X: x, Y: y})
	derive(y)
	// Evaluating a again is quick, and saves a third vector.
	ops.ProductWith(y, aVector, q.witness, device.ProductOptions{WithoutConstant: true, Multiply: true})
	ops.Combine(x, device.ToPlain, device.Term{Factor: one, X: x}, device.Term{Factor: one, X: y})
}
