package gpu

import (
	"bytes"
	"math/bits"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/curve"
)

// compact leaves the points at infinity out of a query that has many, as a
// zkey's B queries do. They would cost memory, and idle a thread each.
func compact(q groth16.Query, variables int) groth16.Query {
	points, ok := q.Points.(groth16.Points)
	if !ok || q.Mask != nil {
		return q
	}
	size, mask := points.Curve.PointSize(points.Group), make([]uint64, (variables+63)/64)
	infinity := make([]byte, size)
	curve.Parallel(len(mask), 256, func(lo, hi int) {
		for v := max(64*lo, q.First); v < min(64*hi, q.First+points.Len()); v++ {
			if !bytes.Equal(points.Data[(v-q.First)*size:][:size], infinity) {
				mask[v/64] |= 1 << (v % 64)
			}
		}
	})
	kept := 0
	for _, word := range mask {
		kept += bits.OnesCount64(word)
	}
	if kept >= points.Len()-points.Len()/8 {
		return q
	}
	indices := make([]uint32, 0, kept)
	for i, word := range mask {
		for ; word != 0; word &= word - 1 {
			indices = append(indices, uint32(64*i+bits.TrailingZeros64(word)-q.First))
		}
	}
	return groth16.Query{Points: selection{points, indices}, Mask: mask}
}

// selection is some of a list of points.
type selection struct {
	points  groth16.Points
	indices []uint32
}

func (s selection) Len() int { return len(s.indices) }

func (s selection) ReadPoints(dst []byte, first int) error {
	size := s.points.Curve.PointSize(s.points.Group)
	for i, index := range s.indices[first : first+len(dst)/size] {
		copy(dst[i*size:][:size], s.points.Data[int(index)*size:])
	}
	return nil
}
