// Package validate checks the values of package curve that come from a user or a file.
package validate

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// Domain checks that Root has order n in the scalar field of c, and that
// Shift is outside the domain.
func Domain(c curve.Curve, d curve.Domain) error {
	const maxLogSize = 32
	fr := arith.ID(c).Fr()
	if d.LogSize < 0 || d.LogSize > maxLogSize {
		return fmt.Errorf("a domain cannot have 2^%d points", d.LogSize)
	}
	if !d.Root.Less(fr.Modulus()) || !d.Shift.Less(fr.Modulus()) {
		return errors.New("the domain's root or shift is outside the scalar field")
	}
	n, root := uint64(1)<<d.LogSize, fr.ToMontgomery(d.Root)
	if fr.Exp(root, n) != fr.One() || n > 1 && fr.Exp(root, n/2) == fr.One() {
		return fmt.Errorf("the domain's root does not have order 2^%d", d.LogSize)
	}
	if d.Shift.IsZero() || fr.Exp(fr.ToMontgomery(d.Shift), n) == fr.One() {
		return errors.New("the domain's shift does not give a coset")
	}
	return nil
}

// Source returns an error if source is nil, or is a [curve.Points] that does
// not hold whole points of g. It reads no point.
func Source(c curve.Curve, g curve.Group, source curve.PointSource) error {
	if v := reflect.ValueOf(source); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return errors.New("it has no point source")
	}
	if p, ok := source.(*curve.Points); ok {
		source = *p
	}
	p, ok := source.(curve.Points)
	switch {
	case ok && (p.Curve != c || p.Group != g):
		return fmt.Errorf("its points are in %v on %v, not %v on %v", p.Group, p.Curve, g, c)
	case ok && len(p.Data)%c.PointSize(g) != 0:
		return fmt.Errorf("%d bytes are no whole number of points", len(p.Data))
	}
	return nil
}

var errCoefficient = errors.New("a coefficient is outside the scalar field")

// entries checks a matrix in compressed sparse row form that has so many columns and values.
func entries(offsets []uint32, columns, values int) error {
	if len(offsets) == 0 || offsets[0] != 0 || !slices.IsSorted(offsets) {
		return errors.New("its offsets do not rise from 0")
	}
	if n := int(offsets[len(offsets)-1]); n != columns || n != values {
		return fmt.Errorf("its offsets count %d entries but it has %d columns and %d values", n, columns, values)
	}
	return nil
}

// Matrix checks that m is well formed, with values in the scalar
// field of c and a column for each of so many variables.
func Matrix(c curve.Curve, m *curve.Matrix, variables int) error {
	if err := entries(m.Offsets, len(m.Columns), len(m.Values)); err != nil {
		return err
	}
	r := arith.ID(c).Fr().Modulus()
	return arith.TryParallel(len(m.Columns), 1<<16, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			if int(m.Columns[i]) >= variables {
				return fmt.Errorf("it uses variable %d but there are only %d", m.Columns[i], variables)
			}
			if !m.Values[i].Less(r) {
				return errCoefficient
			}
		}
		return nil
	})
}

// Tiled is [Matrix] for a matrix in tiles.
func Tiled(c curve.Curve, m *curve.TiledMatrix, columns int) error {
	r := arith.ID(c).Fr().Modulus()
	if slices.ContainsFunc(m.Values, func(v curve.Scalar) bool { return !v.Less(r) }) {
		return errCoefficient
	}
	for i := range m.Tiles {
		if err := tile(&m.Tiles[i], len(m.Values), columns); err != nil {
			return fmt.Errorf("tile %d: %w", i, err)
		}
	}
	return nil
}

func tile(t *curve.Tile, values, columns int) error {
	if err := entries(t.Offsets, len(t.Columns), len(t.Values)); err != nil {
		return err
	}
	var last uint32
	var mu sync.Mutex
	n := len(t.Columns)
	if err := arith.TryParallel(n, 1<<18, func(lo, hi int) error {
		if int(slices.Max(t.Values[lo:hi])) >= values {
			return errors.New("an entry has no coefficient")
		}
		most := slices.Max(t.Columns[lo:hi])
		mu.Lock()
		defer mu.Unlock()
		last = max(last, most)
		return nil
	}); err != nil {
		return err
	}
	for i, p := range t.Placements {
		outside := slices.ContainsFunc(p.Ports, func(port uint32) bool { return int(port) >= columns })
		if len(p.Ports) != len(t.Placements[0].Ports) || outside || p.First < 0 || n > 0 && p.Column(last) >= columns {
			return fmt.Errorf("placement %d does not fit the matrix's %d columns", i, columns)
		}
	}
	return nil
}
