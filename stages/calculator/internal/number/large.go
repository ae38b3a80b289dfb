package number

import (
	"math/big"
	"math/bits"
	"sync"

	"github.com/holiman/uint256"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/lockstep"
)

// A Field computes in one curve's scalar field, for one goroutine at a time.
type Field struct {
	// Invert, if it is set, inverts the large values.
	Invert lockstep.Inverter

	fr            arith.Field
	bits          uint
	p, half, mask uint256.Int
	lowestSmall   uint256.Int // p - Limit
	one, rSquared arith.Scalar

	x, y, z  uint256.Int // operands and result, kept here so that they are not allocated
	inverses func() *[smallInverses]arith.Scalar
}

const smallInverses = 1 << 12

// inverses has those of small numbers by curve, which is what circomlib's IsEqual mostly divides by.
var inverses = map[curve.Curve]func() *[smallInverses]arith.Scalar{}

func init() {
	for _, c := range curve.All() {
		inverses[c] = sync.OnceValue(func() *[smallInverses]arith.Scalar {
			f, table := NewField(c), &[smallInverses]arith.Scalar{1: {1}}
			for i := uint64(2); i < smallInverses; i++ { // 1/i is -(p \ i) / (p % i)
				f.x.DivMod(&f.p, uint256.NewInt(i), &f.y)
				f.mul(&f.z, f.x.Sub(&f.p, &f.x), (*uint256.Int)(&table[f.y[0]]))
				table[i] = arith.Scalar(f.z)
			}
			return table
		})
	}
}

// NewField returns the scalar field of c.
func NewField(c curve.Curve) *Field {
	fr := arith.ID(c).Fr()
	f := &Field{fr: fr, p: uint256.Int(fr.Modulus()), one: arith.Scalar{1}, rSquared: fr.ToMontgomery(fr.One()), inverses: inverses[c]}
	f.bits = uint(f.p.BitLen())
	f.half.Rsh(&f.p, 1)
	f.mask.Rsh(f.mask.SetAllOne(), 256-f.bits)
	f.lowestSmall.SubUint64(&f.p, Limit)
	return f
}

// Bits returns the length of the modulus.
func (f *Field) Bits() uint { return f.bits }

// BitLen returns the length of a's representative in [0, p), and that of the modulus for garbage.
func (f *Field) BitLen(a *Value) uint {
	if a.Small == Garbage {
		return f.bits
	}
	return uint(f.plain(&f.x, a).BitLen())
}

// FromScalar sets d to s, which must be plain and less than the modulus.
func (f *Field) FromScalar(d *Value, s *arith.Scalar) { f.set(d, (*uint256.Int)(s)) }

// ToScalar sets d to a, which must not be garbage.
func (f *Field) ToScalar(d *arith.Scalar, a *Value) { *d = arith.Scalar(*f.plain(&f.x, a)) }

// plain returns a's representative in [0, p), in room if a is small.
func (f *Field) plain(room *uint256.Int, a *Value) *uint256.Int {
	switch {
	case a.Small == Large:
		return (*uint256.Int)(&a.Big)
	case a.Small < 0:
		return room.SubUint64(&f.p, uint64(-a.Small))
	}
	return room.SetUint64(uint64(a.Small))
}

func (f *Field) set(d *Value, z *uint256.Int) {
	switch {
	case z[3]|z[2]|z[1]|z[0]/Limit == 0:
		d.Small = int64(z[0])
	case z[3] == f.p[3] && !z.Lt(&f.lowestSmall):
		d.Small = int64(z[0] - f.p[0])
	default:
		d.Small, d.Big[0], d.Big[1], d.Big[2], d.Big[3] = Large, z[0], z[1], z[2], z[3] // by words, as z was written
	}
}

func (f *Field) applyLarge(op Op, d, a, b *Value) {
	x, y, z := f.plain(&f.x, a), f.plain(&f.y, b), &f.z
	switch op {
	case Add:
		f.reduce(z.Add(x, y))
	case Sub:
		if _, negative := z.SubOverflow(x, y); negative {
			z.Add(z, &f.p)
		}
	case Mul:
		f.mul(z, x, y)
	case Div:
		f.invert(z, y, b.Small)
		if a.Small != 1 {
			f.mul(z, z, x)
		}
	case Pow:
		f.pow(z, *x, *y)
	case Quotient:
		z.Div(x, y)
	case Remainder:
		z.Mod(x, y)
	case Shl, Shr:
		f.shift(z, x, y, op == Shl)
	case BitAnd:
		z.And(x, y)
	case BitOr:
		f.reduce(z.Or(x, y))
	case BitXor:
		f.reduce(z.Xor(x, y))
	case Complement:
		f.reduce(z.Xor(x, &f.mask))
	case Sqrt:
		f.sqrt(z, x)
	case And, Or:
		z.SetUint64(uint64(applySmall(op, a.Small, b.Small))) // a large value is not 0
	default:
		z.SetUint64(uint64(applySmall(op, f.compare(x, y), 0)))
	}
	f.set(d, z)
}

// ToMontgomery returns the factor with which [Field.ScaleAdd] multiplies by a.
func (f *Field) ToMontgomery(a *Value) *Value {
	var factor Value
	f.fr.MulInto(scalar(&f.z), scalar(f.plain(&f.x, a)), &f.rSquared)
	f.set(&factor, &f.z)
	return &factor
}

// ScaleAdd sets d to a times a factor in Montgomery form, plus c.
func (f *Field) ScaleAdd(d, a, factor, c *Value) {
	switch {
	case a.Small == 0:
		d.Set(c)
	case a.Small == Garbage || c.Small == Garbage:
		d.Small = Garbage
	default:
		f.fr.MulInto(scalar(&f.z), scalar(f.plain(&f.x, a)), scalar(f.plain(&f.y, factor)))
		f.reduce(f.z.Add(&f.z, f.plain(&f.x, c)))
		f.set(d, &f.z)
	}
}

func scalar(x *uint256.Int) *arith.Scalar { return (*arith.Scalar)(x) }

// reduce takes z from [0, 2p) to [0, p). It does not branch, since sums in the field fall on either side at random.
func (f *Field) reduce(z *uint256.Int) {
	z0, borrow := bits.Sub64(z[0], f.p[0], 0)
	z1, borrow := bits.Sub64(z[1], f.p[1], borrow)
	z2, borrow := bits.Sub64(z[2], f.p[2], borrow)
	z3, borrow := bits.Sub64(z[3], f.p[3], borrow)
	keep := -borrow
	z[0], z[1], z[2], z[3] = z0&^keep|z[0]&keep, z1&^keep|z[1]&keep, z2&^keep|z[2]&keep, z3&^keep|z[3]&keep
}

func (f *Field) mul(z, x, y *uint256.Int) {
	if min(x[3], y[3]) == 0 && uint(x.BitLen()+y.BitLen()) < f.bits {
		z.Mul(x, y)
		return
	}
	f.fr.MulInto(scalar(z), scalar(x), scalar(y))
	f.fr.MulInto(scalar(z), scalar(z), &f.rSquared)
}

// invert sets z to 1/y. small is y's [Value.Small].
func (f *Field) invert(z, y *uint256.Int, small int64) {
	switch {
	case 0 <= small && small < smallInverses:
		*scalar(z) = f.inverses()[small]
	case -smallInverses < small && small < 0:
		z.Sub(&f.p, (*uint256.Int)(&f.inverses()[-small]))
	default:
		f.fr.MulInto(scalar(z), scalar(y), &f.rSquared)
		if f.Invert != nil {
			f.Invert(scalar(z))
		} else {
			*scalar(z) = f.fr.Inverse(*scalar(z))
		}
		f.fr.MulInto(scalar(z), scalar(z), &f.one)
	}
}

func (f *Field) pow(z *uint256.Int, x, exponent uint256.Int) {
	f.x = x
	base, power := scalar(&f.x), scalar(z)
	f.fr.MulInto(base, base, &f.rSquared)
	*power = f.fr.One()
	for i := exponent.BitLen() - 1; i >= 0; i-- {
		f.fr.MulInto(power, power, power)
		if exponent[i/64]>>(i%64)&1 != 0 {
			f.fr.MulInto(power, power, base)
		}
	}
	f.fr.MulInto(power, power, &f.one)
}

func (f *Field) shift(z, x, y *uint256.Int, left bool) {
	by := *y
	if by.Gt(&f.half) {
		by.Sub(&f.p, y)
		left = !left
	}
	switch {
	case !by.LtUint64(uint64(f.bits)):
		z.Clear()
	case left:
		f.reduce(z.And(z.Lsh(x, uint(by[0])), &f.mask))
	default:
		z.Rsh(x, uint(by[0]))
	}
}

func (f *Field) sqrt(z, x *uint256.Int) {
	z.Clear()
	if root := new(big.Int).ModSqrt(x.ToBig(), f.p.ToBig()); root != nil {
		z.SetFromBig(root)
	}
	if z.Gt(&f.half) {
		z.Sub(&f.p, z)
	}
}

// compare returns the sign of x - y.
func (f *Field) compare(x, y *uint256.Int) int64 {
	if order := Bool(y.Gt(&f.half)) - Bool(x.Gt(&f.half)); order != 0 {
		return order
	}
	return int64(x.Cmp(y))
}
