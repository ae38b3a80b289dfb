package curve

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/provegraph/provegraph/internal/arith"
)

// Packing is a compact form for vectors in which most elements can only be 0 or 1.
// The others are called wide, and are the same ones in every vector.
//
// A packed vector is itself a list of scalars. The first of those hold a bit for
// each element, which is zero for a wide one. Then come the wide elements in order,
// in Montgomery form. A Packing is safe for concurrent use.
type Packing struct {
	curve  Curve
	length int
	wide   []uint64
	before []uint32 // how many wide elements precede each word, and then how many there are
}

// NewPacking describes vectors of n elements of the scalar field of c. Element e is
// wide if bit e%64 of wide[e/64] is set.
func NewPacking(c Curve, n int, wide []uint64) *Packing {
	words := (n + 63) / 64
	p := &Packing{curve: c, length: n, wide: make([]uint64, words), before: make([]uint32, words+1)}
	if copy(p.wide, wide); n%64 != 0 {
		p.wide[words-1] &= 1<<(n%64) - 1
	}
	for i, word := range p.wide {
		p.before[i+1] = p.before[i] + uint32(bits.OnesCount64(word))
	}
	return p
}

// Fits reports whether the packing is for vectors of n elements on c.
func (p *Packing) Fits(c Curve, n int) bool { return p.curve == c && p.length == n }

// Wide returns a copy of the mask of wide elements.
func (p *Packing) Wide() []uint64 { return slices.Clone(p.wide) }

// PackedLen returns the number of scalars in a packed vector.
func (p *Packing) PackedLen() int { return p.bitScalars() + int(p.before[len(p.wide)]) }

func (p *Packing) bitScalars() int { return (len(p.wide) + 3) / 4 }

// Parts returns the memory of a packed vector's bits and of its wide elements.
func (p *Packing) Parts(packed []Scalar) (bits []uint64, wide []Scalar) {
	split := p.bitScalars()
	return unsafe.Slice(&packed[:split][0][0], len(p.wide)), packed[split:p.PackedLen()]
}

// Find returns an element's index among the wide ones, or false if it is a bit.
func (p *Packing) Find(element int) (int, bool) {
	word, bit := p.wide[element/64], uint64(1)<<(element%64)
	return int(p.before[element/64]) + bits.OnesCount64(word&(bit-1)), word&bit != 0
}

// Unpack writes the plain value of every element to dst, on every processor.
func (p *Packing) Unpack(dst, packed []Scalar) {
	fr := p.curve.fr()
	ones, wide := p.Parts(packed)
	arith.Parallel(p.length, 1<<14, func(lo, hi int) {
		for e := lo; e < hi; e++ {
			if i, isWide := p.Find(e); isWide {
				dst[e] = fr.FromMontgomery(wide[i])
			} else {
				dst[e] = Scalar{ones[e/64] >> (e % 64) & 1}
			}
		}
	})
}
