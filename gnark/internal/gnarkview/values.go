package gnarkview

import (
	"errors"
	"fmt"
	"hash"
	"reflect"
	"strings"

	"github.com/consensys/gnark-crypto/ecc"
	gnark "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/witness"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
)

// ID returns gnark's name for a curve.
func ID(c groth16.Curve) ecc.ID { return bindings[c].id }

// CurveOf returns the curve that gnark names so, or 0 if it is not supported.
func CurveOf(id ecc.ID) groth16.Curve {
	for c, b := range bindings {
		if b.id == id {
			return c
		}
	}
	return 0
}

// Name spells any of gnark's curves as the supported ones are spelt.
func Name(id ecc.ID) string { return strings.ReplaceAll(id.String(), "_", "-") }

// NewHash returns gnark's default hash to the scalar field, for a domain tag.
func NewHash(c groth16.Curve, tag string) hash.Hash { return bindings[c].newHash([]byte(tag)) }

// Marshal returns a point of G1 in gnark's uncompressed encoding.
func Marshal(p groth16.Point) []byte { return bindings[p.Curve()].marshal(p) }

// Proof returns gnark's proof, with its commitments and their proof of knowledge.
func Proof(p groth16.Proof, commitments []groth16.Point, knowledge groth16.Point) gnark.Proof {
	return bindings[p.A.Curve()].proof(p, commitments, knowledge)
}

// Commitments returns how many commitments a proof on a supported curve has.
func Commitments(proof gnark.Proof) int { return bindings[CurveOf(proof.CurveID())].commitments(proof) }

// Witness returns the curve of a witness, and its values in Montgomery form.
func Witness(w witness.Witness) (groth16.Curve, []groth16.Scalar, error) {
	if w == nil {
		return 0, nil, errors.New("the witness is nil")
	}
	for c, b := range bindings {
		if values, ok := b.witness(w); ok {
			return c, values, nil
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

// unsupported returns the error for a key or constraint system that no binding takes.
func unsupported[T any](what string, value T) error {
	v := reflect.ValueOf(value)
	if !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return fmt.Errorf("the %s is nil", what)
	}
	if named, ok := v.Interface().(interface{ CurveID() ecc.ID }); ok && named.CurveID() != ecc.UNKNOWN && CurveOf(named.CurveID()) == 0 {
		return fmt.Errorf("the %s is for %s: it is for %s", what, Neither(), Name(named.CurveID()))
	}
	return fmt.Errorf("the %s is a %T, which is not one of gnark's types for Groth16", what, value)
}
