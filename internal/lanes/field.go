// Package lanes does the same arithmetic on many field elements or points at once, eight to a register.
//
// A processor with AVX-512 IFMA runs generated assembly. Any other runs gnark-crypto's vectors behind the same
// methods. Either way a value is gnark-crypto's: reduced, and in Montgomery form.
package lanes

//go:generate go run -C generate . -out ../kernels_amd64.s -stubs ../kernels_amd64.go -pkg lanes

import (
	"math/big"
	"math/bits"
	"slices"
	"unsafe"
)

// Width is how many elements a block has.
const Width = 8

// A Vec is whole blocks of elements, in a layout that only its [Field] knows. All zeros is zero.
type Vec []uint64

// A Mask has a byte for each block, with a bit for each of its elements.
type Mask []byte

// Set sets an element's bit to 1 if bit is, and else leaves it.
func (m Mask) Set(i int, bit uint32) { m[i/Width] |= byte(bit) << (i % Width) }

// Any reports whether a bit is set.
func (m Mask) Any() bool { return slices.ContainsFunc(m, func(b byte) bool { return b != 0 }) }

// kernels work element by element, on vectors of one length. z may be any operand.
type kernels interface {
	Mul(z, x, y Vec)
	Add(z, x, y Vec)
	Sub(z, x, y Vec)
	Square(z, x Vec)
	// Dot sets z to ab + cd.
	Dot(z, a, b, c, d Vec)
	// Load sets element i of z to the one that starts at memory[stride*at[i]], and Store does the reverse.
	// If elements of one block have the same index, Store writes the first.
	Load(z Vec, memory []uint64, stride int, at []uint32)
	Store(memory []uint64, stride int, at []uint32, x Vec)
	// Zeros marks the elements that are zero.
	Zeros(m Mask, x Vec)
	// Choose copies the marked elements.
	Choose(z, x Vec, m Mask)
}

// A Field is the arithmetic modulo one prime. It is safe for concurrent use.
type Field struct {
	kernels
	// Words is the length of an element in memory.
	Words int

	block     int // the length of one in a Vec
	one       []uint64
	prime     *big.Int
	modulus   []uint64 // its words
	invertAll func(elements []uint64)
	wide      *wide // nil if the kernels are gnark-crypto's
}

// NewField returns the field of gnark-crypto's type E, whose vector is V.
func NewField[E comparable, V ~[]E, PE element[E], PV vector[V, E]](modulus *big.Int, invertAll func([]E) []E) *Field {
	one := make([]E, 1)
	PE(&one[0]).SetOne()
	f := &Field{kernels: portable[E, V, PV]{}, one: View[uint64](one), prime: modulus}
	f.Words, f.block = len(f.one), Width*len(f.one)
	for _, word := range modulus.Bits() {
		f.modulus = append(f.modulus, uint64(word))
	}
	f.invertAll = func(words []uint64) { copy(View[E](words), invertAll(View[E](words))) }
	if HasIFMA {
		f.wide = newWide(modulus, f.Words)
		f.kernels, f.block = f.wide, f.wide.block
	}
	return f
}

// Name says which arithmetic new fields have.
func Name() string {
	if HasIFMA {
		return "avx512-ifma"
	}
	return "portable"
}

// IsWide reports whether the field runs on AVX-512 IFMA.
func (f *Field) IsWide() bool { return f.wide != nil }

// View reinterprets a slice. Neither element type may hold pointers. The
// result may be unaligned, which every supported processor allows.
func View[To, From any](s []From) []To {
	n := uintptr(len(s)) * unsafe.Sizeof(s[0]) / unsafe.Sizeof(*new(To))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), n)
}

// Blocks returns how many hold n elements.
func Blocks(n int) int { return (n + Width - 1) / Width }

// Make returns a vector of zeros, on the boundary of a cache line.
func (f *Field) Make(blocks int) Vec {
	const line = 8
	v := make(Vec, blocks*f.block+line)
	return v[-uintptr(unsafe.Pointer(&v[0]))/8%line:][:blocks*f.block]
}

// Cut returns the first blocks of a vector, and the rest.
func (f *Field) Cut(v Vec, blocks int) (first, rest Vec) {
	return v[:blocks*f.block], v[blocks*f.block:]
}

// Fill sets every element to one that is in memory.
func (f *Field) Fill(z Vec, element []uint64) {
	f.Load(z[:f.block], element, f.Words, first[:])
	for done := f.block; done < len(z); done *= 2 {
		copy(z[done:], z[:done])
	}
}

var first, inTurn = [Width]uint32{}, [Width]uint32{0, 1, 2, 3, 4, 5, 6, 7}

// Negate negates an element in memory.
func (f *Field) Negate(x []uint64) {
	var borrow, union uint64
	for _, word := range x {
		union |= word
	}
	for i := 0; i < len(x) && union != 0; i++ {
		x[i], borrow = bits.Sub64(f.modulus[i], x[i], borrow)
	}
}

// Invert sets z, which must not be x, to the inverses of elements that are not zero. That takes three products for
// each, and one inversion in all. It overwrites spare, which must be twice as long as x.
func (f *Field) Invert(z, x, spare Vec) {
	if len(x) == f.block {
		elements := spare[:Width*f.Words]
		f.Store(elements, f.Words, inTurn[:], x)
		f.invertAll(elements)
		f.Load(z, elements, f.Words, inTurn[:])
		return
	}
	// Invert the products of the two halves, and any block that is left over.
	low, rest := f.Cut(x, len(x)/f.block/2)
	n := len(low)
	high, odd := rest[:n], rest[n:]
	products := spare[:len(rest)]
	f.Mul(products[:n], low, high)
	copy(products[n:], odd)
	f.Invert(z[n:], products, spare[len(rest):])
	f.Mul(z[:n], z[n:2*n], high)
	f.Mul(z[n:2*n], z[n:2*n], low)
}
