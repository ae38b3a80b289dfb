package program

import (
	"math/bits"

	"github.com/provegraph/provegraph/stages/calculator/internal/number"
)

func commutes(op number.Op) bool {
	switch op {
	case number.Add, number.Mul, number.Eq, number.Neq, number.And, number.Or, number.BitAnd, number.BitOr, number.BitXor:
		return true
	}
	return false
}

// simplify returns a cheaper form of x op y, if it knows one. If op commutes and
// an operand is constant, that is y.
func (b *Builder) simplify(op number.Op, x, y Node) (Node, bool) {
	switch op {
	case number.Add:
		if y == Zero {
			return x, true
		}
		if negated := b.nodes[x]; negated.op == opcode(number.Sub) && negated.a == Zero {
			return b.Apply(number.Sub, y, negated.b), true
		}
		return b.joinBits(x, y)
	case number.Sub:
		if x == One && b.width(y) == 1 {
			return b.Apply(number.Eq, y, Zero), true
		}
		return x, y == Zero
	case number.Mul:
		if y == One {
			return x, true
		}
		if n, ok := b.cancel(x, y); ok {
			return n, true
		}
		return b.cancel(y, x)
	case number.Div:
		if b.Value(y) != nil {
			return b.Apply(number.Mul, x, b.Apply(number.Div, One, y)), true
		}
	case number.Eq:
		if y == One && b.width(x) == 1 {
			return x, true
		}
		if inner := b.nodes[x]; y == Zero && inner.op == opcode(number.Neq) {
			return b.Apply(number.Eq, inner.a, inner.b), true
		}
		return One, x == y
	case number.Gt:
		return b.Apply(number.Lt, y, x), true
	case number.Leq:
		return b.Apply(number.Geq, y, x), true
	case number.Neq:
		return x, y == Zero && b.width(x) == 1
	case number.And:
		if y == Zero {
			return Zero, true
		}
		return x, y == One && b.width(x) == 1
	case number.Or:
		return x, y == Zero && b.width(x) == 1
	case number.Shr:
		if by := b.Value(y); by != nil && uint64(by.Small) < uint64(b.field.Bits()) {
			return b.extract(x, uint(by.Small), b.field.Bits()), true
		}
	case number.Quotient:
		if n, ok := b.log2(y, 0); ok {
			return b.extract(x, n, b.field.Bits()), true
		}
	case number.Remainder:
		if n, ok := b.log2(y, 0); ok {
			return b.extract(x, 0, n), true
		}
	case number.BitAnd:
		if n, ok := b.log2(y, 1); ok {
			return b.extract(x, 0, n), true
		}
	}
	return 0, false
}

// log2 returns k if n is the constant 2^k - less.
func (b *Builder) log2(n Node, less uint64) (k uint, ok bool) {
	v := b.Value(n)
	if v == nil || v.Small < 0 || v.Small == number.Garbage {
		return 0, false
	}
	limbs, ones := v.Big, 0
	if v.Small != number.Large {
		limbs = [4]uint64{uint64(v.Small)}
	}
	for i, limb := range limbs {
		limb, less = bits.Add64(limb, less, 0)
		if limb != 0 {
			k, ones = uint(64*i+bits.TrailingZeros64(limb)), ones+bits.OnesCount64(limb)
		}
	}
	return k, ones == 1
}

// A bitRange is the argument of opExtract.
type bitRange uint32

func newBitRange(shift, width uint) bitRange { return bitRange(shift<<16 | width) }
func (r bitRange) shift() uint               { return uint(r >> 16) }
func (r bitRange) width() uint               { return uint(r & 0xffff) }

func (b *Builder) width(n Node) uint { return uint(b.nodes[n].width) }

// bound returns the width of a new node.
func (b *Builder) bound(n node) uint {
	x, y := b.width(n.a), b.width(n.b)
	switch op := number.Op(n.op); {
	case n.op == opConstant:
		return b.field.BitLen(&b.constants[n.c])
	case n.op == opExtract:
		return bitRange(n.c).width()
	case n.op == opSelect:
		return max(y, b.width(Node(n.c)))
	case op >= number.Eq && op <= number.Or:
		return 1
	case op == number.Add:
		return max(x, y) + 1
	case op == number.Mul && min(x, y) == 1:
		return max(x, y)
	case op == number.Mul:
		return x + y
	}
	return b.field.Bits()
}

// condition returns the simplest value whose being 0 or not says whether n is.
func (b *Builder) condition(n Node) (_ Node, negated bool) {
	x := b.nodes[n]
	if op := number.Op(x.op); x.b != Zero || op != number.Eq && op != number.Neq {
		return n, false
	}
	n, negated = b.condition(x.a)
	return n, negated != (x.op == opcode(number.Eq))
}

func (b *Builder) extract(x Node, shift, width uint) Node {
	has := b.width(x)
	switch {
	case shift >= has || width == 0:
		return Zero
	case shift == 0 && width >= has:
		return x
	}
	width = min(width, has-shift)
	if inner := &b.nodes[x]; inner.op == opExtract {
		x, shift = inner.a, shift+bitRange(inner.c).shift()
	}
	return b.pure(node{op: opExtract, a: x, c: uint32(newBitRange(shift, width))})
}

// cancel knows the products with which circuits check a bit, and test a value for zero.
func (b *Builder) cancel(x, y Node) (Node, bool) {
	is := func(n Node, op number.Op, left, right Node) bool {
		return b.nodes[n].op == opcode(op) && b.nodes[n].a == left && b.nodes[n].b == right
	}
	switch v := b.nodes[y].b; {
	case y == Zero, is(y, number.Eq, x, Zero), is(y, number.Sub, x, One) && b.width(x) == 1:
		return Zero, true
	case is(y, number.Div, One, x):
		return b.Apply(number.Neq, x, Zero), true
	case is(y, number.Div, One, v) && is(x, number.Sub, Zero, v):
		return b.Apply(number.Sub, Zero, b.Apply(number.Neq, v, Zero)), true
	}
	return 0, false
}

// joinBits undoes a decomposition into bits, which Num2Bits and its like add up
// again in order to check it: n bits of a value, plus 2^n times its next bits, are
// one longer run of its bits.
func (b *Builder) joinBits(x, y Node) (Node, bool) {
	low, product := b.nodes[x], b.nodes[y]
	if low.op != opExtract || product.op != opcode(number.Mul) {
		return 0, false
	}
	high, r := b.nodes[product.a], bitRange(low.c)
	if high.op != opExtract || high.a != low.a || bitRange(high.c).shift() != r.shift()+r.width() {
		return 0, false
	}
	if k, ok := b.log2(product.b, 0); !ok || k != r.width() {
		return 0, false
	}
	return b.extract(low.a, r.shift(), r.width()+bitRange(high.c).width()), true
}
