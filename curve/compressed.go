package curve

import (
	"github.com/provegraph/provegraph/internal/arith"
)

// CompressedPoints is a [PointSource] of points as gnark and bellman compress them: x in big-endian
// order, in G2 with its imaginary part first, and flags in the top bits. Each point takes a square
// root, which a card finds if the source is loaded on it or accelerated by it.
type CompressedPoints Points

// Len returns the number of points.
func (p CompressedPoints) Len() int { return len(p.Data) / p.size() }

func (p CompressedPoints) size() int { return p.Curve.PointSize(p.Group) / 2 }

// ReadCompressed is ReadPoints without the decompression, so dst is half as long.
func (p CompressedPoints) ReadCompressed(dst []byte, first int) error {
	if err := arith.CheckRead(len(dst), p.size(), first, p.Len()); err != nil {
		return err
	}
	copy(dst, p.Data[first*p.size():])
	return nil
}

// ReadPoints implements [PointSource] on every processor. It refuses a point that is
// not on the curve, and does not check that one is in the group.
func (p CompressedPoints) ReadPoints(dst []byte, first int) error {
	return arith.ID(p.Curve).DecodeList(int(p.Group), dst, p.Data, first, true)
}
