package circuit

import "github.com/consensys/gnark-crypto/ecc/bls12-381/fr"

// bit is a variable that holds 0 or 1, or its negation. Its lowest bit is its value, the
// next says whether it is negated, and the rest are the variable. A constant is the
// variable one or its negation.
//
// Gates fold constants and negations without a constraint. Which operand stands on which
// side of a constraint is fixed by the network's keys, and so is the order of the cases.
type bit uint32

const (
	yes bit = 1
	no      = yes ^ 3
)

func constant(value uint32) bit { return no ^ bit(3*value) }

func (x bit) value() uint32      { return uint32(x & 1) }
func (x bit) negated() bool      { return x&2 != 0 }
func (x bit) variable() variable { return variable(x >> 2) }
func (x bit) isConstant() bool   { return x < 4 }
func (x bit) not() bit           { return x ^ 3 }
func (x bit) sum() sum           { return sum{}.plusBit(unit, x) }

// gate adds a variable whose constraint, which the caller adds, forces it to be a bit.
func (b *builder) gate(value uint32) bit {
	if b.witness != nil {
		b.witness.bit(value)
	}
	b.next++
	return bit(b.next-1)<<2 | bit(value)
}

// bit adds a variable with the constraint (1 - x) × x = 0.
func (b *builder) bit(value uint32) bit {
	x := b.gate(value)
	if b.rows != nil {
		b.rows.add(x.not().sum(), x.sum(), nil)
	}
	return x
}

// bits adds the n lowest bits of a value, lowest first.
func (b *builder) bits(value uint64, n int) []bit {
	list := make([]bit, n)
	for i := range list {
		list[i] = b.bit(uint32(value >> i & 1))
	}
	return list
}

// plainFirst puts an operand that is not negated before one that is.
func plainFirst(x, y bit) (bit, bit) {
	if x.negated() && !y.negated() {
		return y, x
	}
	return x, y
}

// xor works on the variables themselves, and moves their negations to the result.
//
//	2x × y = x + y - z
func (b *builder) xor(x, y bit) bit {
	switch {
	case x.isConstant():
		return y ^ bit(3*x.value())
	case y.isConstant():
		return x ^ bit(3*y.value())
	}
	flip := uint32(x^y) >> 1 & 1
	z := b.gate((x ^ y).value() ^ flip)
	if b.rows != nil {
		x, y := plainFirst(x, y)
		b.rows.add(sum{{x.variable(), powersOfTwo[1]}}, of(y.variable()), of(x.variable(), y.variable()).minus(z.variable()))
	}
	return z ^ bit(3*flip)
}

// and adds x × y = z.
func (b *builder) and(x, y bit) bit {
	switch {
	case x == no || y == yes:
		return x
	case y == no || x == yes:
		return y
	}
	z := b.gate((x & y).value())
	if b.rows != nil {
		x, y := plainFirst(x, y)
		b.rows.add(x.sum(), y.sum(), z.sum())
	}
	return z
}

func (b *builder) or(x, y bit) bit { return b.and(x.not(), y.not()).not() }

// choose returns y if x is set, and otherwise z.
//
//	(y - z) × x = result - z
func (b *builder) choose(x, y, z bit) bit {
	switch {
	case x == no:
		return z
	case y == no:
		return b.and(x.not(), z)
	case z == no:
		return b.and(x, y)
	case z == yes:
		return b.or(x.not(), y)
	case y == yes:
		return b.or(x, z)
	}
	result := b.gate((x&y | ^x&z).value())
	if b.rows != nil {
		b.rows.add(y.sum().plusBit(negated(unit), z), x.sum(), result.sum().plusBit(negated(unit), z))
	}
	return result
}

// majority returns the value that at least two of its operands have.
//
//	(2yz - y - z) × x = yz - result
func (b *builder) majority(x, y, z bit) bit {
	switch {
	case x == no:
		return b.and(y, z)
	case y == no:
		return b.and(x, z)
	case z == no:
		return b.and(x, y)
	case z == yes:
		return b.or(x, y)
	case y == yes:
		return b.or(x, z)
	case x == yes:
		return b.or(y, z)
	}
	result := b.gate((x&y | x&z | y&z).value())
	both := b.and(y, z)
	if b.rows != nil {
		minus := negated(unit)
		b.rows.add(sum{}.plusBit(powersOfTwo[1], both).plusBit(minus, y).plusBit(minus, z), x.sum(), both.sum().minus(result.variable()))
	}
	return result
}

// valueOf returns the number that at most 254 bits spell, lowest first.
func valueOf(bits []bit) fr.Element {
	var bytes [fr.Bytes]byte
	for i, x := range bits {
		bytes[i/8] |= byte(x.value()) << (i % 8)
	}
	value, _ := fr.LittleEndian.Element(&bytes)
	return value
}
