package arith

import (
	"fmt"
	"io"
	"math/big"
	"slices"
)

// ScalarSize is the size of a [Scalar] in bytes.
const ScalarSize = 32

// Scalar is a 256-bit number in little-endian limbs.
type Scalar [4]uint64

// ScalarFromBig converts v, and reports false if it is negative or needs more
// than 256 bits.
func ScalarFromBig(v *big.Int) (Scalar, bool) {
	var s Scalar
	if v.Sign() < 0 || v.BitLen() > 8*ScalarSize {
		return s, false
	}
	PutLittleEndian(bytesOf(&s), v)
	return s, true
}

// Big returns s as a big integer.
func (s Scalar) Big() *big.Int { return LittleEndian(bytesOf(&s)) }

// IsZero reports whether s is zero.
func (s Scalar) IsZero() bool { return s[0]|s[1]|s[2]|s[3] == 0 }

// Less reports whether s is less than t.
func (s Scalar) Less(t Scalar) bool {
	for i := len(s) - 1; i > 0; i-- {
		if s[i] != t[i] {
			return s[i] < t[i]
		}
	}
	return s[0] < t[0]
}

// Format prints a placeholder for every verb, because a scalar is usually a
// secret. Use [Scalar.Big] to print the value.
func (Scalar) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "Scalar(hidden)") }

// Bytes returns the memory of s, without copying.
func Bytes(s []Scalar) []byte { return View[byte](s) }

// Scalars returns b as scalars, without copying.
func Scalars(b []byte) []Scalar { return View[Scalar](b) }

// LittleEndian returns the number that b holds, lowest byte first.
func LittleEndian(b []byte) *big.Int {
	b = slices.Clone(b)
	slices.Reverse(b)
	return new(big.Int).SetBytes(b)
}

// PutLittleEndian fills dst with v, lowest byte first.
func PutLittleEndian(dst []byte, v *big.Int) { slices.Reverse(v.FillBytes(dst)) }
