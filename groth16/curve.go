package groth16

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/provegraph/provegraph/internal/curve"
)

// Curve is a pairing-friendly curve. The zero value is no curve, and only its
// String method may be called.
type Curve uint8

// The supported curves.
const (
	BN254    = Curve(curve.BN254)
	BLS12381 = Curve(curve.BLS12381)
)

// ParseCurve returns the curve of a name as any of the key families spell it,
// such as bn254, bn128, bls12-381 or bls12381.
func ParseCurve(name string) (Curve, error) {
	switch strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name)) {
	case "bn254", "bn128", "altbn128":
		return BN254, nil
	case "bls12381":
		return BLS12381, nil
	}
	return 0, fmt.Errorf("unknown curve %.40q: use bn254 or bls12-381", name)
}

// String returns "bn254" or "bls12-381".
func (c Curve) String() string {
	switch c {
	case BN254:
		return "bn254"
	case BLS12381:
		return "bls12-381"
	}
	return fmt.Sprintf("Curve(%d)", uint8(c))
}

// Modulus returns r, the order of both groups and of the scalar field.
func (c Curve) Modulus() *big.Int { return c.fr().Modulus().Big() }

// ScalarBits returns the length of r in bits.
func (c Curve) ScalarBits() int { return c.Modulus().BitLen() }

// PointSize returns the size in bytes of a point of g.
func (c Curve) PointSize(g Group) int { return c.group(g).PointSize() }

// Generator returns the standard generator of g.
func (c Curve) Generator(g Group) Point { return c.point(g, c.group(g).Generator()) }

// Infinity returns the identity of g.
func (c Curve) Infinity(g Group) Point { return Point{curve: c, group: g} }

func (c Curve) known() bool               { return c == BN254 || c == BLS12381 }
func (c Curve) fr() curve.Field           { return curve.ID(c).Fr() }
func (c Curve) group(g Group) curve.Group { return curve.ID(c).Group(int(g)) }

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
type Scalar = curve.Scalar

// ScalarFromBig returns v modulo r. v may be negative.
func (c Curve) ScalarFromBig(v *big.Int) Scalar {
	s, _ := curve.ScalarFromBig(new(big.Int).Mod(v, c.Modulus()))
	return s
}
