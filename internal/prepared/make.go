package prepared

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// MostAsItLoads is the largest domain of a key that is prepared as it loads, unless it has its logarithms.
const MostAsItLoads = 1 << 19

// Options are the settings of [Make]. The zero value works in memory.
type Options struct {
	// Dir, if it is set, is a directory that holds the steps' results, up to four points for each
	// row, or five without C. A later call with the same key goes on after the last step that was finished. Remove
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

	steps   []*step
	h, l    *step  // the results
	name    string // of the files, which differs for any other key or plan
	resumed bool   // some steps are an earlier run's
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
	if m.resident, err = m.backend.Load(ctx, device.Spec{Curve: key.Curve, Stack: underWay}, nil); err != nil {
		return nil, err
	}
	defer func() { _ = m.resident.Close() }() // it holds nothing
	if m.Dir != "" {
		digest, err := digestOf(ctx, key, len(m.sides))
		if err != nil {
			return nil, err
		}
		m.name = fmt.Sprintf("v3-%x", digest[:8])
	}
	if err := m.compute(ctx, m.backend, m.addSteps); err != nil {
		return nil, err
	}
	if err := m.run(ctx); err != nil {
		return nil, errors.Join(err, m.release())
	}
	points := Sources{H: sourceOf(key.Curve, m.h.data, m.h.file), L: sourceOf(key.Curve, m.l.data, m.l.file), whole: m.whole}
	return &Points{Sources: points, files: []*inputfile.Mapping{m.h.file, m.l.file}}, nil
}

// addSteps folds one matrix at a time, so that few lists of points are needed at once.
func (m *maker) addSteps(scalars *algebra) {
	fr, domain, number := m.fr, m.key.Domain, m.number
	root, overN, one := fr.ToMontgomery(domain.Root), fr.Inverse(number(m.n)), fr.One()
	inverse := fr.Inverse(root)

	// H[k] / n² = constant · scale(k) · h[k]
	h, constant, scale := m.read(), fr.Mul(overN, overN), func(int) curve.Scalar { return one }
	if m.key.Form == groth16.CosetValues {
		// These points are for the values of h (gⁿ - 1) on the coset, so H[k] = (gⁿ - 1) gᵏ NTT(them)[k].
		shift := fr.ToMontgomery(domain.Shift)
		h, constant = m.transform(h, root, one, scale), fr.Mul(constant, fr.Sub(fr.Exp(shift, uint64(m.n)), one))
		scale = func(k int) curve.Scalar { return fr.Exp(shift, uint64(k)) }
	}
	dg := m.transform(h, inverse, constant, func(k int) curve.Scalar { return fr.Mul(scale(k), number(k)) })
	m.fold(sideC, dg)
	g := m.transform(h, inverse, constant, scale)
	rows := []*step{g}
	if !m.hasC() {
		rows = append(rows, dg)
	}

	for side, other := range m.crossed() {
		u := m.constants(other)
		du := scalars.derive(slices.Clone(u))
		fr.FromMontgomeryVector(du, du)
		dug := m.transform(m.transform(g, root, one, func(i int) curve.Scalar { return u[i] }), inverse, overN, number)
		m.fold(side, m.combine(m.n, append([]*step{dug}, rows...), func(lo, hi int, s *summer) {
			for i := lo; i < hi; i++ {
				s.add(g.at(i), du[i])
				s.add(dug.at(i), curve.Scalar{1})
				if !m.hasC() {
					s.add(dg.at(i), fr.FromMontgomery(fr.Sub(curve.Scalar{}, u[i])))
				}
				s.end()
			}
		}))
	}
	m.h = m.join(rows...)
}

// fold adds a step that adds a matrix's columns to L, given the points that weigh its rows.
// The first is for C, which may be missing, and starts from the key's own L.
func (m *maker) fold(side int, weights *step) {
	var coefficients []curve.Scalar // plain
	if side < len(m.sides) {
		coefficients = slices.Clone(m.sides[side].Values)
	}
	factor := m.fr.FromMontgomery(curve.Scalar{1}) // which divides by R twice
	before, inputs := m.l, []*step{weights, m.l}
	if side == sideC {
		factor, inputs = m.fr.Sub(curve.Scalar{}, factor), inputs[:1]
	}
	m.fr.ScaleVector(coefficients, coefficients, factor)
	source := m.backend.Accelerate(m.key.Curve, curve.G1, m.key.L.Points)
	m.l = m.combine(m.key.Variables, inputs, func(lo, hi int, s *summer) {
		terms := make([][]entry, hi-lo)
		m.folded(side, lo, hi, func(variable, row int, value uint32) {
			terms[variable-lo] = append(terms[variable-lo], entry{uint32(row), value})
		})
		var own []byte
		if first, end := pointsBefore(m.key.L, lo), pointsBefore(m.key.L, hi); before == nil && first < end {
			own = hostmem.Make[byte]((end - first) * m.size)
			s.err = source.ReadPoints(own, first)
		}
		for i, column := range terms {
			if before != nil {
				s.add(before.at(lo+i), curve.Scalar{1})
			} else if covers(m.key.L, lo+i) {
				s.add(own[:m.size], curve.Scalar{1})
				own = own[m.size:]
			}
			for _, t := range column {
				s.add(weights.at(int(t.row)), coefficients[t.value])
			}
			s.end()
		}
	})
}
