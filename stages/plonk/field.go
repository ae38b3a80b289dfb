package plonk

import (
	"math/big"

	"github.com/sourcegraph/conc/iter"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

type scalar = curve.Scalar

var one = scalar{1}

// field is the arithmetic of plain scalars on the host.
type field struct {
	arith.Field
	curve curve.Curve
}

func fieldOf(c curve.Curve) field { return field{arith.ID(c).Fr(), c} }

func (f field) add(terms ...scalar) (sum scalar) {
	for _, term := range terms {
		sum = f.Add(sum, term)
	}
	return sum
}

func (f field) mul(factors ...scalar) scalar {
	product := one
	for _, factor := range factors {
		product = f.Mul(product, f.ToMontgomery(factor))
	}
	return product
}

func (f field) neg(x scalar) scalar { return f.Sub(scalar{}, x) }

func (f field) inverse(x scalar) scalar { return f.FromMontgomery(f.Inverse(f.ToMontgomery(x))) }

func (f field) pow(x scalar, exponent int) scalar {
	return f.FromMontgomery(f.Exp(f.ToMontgomery(x), uint64(exponent)))
}

// convolve returns the product of short polynomials.
func (f field) convolve(factors ...[]scalar) []scalar {
	product := []scalar{one}
	for _, factor := range factors {
		next := make([]scalar, len(product)+len(factor)-1)
		for i, x := range product {
			for j, y := range factor {
				next[i+j] = f.add(next[i+j], f.mul(x, y))
			}
		}
		product = next
	}
	return product
}

// fromBytes reads a big-endian number modulo r.
func (f field) fromBytes(b []byte) scalar { return f.curve.ScalarFromBig(new(big.Int).SetBytes(b)) }

// A multiple is a point times a scalar.
type multiple struct {
	factor scalar
	point  curve.Point
}

// plus adds a few multiples to a point.
func plus(sum curve.Point, multiples ...multiple) curve.Point {
	for _, product := range iter.Map(multiples, func(m *multiple) curve.Point { return m.point.Mul(m.factor) }) {
		sum = sum.Add(product)
	}
	return sum
}
