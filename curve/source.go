package curve

import "github.com/provegraph/provegraph/internal/arith"

// PointSource is a list of points of one group, which need not be in memory.
// It is safe for concurrent use.
type PointSource interface {
	// Len returns the number of points.
	Len() int
	// ReadPoints fills dst, whose length is a whole number of points, with the
	// points from index first on.
	ReadPoints(dst []byte, first int) error
}

// Points is a [PointSource] in memory, which may be a view of a mapped file.
type Points struct {
	Curve Curve
	Group Group
	Data  []byte
}

// Len returns the number of points.
func (p Points) Len() int {
	if len(p.Data) == 0 {
		return 0
	}
	return len(p.Data) / p.Curve.PointSize(p.Group)
}

// At returns point i.
func (p Points) At(i int) Point { return p.Curve.point(p.Group, p.Slice(i, i+1).Data) }

// Slice returns the points from lo up to but not including hi, without copying.
func (p Points) Slice(lo, hi int) Points {
	size := p.Curve.PointSize(p.Group)
	p.Data = p.Data[:len(p.Data):len(p.Data)][lo*size : hi*size]
	return p
}

// ReadPoints implements [PointSource].
func (p Points) ReadPoints(dst []byte, first int) error {
	size := p.Curve.PointSize(p.Group)
	if err := arith.CheckRead(len(dst), size, first, p.Len()); err != nil {
		return err
	}
	copy(dst, p.Data[first*size:])
	return nil
}
