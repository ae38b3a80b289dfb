package circom

import (
	"math/bits"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/logsource"
)

// Setup makes a key for cs from secrets that it draws from crypto/rand. One
// party knows those secrets and can forge proofs, so the key is for development
// only. The readers of this package recognise it, and its verifying key, as such.
//
// The key has circom's form, and a point for every variable as a zkey does. Its
// queries are [logsource.Source]s, so Setup does only field arithmetic, on
// every processor. The key shares the entries of cs.B, and cs is not changed.
//
// Like snarkjs, Setup adds a row for the constant and for each public signal,
// which binds a signal to the proof even if no constraint uses it.
func Setup(cs *ConstraintSystem) (*groth16.ProvingKey, error) {
	if err := cs.validate(); err != nil {
		return nil, err
	}
	c, fr := cs.Curve, fieldOf(cs.Curve)
	a, b := WithBindingRows(cs)
	domain, err := NewDomain(c, max(1, bits.Len(uint(a.Rows()-1))))
	if err != nil {
		return nil, err
	}
	// A secret is zero, or τ on the domain or its coset, with negligible probability.
	tau, alpha, beta, gamma, delta := fr.Random(), fr.Random(), fr.Random(), fr.ToMontgomery(logsource.DevelopmentGamma), fr.Random()
	vanishing := func(x curve.Scalar) curve.Scalar { return fr.Sub(fr.Exp(x, uint64(domain.Size())), fr.One()) }

	// u, v and w are each variable's polynomials of A, B and C at τ. The basis
	// is plain, so they come out in Montgomery form.
	basis := arith.Lagrange(fr, domain.LogSize, domain.Root, fr.One(), tau, curve.Scalar{1})
	atTau := func(m *curve.Matrix) []curve.Scalar {
		values := make([]curve.Scalar, cs.Variables)
		fr.VectorMatrix(values, m.Offsets, m.Columns, m.Values, basis)
		return values
	}
	u, v, w := atTau(a), atTau(b), atTau(&cs.C)

	// (βu + αv + w) / γ for a public variable, and / δ for a private one
	term := make([]curve.Scalar, cs.Variables)
	fr.ScaleVector(term, u, beta)
	fr.AddVector(w, w, term)
	fr.ScaleVector(term, v, alpha)
	fr.AddVector(w, w, term)
	ic, l := w[:cs.Public+1], w[cs.Public+1:]
	fr.ScaleVector(ic, ic, fr.FromMontgomery(fr.Inverse(gamma)))
	fr.ScaleVector(l, l, fr.FromMontgomery(fr.Inverse(delta)))
	fr.FromMontgomeryVector(u, u)
	fr.FromMontgomeryVector(v, v)

	// The prover has h·Z on the coset, where Z is the constant Z(shift), and
	// needs h(τ)·Z(τ)/δ.
	shift := fr.ToMontgomery(domain.Shift)
	h := arith.Lagrange(fr, domain.LogSize, domain.Root, shift, tau, fr.FromMontgomery(fr.Mul(vanishing(tau), fr.Inverse(fr.Mul(vanishing(shift), delta)))))

	point := func(g curve.Group, log curve.Scalar) curve.Point {
		return c.Generator(g).Mul(fr.FromMontgomery(log))
	}
	source := func(g curve.Group, logs []curve.Scalar) logsource.Source {
		return logsource.New(c, g, len(logs), func(dst []curve.Scalar, first int) { copy(dst, logs[first:]) })
	}
	vk := &groth16.VerifyingKey{
		Curve: c, Development: true, Alpha1: point(curve.G1, alpha),
		Beta2: point(curve.G2, beta), Gamma2: point(curve.G2, gamma), Delta2: point(curve.G2, delta),
		IC: curve.Points{Curve: c, Group: curve.G1, Data: make([]byte, len(ic)*c.PointSize(curve.G1))},
	}
	groupOf(c, curve.G1).MulGenerator(vk.IC.Data, ic)
	return &groth16.ProvingKey{
		Curve: c, Variables: cs.Variables, Public: cs.Public, Domain: domain, Form: groth16.CosetValues,
		Alpha1: vk.Alpha1, Beta1: point(curve.G1, beta), Delta1: point(curve.G1, delta), Beta2: vk.Beta2, Delta2: vk.Delta2,
		A:       groth16.Query{Points: source(curve.G1, u)},
		B1:      groth16.Query{Points: source(curve.G1, v)},
		B2:      groth16.Query{Points: source(curve.G2, v)},
		L:       groth16.Query{Points: source(curve.G1, l), First: cs.Public + 1},
		H:       source(curve.G1, h),
		MatrixA: a, MatrixB: b, VerifyingKey: vk,
	}, nil
}
