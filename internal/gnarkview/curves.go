// Package gnarkview shows gnark's keys, constraint systems and proofs, which
// have a type for each curve, as values that know their curve. gnark-crypto lays
// points and scalars out as package groth16 does, so no list is copied.
package gnarkview

import (
	"errors"
	"fmt"
	"hash"
	"unsafe"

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

	"github.com/provegraph/provegraph/groth16"
)

// ID returns gnark's name for a curve.
func ID(c groth16.Curve) ecc.ID {
	if c == groth16.BN254 {
		return ecc.BN254
	}
	return ecc.BLS12_381
}

// NewHash returns gnark's default hash to the scalar field, for a domain tag.
func NewHash(c groth16.Curve, tag string) hash.Hash {
	if c == groth16.BN254 {
		return bnhash.New([]byte(tag))
	}
	return blshash.New([]byte(tag))
}

// Marshal returns a point of G1 in gnark's uncompressed encoding.
func Marshal(p groth16.Point) []byte {
	if p.Curve() == groth16.BN254 {
		return native[bn.G1Affine](p)[0].Marshal()
	}
	return native[bls.G1Affine](p)[0].Marshal()
}

// Proof returns gnark's proof, with its commitments and their proof of knowledge.
func Proof(p groth16.Proof, commitments []groth16.Point, knowledge groth16.Point) gnark.Proof {
	if p.A.Curve() == groth16.BN254 {
		g1 := native[bn.G1Affine](p.A, p.C, knowledge)
		return &bngnark.Proof{Ar: g1[0], Bs: native[bn.G2Affine](p.B)[0], Krs: g1[1], CommitmentPok: g1[2], Commitments: native[bn.G1Affine](commitments...)}
	}
	g1 := native[bls.G1Affine](p.A, p.C, knowledge)
	return &blsgnark.Proof{Ar: g1[0], Bs: native[bls.G2Affine](p.B)[0], Krs: g1[1], CommitmentPok: g1[2], Commitments: native[bls.G1Affine](commitments...)}
}

// Commitments returns how many commitments a proof on a supported curve has.
func Commitments(proof gnark.Proof) int {
	if p, ok := proof.(*bngnark.Proof); ok {
		return len(p.Commitments)
	}
	return len(proof.(*blsgnark.Proof).Commitments)
}

// Witness returns the curve of a witness, and how many values it has.
func Witness(w witness.Witness) (groth16.Curve, int, error) {
	if w == nil {
		return 0, 0, errors.New("the witness is nil")
	}
	switch v := w.Vector().(type) {
	case bnfr.Vector:
		return groth16.BN254, len(v), nil
	case blsfr.Vector:
		return groth16.BLS12381, len(v), nil
	}
	return 0, 0, unsupported("witness")
}

func unsupported(what string) error {
	return fmt.Errorf("the %s is nil, or for neither %v nor %v", what, groth16.BN254, groth16.BLS12381)
}

type affine interface {
	bn.G1Affine | bn.G2Affine | bls.G1Affine | bls.G2Affine
}

func bytesOf[P affine](list []P) []byte {
	var p P
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(list))), len(list)*int(unsafe.Sizeof(p)))
}

func g1[P bn.G1Affine | bls.G1Affine](c groth16.Curve, list ...P) groth16.Points {
	return groth16.Points{Curve: c, Group: groth16.G1, Data: bytesOf(list)}
}

func g2[P bn.G2Affine | bls.G2Affine](c groth16.Curve, list ...P) groth16.Points {
	return groth16.Points{Curve: c, Group: groth16.G2, Data: bytesOf(list)}
}

func native[P affine](points ...groth16.Point) []P {
	list := make([]P, len(points))
	for i, p := range points {
		copy(bytesOf(list[i:i+1]), p.Bytes())
	}
	return list
}

func scalars[E bnfr.Element | blsfr.Element](list []E) []groth16.Scalar {
	return unsafe.Slice((*groth16.Scalar)(unsafe.Pointer(unsafe.SliceData(list))), len(list))
}
