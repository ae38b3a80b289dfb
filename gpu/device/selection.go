package device

import (
	"bytes"
	"math/bits"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/cpu"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// forCard returns a point set as a card loads it. It leaves the points at infinity
// out of a sparse set that has many, as a zkey's B queries do. They would cost
// memory, and leave a thread idle each.
func (s *Spec) forCard(set PointSet) (PointSet, error) {
	points, ok := set.Source.(curve.Points)
	if !ok {
		return set, nil
	}
	all := selection{points: points, file: s.file()}
	set.Source = all
	if !set.Sparse || set.Mask != nil {
		return set, nil
	}

	mask, err := all.finite(set.First, s.vector(set.Vector).Len)
	kept := cpu.Class(mask).Count()
	if err != nil || kept >= points.Len()-points.Len()/8 {
		return set, err
	}
	indices := make([]uint32, 0, kept)
	for i, word := range mask {
		for ; word != 0; word &= word - 1 {
			indices = append(indices, uint32(64*i+bits.TrailingZeros64(word)-set.First))
		}
	}
	set.Source, set.First, set.Mask = selection{points, all.file, indices}, 0, mask
	return set, nil
}

// selection is some of a list of points in memory.
type selection struct {
	points  curve.Points
	file    mappedFile // nil if they are not in one
	indices []uint32   // rising; nil for all
}

// visit hands read the points from lo up to hi, and then forgets their pages.
func (s selection) visit(lo, hi int, read func(data []byte)) error {
	data := s.points.Slice(lo, hi).Data
	if s.file != nil {
		defer s.file.Forget(data)
	}
	return inputfile.Guard(func() error {
		read(data)
		return nil
	})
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
