package number

import "math/bits"

// Apply sets d to a op b. d may be a or b.
func (f *Field) Apply(op Op, d, a, b *Value) {
	if x, y := a.Small, b.Small; IsSmall(x) && IsSmall(y) {
		if z := applySmall(op, x, y); IsSmall(z) {
			d.Small = z
			return
		}
	} else if x == Garbage || y == Garbage {
		d.Small = Garbage
		if op == And && (x == 0 || y == 0) {
			d.Small = 0
		}
		return
	}
	f.applyLarge(op, d, a, b)
}

// applySmall returns something outside the small range if it has no answer.
func applySmall(op Op, x, y int64) int64 {
	switch op {
	case Add:
		return x + y
	case Sub:
		return x - y
	case Mul:
		return MulSmall(x, y)
	case Eq:
		return Bool(x == y)
	case Neq:
		return Bool(x != y)
	case Lt:
		return Bool(x < y)
	case Gt:
		return Bool(x > y)
	case Leq:
		return Bool(x <= y)
	case Geq:
		return Bool(x >= y)
	case And:
		return Bool(x != 0 && y != 0)
	case Or:
		return Bool(x != 0 || y != 0)
	}
	if x|y < 0 { // the other operators see p + x, which is large
		return Large
	}
	switch {
	case op == BitAnd:
		return x & y
	case op == BitOr:
		return x | y
	case op == BitXor:
		return x ^ y
	case op == Shr:
		return x >> y
	case op == Shl && y < 62 && x < Limit>>y:
		return x << y
	case op == Quotient && y != 0:
		return x / y
	case op == Remainder && y != 0:
		return x % y
	}
	return Large
}

// MulSmall returns x times y. The result is small only if it is right, whatever
// marks x and y hold.
func MulSmall(x, y int64) int64 {
	high, low := bits.Mul64(uint64(x), uint64(y))
	// The high word of the signed product must only extend the sign of the low one.
	if int64(high)-x>>63&y-y>>63&x != int64(low)>>63 || low == 1<<64-Limit {
		return Large
	}
	return int64(low)
}
