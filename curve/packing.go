package curve

import (
	"cmp"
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
	copy(p.wide, wide)
	if n%64 != 0 {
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
func (p *Packing) PackedLen() int { return p.BitScalars() + int(p.before[len(p.wide)]) }

// BitScalars returns how many scalars at the start of a packed vector hold its bits.
func (p *Packing) BitScalars() int { return (len(p.wide) + 3) / 4 }

// Parts returns the memory of a packed vector's bits and of its wide elements.
func (p *Packing) Parts(packed []Scalar) (bits []uint64, wide []Scalar) {
	split := p.BitScalars()
	return unsafe.Slice(&packed[:split][0][0], len(p.wide)), packed[split:p.PackedLen()]
}

// Find returns an element's index among the wide ones, or false if it is a bit.
func (p *Packing) Find(element int) (int, bool) {
	word, bit := p.wide[element/64], uint64(1)<<(element%64)
	return int(p.before[element/64]) + bits.OnesCount64(word&(bit-1)), word&bit != 0
}

// Unpack writes the plain value of every element to dst, on every processor.
func (p *Packing) Unpack(dst, packed []Scalar) {
	_ = p.UnpackPart(dst[:p.length], 0, func(lo, hi int) ([]Scalar, error) { return packed[lo:hi], nil }) // which cannot fail
}

// UnpackPart is [Packing.Unpack] for one or more elements from first on. read returns a range of the packed vector.
func (p *Packing) UnpackPart(dst []Scalar, first int, read func(lo, hi int) ([]Scalar, error)) error {
	const bitsEach = 8 * arith.ScalarSize
	last := first + len(dst) - 1
	firstWide, _ := p.Find(first)
	endWide, lastIsWide := p.Find(last)
	if lastIsWide {
		endWide++
	}
	ones, errOnes := read(first/bitsEach, last/bitsEach+1)
	wide, errWide := read(p.BitScalars()+firstWide, p.BitScalars()+endWide)
	if err := cmp.Or(errOnes, errWide); err != nil {
		return err
	}
	fr := p.curve.fr()
	arith.Parallel(len(dst), 1<<14, func(lo, hi int) {
		for e := first + lo; e < first+hi; e++ {
			if i, isWide := p.Find(e); isWide {
				dst[e-first] = fr.FromMontgomery(wide[i-firstWide])
			} else {
				dst[e-first] = Scalar{ones[e/bitsEach-first/bitsEach][e/64%4] >> (e % 64) & 1}
			}
		}
	})
	return nil
}
