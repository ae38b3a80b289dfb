package groth16

import (
	"crypto/rand"
	"encoding/binary"
	"slices"

	"github.com/sourcegraph/conc/iter"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// A Claim is a proof with its public values.
type Claim struct {
	Public []curve.Scalar
	Proof  Proof
}

// VerifyAll returns for each claim what [Verify] would, several times sooner if nearly
// all are valid. An invalid proof passes with a chance of about 2^-128.
//
// Each claim has its own checks of its points and values. Their equations are then
// checked as one, weighted by random coefficients c. If that fails, so is each half.
//
//	Π e(cᵢ Aᵢ, Bᵢ) = e(Σ cᵢ α, β) · e(Σ cᵢ publicᵢ·IC, γ) · e(Σ cᵢ Cᵢ, δ)
func VerifyAll(vk *VerifyingKey, claims []Claim) []error {
	errs := iter.Map(claims, func(c *Claim) error { return checkClaim(vk, c.Public, c.Proof) })
	var all []*weighted
	var products combinations
	for i, c := range claims {
		if errs[i] == nil {
			weight := newWeight()
			all = append(all, &weighted{Claim: c, weight: arith.ID(vk.Curve).Fr().ToMontgomery(weight), err: &errs[i]})
			products = append(products, []term{{weight, c.Proof.A.Neg()}}, []term{{weight, c.Proof.C}})
		}
	}
	points := products.sums()
	for i, w := range all {
		w.a, w.c = points[2*i], points[2*i+1]
	}
	vk.findInvalid(all)
	return errs
}

// weighted is a claim with its coefficient.
type weighted struct {
	Claim
	weight curve.Scalar // in Montgomery form
	a, c   curve.Point  // -weight · A and weight · C
	err    *error
}

// newWeight draws a plain coefficient from 2^128 to 2^129, so that it is never zero.
func newWeight() curve.Scalar {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	return curve.Scalar{binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:]), 1}
}

func (vk *VerifyingKey) findInvalid(claims []*weighted) {
	switch half := len(claims) / 2; {
	case len(claims) == 0 || vk.holdTogether(claims):
	case half == 0:
		*claims[0].err = errPairing
	default:
		vk.findInvalid(claims[:half])
		vk.findInvalid(claims[half:])
	}
}

func (vk *VerifyingKey) holdTogether(claims []*weighted) bool {
	id := arith.ID(vk.Curve)
	fr, group := id.Fr(), id.Group(int(curve.G1))
	var g1, g2 []byte
	sumC := vk.Curve.Infinity(curve.G1)
	inputs := make([]curve.Scalar, vk.IC.Len()) // the weighted sum of each public value, the constant one first
	for _, c := range claims {
		g1, g2 = append(g1, c.a.Bytes()...), append(g2, c.Proof.B.Bytes()...)
		sumC = sumC.Add(c.c)
		inputs[0] = fr.Add(inputs[0], c.weight)
		for j, v := range c.Public {
			inputs[j+1] = fr.Add(inputs[j+1], fr.Mul(fr.ToMontgomery(v), c.weight))
		}
	}
	fr.FromMontgomeryVector(inputs, inputs)
	return id.Pairing().IsOne(
		slices.Concat(g1, vk.Alpha1.Mul(inputs[0]).Bytes(), group.MSM(vk.IC.Data, nil, inputs), sumC.Bytes()),
		slices.Concat(g2, vk.Beta2.Bytes(), vk.Gamma2.Bytes(), vk.Delta2.Bytes()))
}
