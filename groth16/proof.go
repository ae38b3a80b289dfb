package groth16

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sourcegraph/conc"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// Proof is a Groth16 proof. B is in G2, and A and C are in G1.
type Proof struct{ A, B, C curve.Point }

// Sums are the results of a proof's five multi-scalar multiplications: the
// witness against each query, and the quotient against H. The sum over an
// empty query is [curve.Curve.Infinity], not the zero Point. B1 is not read if the key lacks that query.
type Sums struct{ A, B1, B2, L, H curve.Point }

// Blinding is the randomness that makes a proof zero-knowledge. It is as secret
// as the witness, and must not be used twice.
type Blinding struct{ R, S curve.Scalar }

// NewBlinding draws r and s from crypto/rand. r is never zero.
func NewBlinding(c curve.Curve) (b Blinding) {
	for b.R.IsZero() {
		b = Blinding{R: arith.ID(c).Fr().Random(), S: arith.ID(c).Fr().Random()}
	}
	return b
}

// Assemble blinds the sums and forms the proof. The same blinding gives another proof
// if the key is [ProvingKey.WithoutB1].
func Assemble(key *ProvingKey, sums Sums, blinding Blinding) Proof {
	return AssembleAll(key, []Sums{sums}, []Blinding{blinding})[0]
}

// AssembleAll returns what [Assemble] would for each of the sums with its own blinding, several times sooner if there are many.
func AssembleAll(key *ProvingKey, sums []Sums, blindings []Blinding) []Proof {
	var g1, g2 combinations
	for i := range sums {
		a, b, c := blind(key, &sums[i], blindings[i])
		g1, g2 = append(g1, a, c), append(g2, b)
	}
	var bs []curve.Point
	var wg conc.WaitGroup
	wg.Go(func() { bs = g2.sums() })
	others := g1.sums()
	wg.Wait()
	proofs := make([]Proof, len(sums))
	for i := range proofs {
		proofs[i] = Proof{others[2*i], bs[i], others[2*i+1]}
	}
	return proofs
}

// blind takes the proof (A, B, C) that r = s = 0 would give, and returns the terms of the blinded one. With B₁ for B in G1, that is
//
//	A + r δ,    B + s δ,    C + s A + r B₁ + r s δ
//
// and for a key without B1 it is
//
//	A / r,    r B + r s δ,    C + s A
//
// The first two are uniform and independent either way, and they determine the third.
// Only a crafted key makes A infinity. Then e(A, B) is 1, and (r δ, s δ, C + r s δ) has the same properties.
func blind(key *ProvingKey, sums *Sums, blinding Blinding) (a, b, c []term) {
	fr, one, r, s := arith.ID(key.Curve).Fr(), curve.Scalar{1}, blinding.R, blinding.S
	if !key.HasB1() {
		r = cmp.Or(r, one)
	}
	rs := fr.Mul(fr.ToMontgomery(r), s)
	a0, b0, c0 := key.Alpha1.Add(sums.A), key.Beta2.Add(sums.B2), term{one, sums.L.Add(sums.H)}
	switch {
	case key.HasB1():
		return []term{{one, a0}, {r, key.Delta1}}, []term{{one, b0}, {s, key.Delta2}}, []term{c0, {s, a0}, {r, key.Beta1.Add(sums.B1)}, {rs, key.Delta1}}
	case a0.IsInfinity():
		return []term{{r, key.Delta1}}, []term{{s, key.Delta2}}, []term{c0, {rs, key.Delta1}}
	}
	return []term{{fr.FromMontgomery(fr.Inverse(fr.ToMontgomery(r))), a0}}, []term{{r, b0}, {rs, key.Delta2}}, []term{c0, {s, a0}}
}

// Verify returns nil if proof is valid for the public values, which do not
// include the constant one. Otherwise its error wraps [ErrInvalidProof], unless
// the key fails [VerifyingKey.CheckSound], the proof is for another curve or the
// count of public values is wrong.
//
// It trusts vk's points to be in their groups: the readers of this module call [VerifyingKey.Validate].
func Verify(vk *VerifyingKey, public []curve.Scalar, proof Proof) error {
	if err := checkClaim(vk, public, proof); err != nil {
		return err
	}
	// e(A, B) = e(α, β) e(Σ public·IC, γ) e(C, δ)
	g1 := slices.Concat(proof.A.Neg().Bytes(), vk.Alpha1.Bytes(), vk.inputSum(public).Bytes(), proof.C.Bytes())
	g2 := slices.Concat(proof.B.Bytes(), vk.Beta2.Bytes(), vk.Gamma2.Bytes(), vk.Delta2.Bytes())
	if !arith.ID(vk.Curve).Pairing().IsOne(g1, g2) {
		return errPairing
	}
	return nil
}

var errPairing = fmt.Errorf("%w: the pairing check failed", ErrInvalidProof)

// checkClaim makes every check but the pairing.
func checkClaim(vk *VerifyingKey, public []curve.Scalar, proof Proof) error {
	if err := vk.CheckSound(); err != nil {
		return err
	}
	if want := vk.IC.Len() - 1; len(public) != want {
		return fmt.Errorf("there are %d public values but the verifying key expects %d", len(public), want)
	}
	if c := proof.A.Curve(); c.Valid() && c != vk.Curve {
		return fmt.Errorf("the proof is for %v but the verifying key for %v", c, vk.Curve)
	}
	r := arith.ID(vk.Curve).Fr().Modulus()
	if i := slices.IndexFunc(public, func(v curve.Scalar) bool { return !v.Less(r) }); i >= 0 {
		return fmt.Errorf("%w: public value %d is outside the scalar field", ErrInvalidProof, i+1)
	}
	err := validatePoints(vk.Curve, namedPoint{"A", curve.G1, proof.A}, namedPoint{"B", curve.G2, proof.B}, namedPoint{"C", curve.G1, proof.C})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalidProof, err)
	}
	return nil
}

func (vk *VerifyingKey) inputSum(public []curve.Scalar) curve.Point {
	const tooFewForBuckets = 4
	sum := vk.IC.At(0)
	if len(public) < tooFewForBuckets {
		for i, v := range public {
			sum = sum.Add(vk.IC.At(i + 1).Mul(v))
		}
		return sum
	}
	rest := arith.ID(vk.Curve).Group(int(curve.G1)).MSM(vk.IC.Slice(1, vk.IC.Len()).Data, nil, public)
	return sum.Add(curve.Points{Curve: vk.Curve, Group: curve.G1, Data: rest}.At(0))
}
