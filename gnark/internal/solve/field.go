package solve

import (
	"math/bits"

	"github.com/provegraph/provegraph/internal/arith"
)

// field has the arithmetic of the inner loops, which an interface's calls would slow down.
// Its arguments should be on the heap, since a product makes them escape.
type field struct {
	arith.Field
	r, rSquared scalar
}

func newField(f arith.Field) field {
	return field{f, f.Modulus(), f.ToMontgomery(f.One())}
}

func isSmall(x *scalar) bool { return x[1]|x[2]|x[3] == 0 }

// add sets z to z + x.
func (f *field) add(z, x *scalar) {
	s0, c := bits.Add64(z[0], x[0], 0)
	s1, c := bits.Add64(z[1], x[1], c)
	s2, c := bits.Add64(z[2], x[2], c)
	s3, _ := bits.Add64(z[3], x[3], c)
	if s3 >= f.r[3] {
		d0, b := bits.Sub64(s0, f.r[0], 0)
		d1, b := bits.Sub64(s1, f.r[1], b)
		d2, b := bits.Sub64(s2, f.r[2], b)
		if d3, b := bits.Sub64(s3, f.r[3], b); b == 0 {
			s0, s1, s2, s3 = d0, d1, d2, d3
		}
	}
	z[0], z[1], z[2], z[3] = s0, s1, s2, s3
}

// sub sets z to z - x.
func (f *field) sub(z, x *scalar) {
	d0, b := bits.Sub64(z[0], x[0], 0)
	d1, b := bits.Sub64(z[1], x[1], b)
	d2, b := bits.Sub64(z[2], x[2], b)
	d3, b := bits.Sub64(z[3], x[3], b)
	if b != 0 {
		d0, b = bits.Add64(d0, f.r[0], 0)
		d1, b = bits.Add64(d1, f.r[1], b)
		d2, b = bits.Add64(d2, f.r[2], b)
		d3, _ = bits.Add64(d3, f.r[3], b)
	}
	z[0], z[1], z[2], z[3] = d0, d1, d2, d3
}

// mul sets z to the product of two plain values.
func (f *field) mul(z, x, y *scalar) {
	switch {
	case isSmall(x) && isSmall(y):
		high, low := bits.Mul64(x[0], y[0])
		*z = scalar{low, high}
	case *x == scalar{1}:
		*z = *y
	case *y == scalar{1}:
		*z = *x
	default:
		f.MulInto(z, x, y)
		f.MulInto(z, z, &f.rSquared)
	}
}

// A coefficient is kept in both forms. The plain one is that of its negative if that is small.
type coefficient struct {
	plain, montgomery scalar
	negative          bool
}

func (f *field) coefficient(montgomery scalar) coefficient {
	c := coefficient{plain: f.FromMontgomery(montgomery), montgomery: montgomery}
	var minus scalar
	if f.sub(&minus, &c.plain); !isSmall(&c.plain) && isSmall(&minus) {
		return coefficient{minus, f.Sub(scalar{}, montgomery), true}
	}
	return c
}
