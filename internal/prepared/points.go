package prepared

import (
	"errors"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// Sources are points that are derived from a key without its secrets, and take the place
// of its H and L. They give the same proofs for less work.
type Sources struct {
	// H has a point of G1 for each row of the domain. If the key's C matrix was not known,
	// a second point for each row follows those.
	H curve.PointSource
	// L has a point of G1 for every variable.
	L curve.PointSource

	whole [2]bool
}

// In returns the key with the points in place of its own H and L.
func (p Sources) In(key *groth16.ProvingKey) *groth16.ProvingKey {
	k := *key
	k.Form, k.H, k.L = groth16.PreparedRows, p.H, groth16.Query{Points: p.L}
	k.WithConstant = p.whole
	return &k
}

// Points are a key's prepared points, with the files that they lie in.
type Points struct {
	Sources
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
