package prepared

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// MostAsItLoads is the largest domain of a key that is prepared as it loads, unless it has its logarithms.
const MostAsItLoads = 1 << 19

// Options are the settings of [Make]. The zero value works in memory.
type Options struct {
	// Dir, if it is set, is a directory that holds the steps' results, up to seven points for each
	// row. A later call with the same key goes on after the last step that was finished. Remove
	// the directory once the result has been written and closed. Such a result is checked against
	// the key, and if an earlier call's files were damaged, all of the steps are taken again.
	Dir string
	// Progress may be nil.
	Progress func(done, total int64)
}

// maker plans and takes the steps for one key.
type maker struct {
	*circuit
	Options
	backend  *device.Backend
	resident *device.Resident
	mapped   int // the most points that the backend maps at once
	n, size  int // the number of rows, and the size of a point

	steps   []*step // whose last two are the prepared H and L
	name    string  // of the files, which differs for any other key or plan
	resumed bool    // some steps are an earlier run's
}

// Make derives a key's prepared points with up to seven transforms over points, on a card if the
// backend has one. The key must have its A and B matrices, and gains more if it has C too.
// Make trusts the matrices, so call [CheckCircuit] for those that come from another file than the key.
func Make(ctx context.Context, backend *device.Backend, key *groth16.ProvingKey, o Options) (*Points, error) {
	c, err := newCircuit(key)
	if err != nil {
		return nil, err
	}
	for {
		m := &maker{circuit: c, Options: o, size: key.Curve.PointSize(curve.G1), backend: backend, n: key.Domain.Size()}
		p, err := m.points(ctx)
		if err != nil || o.Dir == "" {
			return p, err
		}
		if err = c.checkPoints(ctx, backend, p.Sources); err == nil {
			return p, nil
		}
		_ = p.Close() // the files were only read
		if !errors.Is(err, errWrongPoints) {
			return nil, err
		}
		if stuck := m.discard(); stuck != nil || !m.resumed {
			return nil, errors.Join(err, stuck)
		}
	}
}

func (m *maker) points(ctx context.Context) (_ *Points, err error) {
	key := m.key
	m.mapped = m.backend.MaxPoints(key.Curve, curve.G1)
	if m.resident, err = m.backend.Load(ctx, device.Spec{Curve: key.Curve}, nil); err != nil {
		return nil, err
	}
	defer func() { _ = m.resident.Close() }() // it holds nothing
	if m.Dir != "" {
		digest, err := digestOf(ctx, key, len(m.sides))
		if err != nil {
			return nil, err
		}
		m.name = fmt.Sprintf("v1-%x", digest[:8])
	}
	if err := m.compute(ctx, m.backend, m.addSteps); err != nil {
		return nil, err
	}
	if err := m.run(ctx); err != nil {
		return nil, errors.Join(err, m.release())
	}
	h, l := m.steps[len(m.steps)-2], m.steps[len(m.steps)-1]
	points := Sources{H: sourceOf(key.Curve, h.data, h.file), L: sourceOf(key.Curve, l.data, l.file)}
	return &Points{Sources: points, files: []*inputfile.Mapping{h.file, l.file}}, nil
}

func (m *maker) addSteps(scalars *algebra) {
	fr, domain, number := m.fr, m.key.Domain, m.number
	root, overN := fr.ToMontgomery(domain.Root), fr.Inverse(number(m.n))
	inverse, overN2 := fr.Inverse(root), fr.Mul(overN, overN)

	// H[k] / n² = scale(k) · h[k]
	h, scale := m.read(m.key.H, m.n), func(int) curve.Scalar { return overN2 }
	h.reversed = m.key.Form == groth16.ReversedCoefficients
	if m.key.Form == groth16.CosetValues {
		// These points are for the values of h (gⁿ - 1) on the coset, so H[k] = (gⁿ - 1) gᵏ NTT(them)[k].
		shift := fr.ToMontgomery(domain.Shift)
		first := fr.Mul(overN2, fr.Sub(fr.Exp(shift, uint64(m.n)), fr.One()))
		h = m.transform(h, root, func(int) curve.Scalar { return fr.One() })
		scale = func(k int) curve.Scalar { return fr.Mul(first, fr.Exp(shift, uint64(k))) }
	}
	g := m.transform(h, inverse, scale)
	dg := m.transform(h, inverse, func(k int) curve.Scalar { return fr.Mul(scale(k), number(k)) })

	weights := []*step{sideC: dg}
	for side, other := range []int{sideA: sideB, sideB: sideA} {
		u := m.constants(other)
		du := scalars.derive(slices.Clone(u))
		spectrum := m.transform(g, root, func(i int) curve.Scalar { return u[i] })
		dug := m.transform(spectrum, inverse, func(k int) curve.Scalar { return fr.Mul(overN, number(k)) })
		weights[side] = m.combine(m.n, []*step{g, dg, dug}, func(lo, hi int, s *summer) {
			for i := lo; i < hi; i++ {
				s.add(g.at(i), fr.FromMontgomery(du[i]))
				s.add(dug.at(i), curve.Scalar{1})
				if !m.hasC() {
					s.add(dg.at(i), fr.FromMontgomery(fr.Sub(curve.Scalar{}, u[i])))
				}
				s.end()
			}
		})
	}

	l := m.read(m.key.L.Points, m.key.L.Points.Len()+1) // a step is never empty
	if m.hasC() {
		m.join(g)
	} else {
		m.join(g, dg)
	}
	m.fold(l, weights)
}

// fold adds the step for the prepared L, given the points that weigh each matrix's rows.
func (m *maker) fold(l *step, weights []*step) {
	coefficients := make([][]curve.Scalar, len(m.sides)) // plain
	for side, matrix := range m.sides {
		coefficients[side] = make([]curve.Scalar, len(matrix.Values))
		factor := m.fr.FromMontgomery(curve.Scalar{1}) // which divides by R twice
		if side == sideC {
			factor = m.fr.Sub(curve.Scalar{}, factor)
		}
		m.fr.ScaleVector(coefficients[side], matrix.Values, factor)
	}
	next := 0 // of the key's own L points
	type cell struct{ side, row, value uint32 }
	m.combine(m.key.Variables, append(weights, l), func(lo, hi int, s *summer) {
		terms := make([][]cell, hi-lo)
		m.folded(lo, hi, func(side, variable, row int, value uint32) {
			terms[variable-lo] = append(terms[variable-lo], cell{uint32(side), uint32(row), value})
		})
		for i, own := range terms {
			if covers(m.key.L, lo+i) {
				s.add(l.at(next), curve.Scalar{1})
				next++
			}
			for _, t := range own {
				s.add(weights[t.side].at(int(t.row)), coefficients[t.side][t.value])
			}
			s.end()
		}
	})
}
