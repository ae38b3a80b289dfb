// Package curve holds the values that provegraph's devices and proof systems
// share: the curves BN254 and BLS12-381, their scalars and points, evaluation
// domains and sparse matrices.
//
// No type here is generic. A value knows its curve, so that one pipeline serves
// all of them. Points have one layout everywhere: affine, in Montgomery form,
// little-endian, in G2 with the real part of each coordinate first, and with
// infinity as zeros. That is also gnark-crypto's layout in memory.
package curve

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/provegraph/provegraph/internal/arith"
)

// Curve is a pairing-friendly curve. The zero value is no curve, and only its
// String and Valid methods may be called.
type Curve uint8

// The supported curves.
const (
	BN254    = Curve(arith.BN254)
	BLS12381 = Curve(arith.BLS12381)
)

// All lists the supported curves.
func All() []Curve {
	var all []Curve
	for _, id := range arith.All() {
		all = append(all, Curve(id))
	}
	return all
}

// Parse returns the curve of a name as any of the key families spell it, such
// as bn254, bn128, bls12-381 or bls12381.
func Parse(name string) (Curve, error) {
	bare := strings.NewReplacer("-", "", "_", "").Replace
	var usual []string
	for _, c := range All() {
		for _, spelling := range arith.ID(c).Names() {
			if strings.EqualFold(bare(spelling), bare(name)) {
				return c, nil
			}
		}
		usual = append(usual, c.String())
	}
	return 0, fmt.Errorf("unknown curve %.40q: use %s", name, strings.Join(usual, " or "))
}

// Valid reports whether c is one of the supported curves.
func (c Curve) Valid() bool { return arith.ID(c).Names() != nil }

// String returns "bn254" or "bls12-381".
func (c Curve) String() string {
	if !c.Valid() {
		return fmt.Sprintf("Curve(%d)", uint8(c))
	}
	return arith.ID(c).Names()[0]
}

// Modulus returns r, the order of both groups and of the scalar field.
func (c Curve) Modulus() *big.Int { return c.fr().Modulus().Big() }

// PointSize returns the size in bytes of a point of g.
func (c Curve) PointSize(g Group) int { return c.group(g).PointSize() }

// Generator returns the standard generator of g.
func (c Curve) Generator(g Group) Point { return c.point(g, c.group(g).Generator()) }

// Infinity returns the identity of g.
func (c Curve) Infinity(g Group) Point { return Point{curve: c, group: g} }

func (c Curve) fr() arith.Field           { return arith.ID(c).Fr() }
func (c Curve) group(g Group) arith.Group { return arith.ID(c).Group(int(g)) }

// Group is one of the two source groups of a curve's pairing.
type Group uint8

// The groups.
const (
	G1 Group = 1
	G2 Group = 2
)

// String returns "G1" or "G2".
func (g Group) String() string { return fmt.Sprintf("G%d", uint8(g)) }

// Scalar is an element of the scalar field as a [4]uint64 of little-endian
// limbs, in plain form unless a doc comment says Montgomery. Its methods are:
//
//	Big() *big.Int
//	IsZero() bool
//	Less(Scalar) bool
//
// A scalar is usually a secret, so package fmt prints a placeholder for it.
type Scalar = arith.Scalar

// ScalarFromBig returns v modulo r. v may be negative.
func (c Curve) ScalarFromBig(v *big.Int) Scalar {
	s, _ := arith.ScalarFromBig(new(big.Int).Mod(v, c.Modulus()))
	return s
}
