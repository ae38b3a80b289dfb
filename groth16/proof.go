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
	if !key.HasB1() {
		return randomize(key, sums, blinding)
	}
	var (
		proof Proof
		rB    curve.Point
		wg    conc.WaitGroup
	)
	// B = β + ΣB + sδ
	wg.Go(func() { proof.B = key.Beta2.Add(sums.B2).Add(key.Delta2.Mul(blinding.S)) })
	// In G1, rB - rsδ = r(β + ΣB)
	wg.Go(func() { rB = key.Beta1.Add(sums.B1).Mul(blinding.R) })
	// A = α + ΣA + rδ
	proof.A = key.Alpha1.Add(sums.A).Add(key.Delta1.Mul(blinding.R))
	sA := proof.A.Mul(blinding.S)
	wg.Wait()
	// C = ΣL + ΣH + sA + rB - rsδ
	proof.C = sums.L.Add(sums.H).Add(sA).Add(rB)
	return proof
}

// randomize forms a proof without the sum for B1. It takes the proof (A, B, C) that r = s = 0 would give, and returns
//
//	A / r,    r (B + s δ),    C + s A
//
// The first two are uniform and independent, and they determine the third, just as with the usual blinding.
// Only a crafted key makes A infinity. Then e(A, B) is 1, and (r δ, s δ, C + r s δ) has the same properties.
func randomize(key *ProvingKey, sums Sums, blinding Blinding) (proof Proof) {
	fr, r, s := arith.ID(key.Curve).Fr(), cmp.Or(blinding.R, curve.Scalar{1}), blinding.S
	a, c := key.Alpha1.Add(sums.A), sums.L.Add(sums.H)
	if a.IsInfinity() {
		a = key.Delta1.Mul(r)
		return Proof{a, key.Delta2.Mul(s), c.Add(a.Mul(s))}
	}
	var wg conc.WaitGroup
	wg.Go(func() { proof.B = key.Beta2.Add(sums.B2).Add(key.Delta2.Mul(s)).Mul(r) })
	proof.A = a.Mul(fr.FromMontgomery(fr.Inverse(fr.ToMontgomery(r))))
	proof.C = c.Add(a.Mul(s))
	wg.Wait()
	return proof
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
