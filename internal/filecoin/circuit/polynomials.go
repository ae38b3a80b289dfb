package circuit

import (
	"slices"
	"sync"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	"github.com/sourcegraph/conc/iter"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// transposed is a tile in compressed sparse column form.
type transposed struct {
	ports   int
	offsets []uint32
	entries []entry
}

type entry struct{ row, value uint32 }

func transpose(tile curve.Tile, private int) transposed {
	t := transposed{ports: len(tile.Placements[0].Ports), entries: make([]entry, len(tile.Columns))}
	t.offsets = make([]uint32, t.ports+private+1)
	for _, column := range tile.Columns {
		t.offsets[column+1]++
	}
	for i := 1; i < len(t.offsets); i++ {
		t.offsets[i] += t.offsets[i-1]
	}
	next := slices.Clone(t.offsets)
	for row := range tile.Rows() {
		for i := tile.Offsets[row]; i < tile.Offsets[row+1]; i++ {
			t.entries[next[tile.Columns[i]]] = entry{uint32(row), tile.Values[i]}
			next[tile.Columns[i]]++
		}
	}
	return t
}

// dot returns the product of a column with a weight for each row.
func (t *transposed) dot(column int, table []fr.Element, weights []curve.Scalar) (total fr.Element) {
	var product fr.Element
	for _, e := range t.entries[t.offsets[column]:t.offsets[column+1]] {
		switch weight := (*fr.Element)(&weights[e.row]); e.value {
		case plusOne:
			total.Add(&total, weight)
		case minusOne:
			total.Sub(&total, weight)
		default:
			total.Add(&total, product.Mul(weight, &table[e.value]))
		}
	}
	return total
}

// Polynomials returns a function that gives a variable's polynomial of A, B or C at a point,
// for a side of 0, 1 or 2. basis is the Lagrange basis at that point, in Montgomery form.
// The function keeps basis, and is safe for concurrent use.
func (s *System) Polynomials(basis []curve.Scalar) func(side, variable int) fr.Element {
	table, headerRows, partRows := s.coefficients(), s.A.Tiles[0].Rows(), s.A.Tiles[1].Rows()
	type matrix struct {
		header, part transposed
		// ports has each variable's share from the templates that do not own it.
		ports map[int]fr.Element
	}
	sides := iter.Map([]*curve.TiledMatrix{s.A, s.B, s.C}, func(whole **curve.TiledMatrix) *matrix {
		tiles := (*whole).Tiles
		m := &matrix{transpose(tiles[0], s.header.private), transpose(tiles[1], s.part.private), map[int]fr.Element{}}
		var mu sync.Mutex
		addPorts := func(t *transposed, p curve.Placement, weights []curve.Scalar) {
			for column, v := range p.Ports {
				share := t.dot(column, table, weights)
				mu.Lock()
				m.ports[int(v)] = *share.Add(&share, new(m.ports[int(v)]))
				mu.Unlock()
			}
		}
		addPorts(&m.header, tiles[0].Placements[0], basis)
		arith.Parallel(s.Parts(), 1, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				addPorts(&m.part, tiles[1].Placements[i], basis[headerRows+i*partRows:])
			}
		})
		return m
	})

	firstOfParts, constraints := s.Inputs+s.header.private, s.Constraints()
	return func(side, v int) fr.Element {
		m := sides[side]
		if v >= firstOfParts {
			part, own := (v-firstOfParts)/s.part.private, (v-firstOfParts)%s.part.private
			return m.part.dot(m.part.ports+own, table, basis[headerRows+part*partRows:])
		}
		var own fr.Element
		if v >= s.Inputs {
			own = m.header.dot(m.header.ports+v-s.Inputs, table, basis)
		} else if side == 0 {
			own = fr.Element(basis[constraints+v])
		}
		shared := m.ports[v]
		return *own.Add(&own, &shared)
	}
}
