package device

import (
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/arena"
	"github.com/provegraph/provegraph/gpu/device/internal/card"
)

// description is a Spec in the form that the kernels read. It is worked out once
// and shared by the layouts of all cards. The CPU's has only the spec.
type description struct {
	spec     *Spec
	domains  []*card.Domain
	longRows [][]uint32
	tiled    []*card.Tiled // nil for a matrix that is given whole
	wide     []*card.Mask  // nil for a vector without a packing
	sources  []curve.PointSource
	// streamedSets are the point sets with none of their points resident.
	streamedSets []card.Query
}

// describe reads the points of the sparse sets, to find those at infinity.
func describe(s *Spec) (*description, error) {
	d := &description{
		spec: s, longRows: make([][]uint32, len(s.Matrices)), tiled: make([]*card.Tiled, len(s.Matrices)), wide: make([]*card.Mask, len(s.Vectors)),
	}
	for _, domain := range s.Domains {
		d.domains = append(d.domains, card.NewDomain(s.Curve, domain))
	}
	for i, m := range s.Matrices {
		if m.Tiled != nil {
			d.tiled[i] = card.NewTiled(m.Tiled)
		} else {
			d.longRows[i] = card.LongRows(m.Matrix)
		}
	}
	for i, v := range s.Vectors {
		if v.Packing != nil {
			d.wide[i] = card.NewMask(v.Packing.Wide())
		}
	}
	var masks [][]uint64
	for _, given := range s.Points {
		set, err := s.forCard(given)
		if err != nil {
			return nil, err
		}
		q := card.Query{Name: set.Name, Group: set.Group, Copies: 1, From: set.First, Cut: set.First, To: s.terms(set)}
		if set.Mask != nil {
			// Sets with equal masks share one, and so can share a sort.
			if same := slices.IndexFunc(masks, func(m []uint64) bool { return slices.Equal(m, set.Mask) }); same >= 0 {
				q.Mask = d.streamedSets[same].Mask
			} else {
				q.Mask = card.NewMask(set.Mask)
			}
		}
		masks, d.sources, d.streamedSets = append(masks, set.Mask), append(d.sources, set.Source), append(d.streamedSets, q)
	}
	return d, nil
}

func (d *description) pointSize(set int) int { return d.spec.Curve.PointSize(d.spec.Points[set].Group) }

// pointBytes returns the size in an arena of one copy of a set.
func (d *description) pointBytes(set int) int64 {
	return arena.Align(int64(d.sources[set].Len()) * int64(d.pointSize(set)))
}

func (d *description) allPointBytes() (sum int64) {
	for set := range d.sources {
		sum += d.pointBytes(set)
	}
	return sum
}
