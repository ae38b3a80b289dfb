package stages

import (
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/layout"
)

// quotientVectors are what a quotient is computed from and in. Each may stand for a stack of vectors.
type quotientVectors struct {
	// Either the witness is given, or a and b are. a may lie in x, and b in y.
	witness, a, b device.Vector
	// x, y and z have an element for each row. z is empty if the plan saves its memory.
	x, y, z device.Vector
	// h is x and then second, which is empty unless the key has a second prepared point for each row.
	h, second device.Vector
}

// transforms queues the operations of one quotient.
type transforms struct {
	*device.Ops
	quotientVectors
	domain        curve.Domain
	fr            arith.Field
	one, minusOne curve.Scalar
}

// quotient leaves the plain scalars for the key's H points in x and second.
func quotient(ops *device.Ops, key *groth16.ProvingKey, q quotientVectors) {
	fr, one := arith.ID(key.Curve).Fr(), curve.Scalar{1}
	t := transforms{ops, q, key.Domain, fr, one, fr.Sub(curve.Scalar{}, one)}
	if t.a.Len == 0 && key.Form != groth16.PreparedRows {
		t.a, t.b = t.x, t.y
		t.Product(t.a, layout.A, t.witness)
		t.Product(t.b, layout.B, t.witness)
	}
	switch key.Form {
	case groth16.CosetValues:
		t.cosetValues()
	case groth16.ReversedCoefficients:
		t.coefficients()
	case groth16.Coefficients:
		t.coefficients()
		t.Reverse(t.x)
	case groth16.PreparedRows:
		t.preparedRows(key.WithConstant)
	}
}

// onCoset sets dst to the values on the coset of the polynomial that has values∘times on the domain. times may be empty.
func (t transforms) onCoset(dst, values, times device.Vector) {
	t.InverseNTT(t.domain, dst, values, device.Inverse{Scale: device.ToCoset, Times: times})
	t.NTT(t.domain, dst)
}

// cosetValues gives AB - C on the coset, in six transforms.
func (t transforms) cosetValues() {
	a, b, c := t.x, t.y, t.z
	t.onCoset(c, t.a, t.b)
	t.onCoset(a, t.a, device.Vector{})
	t.onCoset(b, t.b, device.Vector{})
	t.Combine(t.x, device.ToPlain, device.Term{Factor: t.one, X: a, Y: b}, device.Term{Factor: t.minusOne, X: c})
}

// coefficients gives those of h in bit-reversed order, in six transforms. With g the coset's shift,
//
//	AB mod (Xⁿ - gⁿ) = C + h (gⁿ - 1),    so    h = k (AB mod (Xⁿ - gⁿ)) - (k / n) n C,    with k = 1 / (gⁿ - 1)
func (t transforms) coefficients() {
	ab, nC := t.x, t.z
	if nC.Len > 0 {
		t.InverseNTT(t.domain, nC, t.a, device.Inverse{Scale: device.Unscaled, Times: t.b})
	}
	t.onCoset(t.x, t.a, device.Vector{})
	t.onCoset(t.y, t.b, device.Vector{})
	t.InverseNTT(t.domain, ab, t.x, device.Inverse{Scale: device.FromCoset, Times: t.y})
	if nC.Len == 0 { // evaluating a∘b again is quick, and saves the third vector
		nC = t.y
		t.Product(nC, layout.A, t.witness)
		t.Product(nC, layout.B, t.witness, device.Multiply)
		t.InverseNTT(t.domain, nC, nC, device.Inverse{Scale: device.Unscaled})
	}
	fr, n := t.fr, uint64(t.domain.Size())
	k := fr.FromMontgomery(fr.Inverse(fr.Sub(fr.Exp(fr.ToMontgomery(t.domain.Shift), n), fr.One())))
	kOverN := fr.Mul(k, fr.Inverse(fr.ToMontgomery(curve.Scalar{n})))
	t.Combine(t.x, device.ToPlain, device.Term{Factor: k, X: ab}, device.Term{Factor: fr.Sub(curve.Scalar{}, kOverN), X: nC})
}

// preparedRows gives the scalars for prepared points, in four transforms. Here a and b may lack the
// constant's column, and D is X d/dX. Package internal/prepared has the derivation.
//
//	x = (D a) ∘ b + a ∘ (D b)    which is zero in each row where both a and b are
//	second = -a ∘ b
func (t transforms) preparedRows(withConstant [2]bool) {
	a, b := t.x, t.y
	derive := func(v device.Vector) {
		t.InverseNTT(t.domain, v, v, device.Inverse{Scale: device.Derivative})
		t.NTT(t.domain, v)
	}
	var options [2]device.ProductOptions
	for side, with := range withConstant {
		if !with {
			options[side] = device.WithoutConstant
		}
	}
	t.Product(a, layout.A, t.witness, options[0])
	t.Product(b, layout.B, t.witness, options[1])
	if t.second.Len > 0 {
		t.Combine(t.second, device.ToPlain, device.Term{Factor: t.minusOne, X: a, Y: b})
	}
	derive(a)
	t.Combine(t.x, device.SameForm, device.Term{Factor: t.one, X: a, Y: b})
	derive(b)
	t.Product(t.y, layout.A, t.witness, options[0], device.Multiply)
	t.Combine(t.x, device.ToPlain, device.Term{Factor: t.one, X: t.x}, device.Term{Factor: t.one, X: t.y})
}
