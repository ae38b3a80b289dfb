package arith

import (
	"encoding/binary"
	"math/bits"
)

// transforms work in place, on the domain or on its coset.
// Values are in natural order and coefficients in bit-reversed order, so that
// a round trip needs no permutation.
type transforms struct {
	evaluate    func(a []Scalar)
	interpolate func(a []Scalar, coset bool)
}

// Domain holds the tables for transforms over the n-th roots of unity and one
// coset of them. It is safe for concurrent use. Its methods work in place, on
// n values in Montgomery form, and use every processor.
type Domain struct {
	transforms
	fr      Field
	logSize int
	shift   Factors // shift^i, by the position of coefficient i
}

func (f *field[E, V, PE, PV]) NewDomain(logSize int, root, shift Scalar) *Domain {
	d := &Domain{fr: f, logSize: logSize, shift: ReversedPowers(f, logSize, f.one, f.ToMontgomery(shift))}
	if f.lanes.IsWide() && logSize >= leastWideLog {
		d.transforms = wideTransforms(f, logSize, root, shift)
	} else {
		// gnark-crypto's constructor chooses the root itself. Only a domain read
		// from its serialised form gets tables for a root of the caller's.
		d.transforms = f.newTransforms(EncodeDomain(f, logSize, root, shift))
	}
	return d
}

// EncodeDomain returns a domain as gnark-crypto writes one that has tables. root and shift are plain.
func EncodeDomain(fr Field, logSize int, root, shift Scalar) []byte {
	n := uint64(1) << logSize
	root, shift = fr.ToMontgomery(root), fr.ToMontgomery(shift)
	encoded := binary.BigEndian.AppendUint64(nil, n)
	for _, v := range []Scalar{fr.Inverse(fr.ToMontgomery(Scalar{n})), root, fr.Inverse(root), shift, fr.Inverse(shift)} {
		encoded = append(encoded, fr.FromMontgomery(v).Big().FillBytes(make([]byte, ScalarSize))...)
	}
	const withTables = 1
	return append(encoded, withTables)
}

// Size returns n.
func (d *Domain) Size() int { return 1 << d.logSize }

// Evaluate turns coefficients into the values at the powers of the root.
func (d *Domain) Evaluate(a []Scalar) {
	mustMatch(len(a), d.Size())
	d.evaluate(a)
}

// Interpolate turns values into coefficients. The values are those at the powers
// of the root, or with onCoset at the shift times those.
func (d *Domain) Interpolate(a []Scalar, onCoset bool) {
	mustMatch(len(a), d.Size())
	d.interpolate(a, onCoset)
}

// Shift turns the coefficients of p(x) into those of p(shift * x).
func (d *Domain) Shift(a []Scalar) {
	mustMatch(len(a), d.Size())
	d.shift.multiply(d.fr, a)
}

// Derive turns the coefficients of p(x) into those of x p'(x).
func (d *Domain) Derive(a []Scalar) {
	mustMatch(len(a), d.Size())
	degrees := ReversedMultiples(d.fr, d.logSize, d.fr.One())
	low, high := degrees.Low, degrees.High
	Parallel(len(high), max(vectorGrain/len(low), 1), func(lo, hi int) {
		share := make([]Scalar, len(low))
		defer clear(share)
		for i := lo; i < hi; i++ {
			row := a[i*len(low):][:len(low)]
			d.fr.MulVector(share, row, low)
			d.fr.ScaleVector(row, row, high[i])
			d.fr.AddVector(row, row, share)
		}
	})
}

// Factors is a long vector in two short tables. Its element i*len(Low) + j is
// High[i] * Low[j].
type Factors struct{ Low, High []Scalar }

// multiply multiplies a vector by the factors.
func (f Factors) multiply(fr Field, a []Scalar) {
	Parallel(len(f.High), max(vectorGrain/len(f.Low), 1), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			row := a[i*len(f.Low):][:len(f.Low)]
			fr.MulVector(row, row, f.Low)
			fr.ScaleVector(row, row, f.High[i])
		}
	})
}

// ReversedPowers returns first * ratio^i for i below 2^logSize, in bit-reversed order.
func ReversedPowers(fr Field, logSize int, first, ratio Scalar) Factors {
	f := Factors{Low: make([]Scalar, 1<<(logSize/2)), High: make([]Scalar, 1<<(logSize-logSize/2))}
	fr.Powers(f.Low, fr.One(), fr.Exp(ratio, uint64(len(f.High))))
	fr.Powers(f.High, first, ratio)
	BitReverse(f.Low)
	BitReverse(f.High)
	return f
}

// ReversedMultiples returns i * step for i below 2^logSize, in bit-reversed order. Here an
// element is the sum of its entries in the two tables.
func ReversedMultiples(fr Field, logSize int, step Scalar) Factors {
	f := Factors{Low: make([]Scalar, 1<<(logSize/2)), High: make([]Scalar, 1<<(logSize-logSize/2))}
	for _, table := range [][]Scalar{f.High, f.Low} {
		for i := 1; i < len(table); i++ {
			table[i] = fr.Add(table[i-1], step)
		}
		step = fr.Add(table[len(table)-1], step)
		BitReverse(table)
	}
	return f
}

// BitReverse swaps each element with the one whose index has its bits reversed.
// The length must be a power of two.
func BitReverse(a []Scalar) {
	// A tile has every value of a few bits at each end of the index, so it is read and written in runs.
	const mostEnd = 4
	logSize := bits.TrailingZeros(uint(len(a)))
	end := min(mostEnd, logSize/2)
	side, middle := 1<<end, logSize-2*end
	reversed := func(i, width int) int { return int(bits.Reverse64(uint64(i)) >> (64 - width)) }
	Parallel(len(a)>>(2*end), vectorGrain>>(2*mostEnd), func(lo, hi int) {
		var tiles [2][1 << mostEnd][1 << mostEnd]Scalar
		defer clear(tiles[:])
		for i := lo; i < hi; i++ {
			pair := [2]int{i, reversed(i, middle)}
			if i != pair[1] && (i < pair[1]) == (bits.OnesCount(uint(i))%2 == 0) { // so that each range has about half of its pairs
				continue
			}
			row := func(tile, top int) []Scalar { return a[top<<(logSize-end)+pair[tile]<<end:][:side] }
			for tile := range tiles {
				for top := range side {
					copy(tiles[tile][reversed(top, end)][:], row(tile, top))
				}
			}
			for tile := range tiles {
				for top := range side {
					to, from, column := row(tile, top), &tiles[1-tile], reversed(top, end)
					for low := range to {
						to[low] = from[low][column]
					}
				}
			}
		}
	})
}
