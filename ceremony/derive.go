package ceremony

import (
	"context"
	"encoding/binary"
	"hash"
	"sync"

	"github.com/provegraph/provegraph/ceremony/internal/pieces"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/circom"
)

// columns indexes a matrix by its wires.
type columns struct {
	starts  []uint32 // of each wire's entries, and their end
	entries []struct{ row, value uint32 }
	values  []curve.Scalar
}

func (c *columns) index(m *curve.Matrix, wires int) {
	next := make([]uint32, wires+2)
	for _, wire := range m.Columns {
		next[wire+2]++
	}
	for wire := range wires {
		next[wire+2] += next[wire+1]
	}
	*c = columns{next[:wires+1], make([]struct{ row, value uint32 }, len(m.Columns)), m.Values}
	for row := range m.Rows() {
		for k := m.Offsets[row]; k < m.Offsets[row+1]; k++ {
			at := &next[m.Columns[k]+1]
			c.entries[*at].row, c.entries[*at].value = uint32(row), k
			*at++
		}
	}
}

// A product is a matrix's columns times a basis: a point for each wire.
type product struct {
	*columns
	basis circom.List
}

// A query is a list of a key whose points, from a wire on, are sums of products.
type query struct {
	list     circom.List
	first    int
	products []product
	// long has the points of the wires that have too many terms for a piece to share with others.
	long map[int]*curve.Point
}

func (q *query) terms(wire int) (n int) {
	for _, p := range q.products {
		n += int(p.starts[wire+1] - p.starts[wire])
	}
	return n
}

// A sink adds the steps for a part of a key's list, which starts at a wire, and returns the points that the part has
// in a key without contributions. compute adds the steps that make those.
type sink func(piece *pieces.Piece, part circom.List, wire int, compute func() *pieces.Points) *pieces.Points

// derive adds the pieces for the lists that have a point for each wire. The hash is the circuit's once they have run.
func (s *setup) derive(k *circom.KeyFile, use sink) (hash.Hash, error) {
	var a, b, c columns
	var indexing sync.WaitGroup
	for index, m := range map[*columns]*curve.Matrix{&a: s.a, &b: s.b, &c: s.c} {
		indexing.Go(func() { index.index(m, s.header.Variables) })
	}
	indexing.Wait()
	l := s.basis(circom.TauG1)
	mixed := []product{{&a, s.basis(circom.BetaG1)}, {&b, s.basis(circom.AlphaG1)}, {&c, l}}
	queries := []*query{
		{list: k.IC, products: mixed},
		{list: k.L, first: s.header.Public + 1, products: mixed},
		{list: k.A, products: []product{{&a, l}}},
		{list: k.B1, products: []product{{&b, l}}},
		{list: k.B2, products: []product{{&b, s.basis(circom.TauG2)}}},
	}
	for _, q := range queries {
		s.addLong(q)
	}
	s.Add("wait for the long sums").Waits = true

	header := s.header
	h := newHash(circom.Hashed(header.Alpha1, header.Beta1, header.Beta2, header.VerifyingKey.Gamma2, header.Delta1, header.Delta2))
	for i, q := range queries {
		s.addCount(h, q.list.Len())
		for lo := 0; lo < q.list.Len(); {
			hi, terms := lo, 0
			for ; hi < q.list.Len() && hi-lo < s.Most && terms+s.longest() <= s.Most; hi++ {
				terms += s.shortTerms(q, q.first+hi)
			}
			piece, part := s.Add(q.list.Name), q.list.Slice(lo, hi)
			use(piece, part, q.first+lo, func() *pieces.Points { return s.addSums(piece, q, part, terms) }).Hash(h, whole)
			lo = hi
		}
		if i == 0 {
			if err := s.addDifferences(h); err != nil {
				return nil, err
			}
		}
	}
	return h, nil
}

func (s *setup) addCount(h hash.Hash, n int) {
	s.Add("hash a count").Finish(func() error { return binary.Write(h, binary.BigEndian, uint32(n)) })
}

// longest is the most terms of a wire that is not long.
func (s *setup) longest() int { return s.Most / 8 }

// shortTerms counts a long wire's point as its only term.
func (s *setup) shortTerms(q *query, wire int) int {
	if n := q.terms(wire); n <= s.longest() {
		return n
	}
	return 1
}

// terms are points with their coefficients, which are in a matrix's form until [setup.gather] has made them plain.
type terms struct {
	curve.Points
	scalars []curve.Scalar
}

// put copies a product's entries to the terms from at on, and returns where they end.
func (s *setup) put(t terms, at int, p product, lo, hi uint32) int {
	size := p.basis.PointSize()
	basis := s.mapped.Data[p.basis.Offset:][:p.basis.Size]
	for _, e := range p.entries[lo:hi] {
		copy(t.Data[at*size:][:size], basis[int(e.row)*size:])
		t.scalars[at] = p.values[e.value]
		at++
	}
	return at
}

// gather returns n terms of a query, which fill must put.
func (s *setup) gather(q *query, n int, fill func(terms)) (terms, error) {
	t := terms{curve.Points{Curve: s.curve, Group: q.list.Group, Data: make([]byte, n*q.list.PointSize())}, make([]curve.Scalar, n)}
	err := s.mapped.Parse(func([]byte) error {
		fill(t)
		return nil
	})
	s.fr.ScaleVector(t.scalars, t.scalars, s.fr.FromMontgomery(curve.Scalar{1})) // which divides by R twice
	return t, binfile.Blame(s.mapped.Path(), err)
}

// addLong adds the MSMs of a query's long wires, such as the constant one.
func (s *setup) addLong(q *query) {
	q.long = map[int]*curve.Point{}
	for wire := q.first; wire < q.first+q.list.Len(); wire++ {
		if q.terms(wire) <= s.longest() {
			continue
		}
		q.long[wire] = new(s.curve.Infinity(q.list.Group))
		for _, p := range q.products {
			for lo, end := int(p.starts[wire]), int(p.starts[wire+1]); lo < end; lo += s.Most {
				n, piece, weights := min(end-lo, s.Most), s.Add(q.list.Name), new(pieces.Weights)
				points := piece.For(p.basis.Slice(0, n))
				piece.Read(func() error {
					t, err := s.gather(q, n, func(t terms) { s.put(t, 0, p, uint32(lo), uint32(lo+n)) })
					points.Points, weights.Values = t.Points, t.scalars
					return err
				})
				points.Shorten(weights)
				points.Weigh(weights, q.long[wire])
			}
		}
	}
}

// addSums adds the steps that compute a part of a query, which has n terms.
func (s *setup) addSums(piece *pieces.Piece, q *query, part circom.List, n int) *pieces.Points {
	points, first := piece.For(part), q.first+part.First
	points.Costs(pieces.MultiplyCost * n / part.Len() / 4)
	var t terms
	var ends []uint32
	piece.Read(func() (err error) {
		points.Data, ends = make([]byte, part.Size), make([]uint32, part.Len()+1)
		for i := range part.Len() {
			ends[i+1] = ends[i] + uint32(s.shortTerms(q, first+i))
		}
		t, err = s.gather(q, n, func(t terms) {
			arith.Parallel(part.Len(), 1<<10, func(lo, hi int) {
				for wire, at := first+lo, int(ends[lo]); wire < first+hi; wire++ {
					if q.terms(wire) > s.longest() {
						copy(t.Slice(at, at+1).Data, q.long[wire].Bytes())
						t.scalars[at] = circom.Coefficient(s.curve, curve.Scalar{1})
						at++
						continue
					}
					for _, p := range q.products {
						at = s.put(t, at, p, p.starts[wire], p.starts[wire+1])
					}
				}
			})
		})
		return err
	})
	piece.Compute(func(ctx context.Context, slot *device.Slot) error {
		return slot.SumProducts(ctx, points.Points, t.Points, t.scalars, ends[1:])
	})
	return points
}
