package gnarkview

import (
	"errors"
	"fmt"
	"hash"
	"math/bits"
	"reflect"
	"strings"

	bls12381 "github.com/consensys/gnark-crypto/ecc/bls12-381"
	"github.com/consensys/gnark-crypto/ecc/bn254"

	"github.com/consensys/gnark-crypto/ecc"
	blsfr "github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	blshash "github.com/consensys/gnark-crypto/ecc/bls12-381/fr/hash_to_field"
	bnfr "github.com/consensys/gnark-crypto/ecc/bn254/fr"
	bnhash "github.com/consensys/gnark-crypto/ecc/bn254/fr/hash_to_field"
	gnark "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/witness"
	blscs "github.com/consensys/gnark/constraint/bls12-381"
	bncs "github.com/consensys/gnark/constraint/bn254"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
)

// binding has what gnark keeps in a package of each curve's own.
type binding struct {
	id        ecc.ID
	generator uint64 // of the scalar field, which gives a domain its root and its shift
	newHash   func(tag []byte) hash.Hash
	// The types of a witness's values, and of the solver's error for a constraint.
	vector, unsatisfied reflect.Type
	// addLines finishes a KZG verifying key from its points.
	addLines func(kzgKey object)
}

// bindings has a row for each supported curve.
var bindings = map[curve.Curve]binding{
	curve.BN254:    {ecc.BN254, 5, bnhash.New, reflect.TypeFor[bnfr.Vector](), reflect.TypeFor[*bncs.UnsatisfiedConstraintError](), linesBy(bn254.PrecomputeLines)},
	curve.BLS12381: {ecc.BLS12_381, 7, blshash.New, reflect.TypeFor[blsfr.Vector](), reflect.TypeFor[*blscs.UnsatisfiedConstraintError](), linesBy(bls12381.PrecomputeLines)},
}

func linesBy[Point, Lines any](precompute func(Point) Lines) func(object) {
	return func(key object) {
		points := fieldOf[[2]Point](key, "G2")
		*fieldOf[[2]Lines](key, "Lines") = [2]Lines{precompute(points[0]), precompute(points[1])}
	}
}

// ID returns gnark's name for a curve.
func ID(c curve.Curve) ecc.ID { return bindings[c].id }

// CurveOf returns the curve that gnark names so, or 0 if it is not supported.
func CurveOf(id ecc.ID) curve.Curve {
	for c, b := range bindings {
		if b.id == id {
			return c
		}
	}
	return 0
}

// Name spells any of gnark's curves as the supported ones are spelt.
func Name(id ecc.ID) string { return strings.ReplaceAll(id.String(), "_", "-") }

// NewDomain returns the domain that gnark's set-up takes for so many rows.
func NewDomain(c curve.Curve, rows int) (curve.Domain, error) {
	fr, generator, logSize := arith.ID(c).Fr(), bindings[c].generator, bits.Len(uint(max(rows, 1)-1))
	root, ok := fr.RootOfUnity(generator, logSize)
	if !ok {
		return curve.Domain{}, fmt.Errorf("%v has no domain of 2^%d points", c, logSize)
	}
	return curve.Domain{LogSize: logSize, Root: fr.FromMontgomery(root), Shift: curve.Scalar{generator}}, nil
}

// NewHash returns gnark's default hash to the scalar field, for a domain tag.
func NewHash(c curve.Curve, tag string) hash.Hash { return bindings[c].newHash([]byte(tag)) }

// Proof returns gnark's proof, with its commitments and their proof of knowledge.
func Proof(p groth16.Proof, commitments []curve.Point, knowledge curve.Point) gnark.Proof {
	proof := gnark.NewProof(ID(p.A.Curve()))
	o := object{p.A.Curve(), reflect.ValueOf(proof).Elem()}
	for name, point := range map[string]curve.Point{"Ar": p.A, "Bs": p.B, "Krs": p.C, "CommitmentPok": knowledge} {
		copy(memoryOf(o.FieldByName(name)), point.Bytes())
	}
	list := o.field("Commitments")
	list.Set(reflect.MakeSlice(list.Type(), len(commitments), len(commitments)))
	for i, point := range commitments {
		copy(o.points(curve.G1, "Commitments").Slice(i, i+1).Data, point.Bytes())
	}
	return proof
}

// Commitments returns how many commitments a proof on a supported curve has.
func Commitments(proof gnark.Proof) int {
	return reflect.ValueOf(proof).Elem().FieldByName("Commitments").Len()
}

// Witness returns the curve of a witness, and its values in Montgomery form.
func Witness(w witness.Witness) (curve.Curve, []curve.Scalar, error) {
	if w == nil {
		return 0, nil, errors.New("the witness is nil")
	}
	for c, b := range bindings {
		if values := reflect.ValueOf(w.Vector()); values.IsValid() && values.Type() == b.vector {
			return c, arith.Scalars(memoryOf(values)), nil
		}
	}
	return 0, nil, fmt.Errorf("the witness is for %s", Neither())
}

// Neither words a curve that is not supported: "neither bn254 nor bls12-381".
func Neither() string {
	var names []string
	for _, c := range curve.All() {
		names = append(names, c.String())
	}
	return "neither " + strings.Join(names, " nor ")
}
