package gpu

import (
	"bytes"
	"math/bits"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/hostmem"
)

// mappedFile is a [groth16.ProvingKey.Backing] that can take the pages under
// some of its bytes out of the resident set, without losing their contents.
type mappedFile interface {
	Forget(part []byte)
	ForgetAll()
}

// forgetPages drops what reading ahead has left of a key's file.
func forgetPages(key *groth16.ProvingKey) {
	if file, ok := key.Backing.(mappedFile); ok {
		file.ForgetAll()
	}
}

// forCard returns a query as a card loads it. It leaves the points at infinity
// out of one that has many, as a zkey's B queries do: they would cost memory,
// and idle a thread each.
func forCard(key *groth16.ProvingKey, q Query) (groth16.Query, error) {
	query := q.Of(key)
	points, ok := query.Points.(groth16.Points)
	if !ok {
		return query, nil
	}
	all := selection{points: points}
	all.file, _ = key.Backing.(mappedFile)
	if query.Points = all; q == H || query.Mask != nil {
		return query, nil
	}

	mask, err := all.finite(query.First, key.Variables)
	kept := 0
	for _, word := range mask {
		kept += bits.OnesCount64(word)
	}
	if err != nil || kept >= points.Len()-points.Len()/8 {
		return query, err
	}
	indices := make([]uint32, 0, kept)
	for i, word := range mask {
		for ; word != 0; word &= word - 1 {
			indices = append(indices, uint32(64*i+bits.TrailingZeros64(word)-query.First))
		}
	}
	return groth16.Query{Points: selection{points, all.file, indices}, Mask: mask}, nil
}

// selection is some of a list of points in memory.
type selection struct {
	points  groth16.Points
	file    mappedFile // nil if they are not in one
	indices []uint32   // rising; nil for all
}

// visit hands read the points from lo up to hi, and then forgets their pages.
func (s selection) visit(lo, hi int, read func(data []byte)) error {
	data := s.points.Slice(lo, hi).Data
	if s.file != nil {
		defer s.file.Forget(data)
	}
	return hostmem.ReadKey(func() { read(data) })
}

// finite returns the mask of the variables whose point is not infinity.
func (s selection) finite(first, variables int) ([]uint64, error) {
	const piece = 1 << 16 // variables, whose pages are resident at once
	size, mask := s.points.Curve.PointSize(s.points.Group), make([]uint64, (variables+63)/64)
	infinity := make([]byte, size)
	return mask, arith.TryParallel((variables+piece-1)/piece, 1, func(lo, hi int) (err error) {
		for i := lo; i < hi && err == nil; i++ {
			from, to := max(i*piece, first), min((i+1)*piece, first+s.points.Len())
			if from >= to {
				continue
			}
			err = s.visit(from-first, to-first, func(data []byte) {
				for v := from; v < to; v++ {
					if !bytes.Equal(data[(v-from)*size:][:size], infinity) {
						mask[v/64] |= 1 << (v % 64)
					}
				}
			})
		}
		return err
	})
}

func (s selection) Len() int {
	if s.indices == nil {
		return s.points.Len()
	}
	return len(s.indices)
}

func (s selection) ReadPoints(dst []byte, first int) error {
	if len(dst) == 0 {
		return nil
	}
	size := s.points.Curve.PointSize(s.points.Group)
	count := len(dst) / size
	if s.indices == nil {
		return s.visit(first, first+count, func(data []byte) { copy(dst, data) })
	}
	indices := s.indices[first : first+count]
	return s.visit(int(indices[0]), int(indices[count-1])+1, func(data []byte) {
		for i, index := range indices {
			copy(dst[i*size:][:size], data[int(index-indices[0])*size:])
		}
	})
}
