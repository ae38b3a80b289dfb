// Package number is circom's arithmetic: its operators on elements of a prime
// field. Most values in real circuits are bits, words or small negative numbers,
// so a value that fits a machine word is kept and computed in one.
package number

import "github.com/provegraph/provegraph/internal/arith"

// A Value is an element of the field. Each element has one form: an integer in
// [-Limit, Limit) is in Small, and any other is in Big, plain, with Small set to Large.
type Value struct {
	Small int64
	Big   arith.Scalar
}

// The values of [Value.Small] that are not numbers.
const (
	// Limit bounds small values, so that the sum of two cannot overflow.
	Limit = 1 << 62
	// Large means that the value is in Big.
	Large = Limit
	// Garbage is what a variable holds before it is assigned. Like a NaN, it is
	// the result of every operation that depends on it.
	Garbage = Limit + 1
	// Reserved and what lies above it are free for other packages' own marks.
	Reserved = Limit + 2
)

// IsSmall reports whether n is in the range of small values.
func IsSmall(n int64) bool { return n+Limit >= 0 }

// AreSmall is [IsSmall] for three numbers, with one branch.
func AreSmall(x, y, z int64) bool { return (x+Limit)|(y+Limit)|(z+Limit) >= 0 }

// AreTiny reports whether three numbers are so small that x*y + z<<30 is small.
func AreTiny(x, y, z int64) bool {
	const limit = 1 << 30
	return uint64((x+limit)|(y+limit)|(z+limit)) < 2*limit
}

// Set copies a to v. It goes by words, because a wider load would wait for the stores that wrote them.
func (v *Value) Set(a *Value) {
	v.Small, v.Big[0], v.Big[1], v.Big[2], v.Big[3] = a.Small, a.Big[0], a.Big[1], a.Big[2], a.Big[3]
}

// Equal reports whether v and a are the same element. Garbage equals nothing.
func (v *Value) Equal(a *Value) bool {
	return v.Small == a.Small && (IsSmall(v.Small) || v.Small == Large && v.Big == a.Big)
}

// An Op is an operator with two operands. circom's unary operators are written
// with these: -a is 0 - a, !a is a == 0, and ~a is Complement(a, 0).
type Op uint8

// The operators. Comparisons take an element above p/2 as negative, and give 0 or 1.
// Bitwise operators work on the representative in [0, p), keep as many bits as p
// has, and then reduce.
const (
	Add Op = iota
	Sub
	Mul
	Div // a times the inverse of b, and 0 if b is 0
	Pow
	Quotient  // of integers, and 0 if b is 0
	Remainder // of integers, and 0 if b is 0
	Eq
	Neq
	Lt
	Gt
	Leq
	Geq
	And // logical
	Or  // logical
	Shl // a negative b shifts right
	Shr // a negative b shifts left
	BitAnd
	BitOr
	BitXor
	Complement // of a's bits
	Sqrt       // the root of a that is at most p/2, and 0 if there is none

	// Ops is the number of operators.
	Ops
)

// Bool returns 1 for true and 0 for false.
func Bool(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
