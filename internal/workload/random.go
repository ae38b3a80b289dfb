// Package workload generates the circuits, keys and witnesses that benchmarks
// prove. Nothing in it is secret or fit for real use.
package workload

import (
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// Stream is a sequence of pseudo-random values that can be read at any index,
// so that huge inputs need no memory and can be made in parallel.
type Stream uint64

// Word returns 64 bits, by the SplitMix64 finaliser.
func (s Stream) Word(i int) uint64 {
	x := (uint64(i) + uint64(s)*0xd1342543de82ef95 + 1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Scalars returns a function that gives uniform scalars of a curve.
func (s Stream) Scalars(c curve.Curve) func(i int) curve.Scalar {
	modulus, spare := arith.ID(c).Fr().Modulus(), 256-arith.ID(c).ScalarBits()
	return func(i int) curve.Scalar {
		for own, j := Stream(s.Word(i)), 0; ; j += 4 {
			x := curve.Scalar{own.Word(j), own.Word(j + 1), own.Word(j + 2), own.Word(j+3) >> spare}
			if x.Less(modulus) {
				return x
			}
		}
	}
}

// Fill sets dst[i] to at(first + i), on every processor.
func Fill(dst []curve.Scalar, first int, at func(i int) curve.Scalar) {
	arith.Parallel(len(dst), 4096, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			dst[i] = at(first + i)
		}
	})
}
