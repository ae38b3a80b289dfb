package solve

import (
	"math/bits"

	"github.com/holiman/uint256"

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

// set is *z = *x, for which the compiler would call memmove.
func set(z, x *scalar) { z[0], z[1], z[2], z[3] = x[0], x[1], x[2], x[3] }

func isSmall(x *scalar) bool { return x[1]|x[2]|x[3] == 0 }

// isZero reads x word by word. A copy would stall on the stores that have just written it.
func isZero(x *scalar) bool { return x[0] == 0 && isSmall(x) }

// reduce sets z to a number of five words modulo r. The number must be less than r * 2^64.
func (f *field) reduce(z *scalar, s0, s1, s2, s3, s4 uint64) {
	if s4 != 0 || s3>>1 > f.r[3] {
		// Dividing the top bits by those of r, rounded up, gives a quotient that is at most 3 too small.
		shift := uint(bits.LeadingZeros64(f.r[3]))
		q, _ := bits.Div64(s4<<shift|s3>>(64-shift), s3<<shift|s2>>(64-shift), f.r[3]<<shift|f.r[2]>>(64-shift)+1)
		p0, p1, p2, p3, p4 := timesWord(&f.r, q)
		var b uint64
		s0, b = bits.Sub64(s0, p0, 0)
		s1, b = bits.Sub64(s1, p1, b)
		s2, b = bits.Sub64(s2, p2, b)
		s3, b = bits.Sub64(s3, p3, b)
		s4, _ = bits.Sub64(s4, p4, b)
	}
	for {
		d0, b := bits.Sub64(s0, f.r[0], 0)
		d1, b := bits.Sub64(s1, f.r[1], b)
		d2, b := bits.Sub64(s2, f.r[2], b)
		d3, b := bits.Sub64(s3, f.r[3], b)
		d4, b := bits.Sub64(s4, 0, b)
		if b != 0 {
			z[0], z[1], z[2], z[3] = s0, s1, s2, s3
			return
		}
		s0, s1, s2, s3, s4 = d0, d1, d2, d3, d4
	}
}

func timesWord(x *scalar, k uint64) (p0, p1, p2, p3, p4 uint64) {
	h0, p0 := bits.Mul64(x[0], k)
	h1, p1 := bits.Mul64(x[1], k)
	h2, p2 := bits.Mul64(x[2], k)
	p4, p3 = bits.Mul64(x[3], k)
	p1, c := bits.Add64(p1, h0, 0)
	p2, c = bits.Add64(p2, h1, c)
	p3, c = bits.Add64(p3, h2, c)
	return p0, p1, p2, p3, p4 + c
}

// scale sets z to k * x.
func (f *field) scale(z, x *scalar, k uint64) {
	p0, p1, p2, p3, p4 := timesWord(x, k)
	f.reduce(z, p0, p1, p2, p3, p4)
}

// negate sets z to -x.
func (f *field) negate(z, x *scalar) {
	var minus scalar
	f.sub(&minus, x)
	set(z, &minus)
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
		z[0], z[1], z[2], z[3] = low, high, 0, 0
	case isSmall(x):
		f.scale(z, y, x[0])
	case isSmall(y):
		f.scale(z, x, y[0])
	default:
		f.MulInto(z, x, y)
		f.MulInto(z, z, &f.rSquared)
	}
}

// A coefficient is kept in both forms. The plain one is that of its negative if that is small.
type coefficient struct {
	plain, montgomery scalar
	negative          bool
	length            uint16 // in bits, if it is a power of two
}

func (f *field) coefficient(montgomery scalar) coefficient {
	c := coefficient{plain: f.FromMontgomery(montgomery), montgomery: montgomery}
	var minus scalar
	f.negate(&minus, &c.plain)
	if !isSmall(&c.plain) && isSmall(&minus) {
		return coefficient{plain: minus, montgomery: f.Sub(scalar{}, montgomery), negative: true}
	}
	if x := &c.plain; bits.OnesCount64(x[0])+bits.OnesCount64(x[1])+bits.OnesCount64(x[2])+bits.OnesCount64(x[3]) == 1 {
		c.length = uint16((*uint256.Int)(x).BitLen())
	}
	return c
}
