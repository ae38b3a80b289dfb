package gnarkview

import (
	"errors"
	"hash"

	"github.com/consensys/gnark-crypto/ecc"
	bls "github.com/consensys/gnark-crypto/ecc/bls12-381"
	blsfr "github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	blshash "github.com/consensys/gnark-crypto/ecc/bls12-381/fr/hash_to_field"
	bn "github.com/consensys/gnark-crypto/ecc/bn254"
	bnfr "github.com/consensys/gnark-crypto/ecc/bn254/fr"
	bnhash "github.com/consensys/gnark-crypto/ecc/bn254/fr/hash_to_field"
	gnark "github.com/consensys/gnark/backend/groth16"
	blsgnark "github.com/consensys/gnark/backend/groth16/bls12-381"
	bngnark "github.com/consensys/gnark/backend/groth16/bn254"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"
	blscs "github.com/consensys/gnark/constraint/bls12-381"
	bncs "github.com/consensys/gnark/constraint/bn254"
	"github.com/consensys/gnark/constraint/solver"

	"github.com/provegraph/provegraph/groth16"
)

// binding reaches the fields of gnark's types for one curve. They have the same
// names on every curve, but generic code cannot select a field.
//
// A function with a boolean result reports whether its argument is of this curve.
type binding struct {
	id          ecc.ID
	newHash     func(tag []byte) hash.Hash
	marshal     func(groth16.Point) []byte
	proof       func(p groth16.Proof, commitments []groth16.Point, knowledge groth16.Point) gnark.Proof
	commitments func(gnark.Proof) int
	witness     func(witness.Witness) ([]groth16.Scalar, bool)
	unsatisfied func(error) (int, bool)

	key          func(groth16.Curve, gnark.ProvingKey) (k Key, anchor *uint64, ok bool)
	verifyingKey func(groth16.Curve, gnark.VerifyingKey) (verifyingParts, bool)
	system       func(constraint.ConstraintSystem) (*constraint.System, []groth16.Scalar, solveFunc, bool)
}

// bindings has a row for each supported curve.
var bindings = map[groth16.Curve]binding{
	groth16.BN254: {
		id:      ecc.BN254,
		newHash: bnhash.New,
		marshal: func(p groth16.Point) []byte { return native[bn.G1Affine](p)[0].Marshal() },
		proof: func(p groth16.Proof, commitments []groth16.Point, knowledge groth16.Point) gnark.Proof {
			g1 := native[bn.G1Affine](p.A, p.C, knowledge)
			return &bngnark.Proof{Ar: g1[0], Bs: native[bn.G2Affine](p.B)[0], Krs: g1[1], CommitmentPok: g1[2], Commitments: native[bn.G1Affine](commitments...)}
		},
		commitments: func(p gnark.Proof) int { return len(p.(*bngnark.Proof).Commitments) },
		witness:     witnessValues[bnfr.Vector],
		unsatisfied: errorField(func(e *bncs.UnsatisfiedConstraintError) int { return e.CID }),
		key: func(c groth16.Curve, pk gnark.ProvingKey) (k Key, anchor *uint64, ok bool) {
			p, _ := pk.(*bngnark.ProvingKey)
			if p == nil {
				return k, nil, false
			}
			for _, b := range p.CommitmentKeys {
				k.Bases = append(k.Bases, Basis{g1(c, b.Basis...), g1(c, b.BasisExpSigma...)})
			}
			return Key{
				c, k.Bases, p.Domain.Cardinality, groth16.Scalar(p.Domain.Generator), groth16.Scalar(p.Domain.FrMultiplicativeGen),
				g1(c, p.G1.Alpha, p.G1.Beta, p.G1.Delta), g2(c, p.G2.Beta, p.G2.Delta),
				g1(c, p.G1.A...), g1(c, p.G1.B...), g2(c, p.G2.B...), g1(c, p.G1.K...), g1(c, p.G1.Z...), p.InfinityA, p.InfinityB,
			}, &p.Domain.Cardinality, true
		},
		verifyingKey: func(c groth16.Curve, vk gnark.VerifyingKey) (verifyingParts, bool) {
			v, _ := vk.(*bngnark.VerifyingKey)
			if v == nil {
				return verifyingParts{}, false
			}
			return verifyingParts{
				g1(c, v.G1.Alpha), g1(c, v.G1.K...), g2(c, v.G2.Beta, v.G2.Gamma, v.G2.Delta), v.PublicAndCommitmentCommitted, len(v.CommitmentKeys),
			}, true
		},
		system: func(cs constraint.ConstraintSystem) (*constraint.System, []groth16.Scalar, solveFunc, bool) {
			r, _ := cs.(*bncs.R1CS)
			if r == nil {
				return nil, nil, nil, false
			}
			return &r.System, scalars(r.Coefficients), func(w witness.Witness, options ...solver.Option) (Solution, error) {
				own := *r
				own.Blueprints = ownBlueprints(r.Blueprints)
				solved, err := own.Solve(w, options...)
				if v, ok := solved.(*bncs.R1CSSolution); ok {
					return Solution{scalars(v.W), scalars(v.A), scalars(v.B)}, nil
				}
				return Solution{}, err
			}, true
		},
	},
	groth16.BLS12381: {
		id:      ecc.BLS12_381,
		newHash: blshash.New,
		marshal: func(p groth16.Point) []byte { return native[bls.G1Affine](p)[0].Marshal() },
		proof: func(p groth16.Proof, commitments []groth16.Point, knowledge groth16.Point) gnark.Proof {
			g1 := native[bls.G1Affine](p.A, p.C, knowledge)
			return &blsgnark.Proof{Ar: g1[0], Bs: native[bls.G2Affine](p.B)[0], Krs: g1[1], CommitmentPok: g1[2], Commitments: native[bls.G1Affine](commitments...)}
		},
		commitments: func(p gnark.Proof) int { return len(p.(*blsgnark.Proof).Commitments) },
		witness:     witnessValues[blsfr.Vector],
		unsatisfied: errorField(func(e *blscs.UnsatisfiedConstraintError) int { return e.CID }),
		key: func(c groth16.Curve, pk gnark.ProvingKey) (k Key, anchor *uint64, ok bool) {
			p, _ := pk.(*blsgnark.ProvingKey)
			if p == nil {
				return k, nil, false
			}
			for _, b := range p.CommitmentKeys {
				k.Bases = append(k.Bases, Basis{g1(c, b.Basis...), g1(c, b.BasisExpSigma...)})
			}
			return Key{
				c, k.Bases, p.Domain.Cardinality, groth16.Scalar(p.Domain.Generator), groth16.Scalar(p.Domain.FrMultiplicativeGen),
				g1(c, p.G1.Alpha, p.G1.Beta, p.G1.Delta), g2(c, p.G2.Beta, p.G2.Delta),
				g1(c, p.G1.A...), g1(c, p.G1.B...), g2(c, p.G2.B...), g1(c, p.G1.K...), g1(c, p.G1.Z...), p.InfinityA, p.InfinityB,
			}, &p.Domain.Cardinality, true
		},
		verifyingKey: func(c groth16.Curve, vk gnark.VerifyingKey) (verifyingParts, bool) {
			v, _ := vk.(*blsgnark.VerifyingKey)
			if v == nil {
				return verifyingParts{}, false
			}
			return verifyingParts{
				g1(c, v.G1.Alpha), g1(c, v.G1.K...), g2(c, v.G2.Beta, v.G2.Gamma, v.G2.Delta), v.PublicAndCommitmentCommitted, len(v.CommitmentKeys),
			}, true
		},
		system: func(cs constraint.ConstraintSystem) (*constraint.System, []groth16.Scalar, solveFunc, bool) {
			r, _ := cs.(*blscs.R1CS)
			if r == nil {
				return nil, nil, nil, false
			}
			return &r.System, scalars(r.Coefficients), func(w witness.Witness, options ...solver.Option) (Solution, error) {
				own := *r
				own.Blueprints = ownBlueprints(r.Blueprints)
				solved, err := own.Solve(w, options...)
				if v, ok := solved.(*blscs.R1CSSolution); ok {
					return Solution{scalars(v.W), scalars(v.A), scalars(v.B)}, nil
				}
				return Solution{}, err
			}, true
		},
	},
}

// errorField returns a function that reads a field of a wrapped E.
func errorField[E error](read func(E) int) func(error) (int, bool) {
	return func(err error) (int, bool) {
		if e, ok := errors.AsType[E](err); ok {
			return read(e), true
		}
		return 0, false
	}
}

func witnessValues[V ~[]E, E bnfr.Element | blsfr.Element](w witness.Witness) ([]groth16.Scalar, bool) {
	v, ok := w.Vector().(V)
	return scalars(v), ok
}
