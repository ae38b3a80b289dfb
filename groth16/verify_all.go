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
	errs, all := make([]error, len(claims)), make([]*weighted, len(claims))
	iter.ForEachIdx(claims, func(i int, c *Claim) {
		if errs[i] = checkClaim(vk, c.Public, c.Proof); errs[i] == nil {
			all[i] = weigh(*c, &errs[i])
		}
	})
	vk.findInvalid(slices.DeleteFunc(all, func(w *weighted) bool { return w == nil }))
	return errs
}

// weighted is a claim with its coefficient.
type weighted struct {
	Claim
	weight curve.Scalar // in Montgomery form
	a      curve.Point  // -weight · A
	err    *error
}

// weigh draws a coefficient from 2^128 to 2^129, so that it is never zero.
func weigh(c Claim, err *error) *weighted {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	weight := curve.Scalar{binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:]), 1}
	return &weighted{c, arith.ID(c.Proof.A.Curve()).Fr().ToMontgomery(weight), c.Proof.A.Mul(weight).Neg(), err}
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
	var g1, g2, cs []byte
	var weights []curve.Scalar
	inputs := make([]curve.Scalar, vk.IC.Len()) // the weighted sum of each public value, the constant one first
	for _, c := range claims {
		g1, g2 = append(g1, c.a.Bytes()...), append(g2, c.Proof.B.Bytes()...)
		cs, weights = append(cs, c.Proof.C.Bytes()...), append(weights, fr.FromMontgomery(c.weight))
		inputs[0] = fr.Add(inputs[0], c.weight)
		for j, v := range c.Public {
			inputs[j+1] = fr.Add(inputs[j+1], fr.Mul(fr.ToMontgomery(v), c.weight))
		}
	}
	fr.FromMontgomeryVector(inputs, inputs)
	return id.Pairing().IsOne(
		slices.Concat(g1, vk.Alpha1.Mul(inputs[0]).Bytes(), group.MSM(vk.IC.Data, nil, inputs), group.MSM(cs, nil, weights)),
		slices.Concat(g2, vk.Beta2.Bytes(), vk.Gamma2.Bytes(), vk.Delta2.Bytes()))
}
