package binfile

import (
	"fmt"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// A List is a list of points in a mapped file, in the form of an [arith.Codec].
type List struct {
	File       *inputfile.Mapping
	Name       string // as in "the A points"
	Curve      curve.Curve
	Group      curve.Group
	Data       []byte
	Compressed bool
}

// Encoded is what [List.Source] returns.
type Encoded interface {
	curve.PointSource
	// Head returns the source of the first n points.
	Head(n int) curve.PointSource
	// Path returns that of the file.
	Path() string
}

// Path implements [Encoded].
func (l List) Path() string { return l.File.Path() }

// Source returns the list as one that a card decompresses, if it is compressed.
func (l List) Source() curve.PointSource {
	if l.Compressed {
		return compressedList{l}
	}
	return l
}

func (l List) size() int {
	if l.Compressed {
		return l.Curve.PointSize(l.Group) / 2
	}
	return l.Curve.PointSize(l.Group)
}

// Len returns the number of points.
func (l List) Len() int { return len(l.Data) / l.size() }

// Head implements [Encoded].
func (l List) Head(n int) curve.PointSource {
	l.Data = l.Data[:n*l.size()]
	return l.Source()
}

// ReadPoints implements [curve.PointSource]. Its errors are blamed on the file.
func (l List) ReadPoints(dst []byte, first int) error {
	return l.read(first, len(dst)/l.Curve.PointSize(l.Group), func() error {
		return arith.ID(l.Curve).DecodeList(int(l.Group), dst, l.Data, first, l.Compressed)
	})
}

// read calls convert, after which the mapped pages of those points are of no more use.
func (l List) read(first, count int, convert func() error) error {
	if err := inputfile.Guard(convert); err == inputfile.ErrChanged {
		return Blame(l.Path(), err)
	} else if err != nil {
		return Blame(l.Path(), fmt.Errorf("it is damaged: in %s, %w", l.Name, err))
	}
	l.File.Forget(l.Data[first*l.size():][:count*l.size()])
	return nil
}

type compressedList struct{ List }

func (l compressedList) ReadCompressed(dst []byte, first int) error {
	return l.read(first, len(dst)/l.size(), func() error {
		return curve.CompressedPoints{Curve: l.Curve, Group: l.Group, Data: l.Data}.ReadCompressed(dst, first)
	})
}

// ReadAll copies a source's points into memory.
func ReadAll(c curve.Curve, g curve.Group, source curve.PointSource) (curve.Points, error) {
	size := c.PointSize(g)
	points := curve.Points{Curve: c, Group: g, Data: hostmem.Make[byte](source.Len() * size)}
	return points, inputfile.Guard(func() error {
		return arith.TryParallel(source.Len(), 1<<18, func(lo, hi int) error { return source.ReadPoints(points.Data[lo*size:hi*size], lo) })
	})
}
