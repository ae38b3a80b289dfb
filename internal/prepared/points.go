package prepared

import (
	"errors"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// Points are a key's prepared points, with the files that they lie in.
type Points struct {
	groth16.Prepared
	// Unchecked says that the points are from a file of format 1. They may be right for only some witnesses.
	Unchecked bool
	files     []*inputfile.Mapping // nil for points in memory
}

// Close releases the files, after which the points must not be used. p may be nil.
func (p *Points) Close() (err error) {
	for i := 0; p != nil && i < len(p.files) && p.files[i] != nil; i++ {
		err = errors.Join(err, p.files[i].Close())
	}
	return err
}

// mapped are points that may lie in a file, which may be cut short.
type mapped struct {
	points curve.Points
	file   *inputfile.Mapping // may be nil
}

func (m mapped) Len() int { return m.points.Len() }

func (m mapped) ReadPoints(dst []byte, first int) error {
	err := inputfile.Guard(func() error { return m.points.ReadPoints(dst, first) })
	if err == nil && m.file != nil {
		m.file.Forget(m.points.Data[first*m.points.Curve.PointSize(curve.G1):][:len(dst)])
	}
	return err
}

func sourceOf(c curve.Curve, data []byte, file *inputfile.Mapping) curve.PointSource {
	return mapped{curve.Points{Curve: c, Group: curve.G1, Data: data}, file}
}
