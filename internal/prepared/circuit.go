package prepared

import (
	"errors"
	"iter"
	"math/bits"
	"slices"

	parallel "github.com/sourcegraph/conc/iter"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// The three matrices.
const (
	sideA = iota
	sideB
	sideC
)

// matricesOf returns A and B, and C if the key has it.
func matricesOf(key *groth16.ProvingKey) (sides []*curve.TiledMatrix) {
	tiled := []*curve.TiledMatrix{key.TiledA, key.TiledB, key.TiledC}
	for side, whole := range []*curve.Matrix{key.MatrixA, key.MatrixB, key.MatrixC} {
		if whole != nil {
			tile := curve.Tile{Offsets: whole.Offsets, Columns: whole.Columns, Values: make([]uint32, len(whole.Values)), Placements: []curve.Placement{{}}}
			for i := range tile.Values {
				tile.Values[i] = uint32(i)
			}
			tiled[side] = &curve.TiledMatrix{Values: whole.Values, Tiles: []curve.Tile{tile}}
		}
		if tiled[side] == nil {
			break
		}
		sides = append(sides, tiled[side])
	}
	return sides
}

// Pays reports whether enough of a key's rows constrain a bit for its preparation to be worth the time.
func Pays(key *groth16.ProvingKey) bool {
	sides, bitRows := matricesOf(key), 0
	if len(sides) < 2 || len(sides[sideA].Tiles) != len(sides[sideB].Tiles) {
		return false
	}
	for i, a := range sides[sideA].Tiles {
		b := sides[sideB].Tiles[i]
		for row := range min(a.Rows(), b.Rows()) {
			// z (z - 1) = 0 has z alone on one side, and z with the constant on the other.
			x, y := a.Columns[a.Offsets[row]:a.Offsets[row+1]], b.Columns[b.Offsets[row]:b.Offsets[row+1]]
			if len(x) > len(y) {
				x, y = y, x
			}
			if len(x) == 1 && len(y) == 2 && x[0] != 0 && slices.Contains(y, x[0]) && slices.Contains(y, 0) {
				bitRows += len(a.Placements)
			}
		}
	}
	return bitRows >= key.Domain.Size()/8
}

// wholeSides reports for A and B whether so few rows have the constant one that it is not worth two transforms
// to take it out. It is part of the file's format.
func wholeSides(key *groth16.ProvingKey) (whole [2]bool) {
	for side, m := range matricesOf(key)[:sideC] {
		constants := 0
		for _, tile := range m.Tiles {
			uses := []int{} // of each port, and of the column after them
			if len(tile.Placements) > 0 {
				uses = make([]int, len(tile.Placements[0].Ports)+1)
			}
			for _, column := range tile.Columns {
				if int(column) < len(uses) {
					uses[column]++
				}
			}
			for _, p := range tile.Placements {
				for column, count := range uses {
					if p.Column(uint32(column)) == 0 {
						constants += count
					}
				}
			}
		}
		whole[side] = constants <= key.Domain.Size()/64
	}
	return whole
}

// circuit is a key's matrices, column by column.
type circuit struct {
	key   *groth16.ProvingKey
	fr    arith.Field
	sides []transposed
	whole [2]bool
}

func newCircuit(key *groth16.ProvingKey) (*circuit, error) {
	if err := inputfile.Guard(key.Validate); err != nil {
		return nil, &groth16.InputError{Err: err}
	}
	if !key.HasMatrices() {
		return nil, &groth16.InputError{Err: errors.New("the key has no matrices, so it cannot be prepared")}
	}
	return &circuit{key, arith.ID(key.Curve).Fr(), parallel.Map(matricesOf(key), transpose), wholeSides(key)}, nil
}

func (c *circuit) hasC() bool { return len(c.sides) > sideC }

func (c *circuit) number(i int) curve.Scalar { return c.fr.ToMontgomery(curve.Scalar{uint64(i)}) }

// constants returns the constant one's column of a side, in Montgomery form.
func (c *circuit) constants(side int) []curve.Scalar {
	column, m := hostmem.Make[curve.Scalar](c.key.Domain.Size()), c.sides[side]
	m.each(0, 1, func(_, row int, value uint32) {
		k := c.fr.FromMontgomery(m.Values[value])
		if !column[row].IsZero() {
			k = c.fr.Add(column[row], k)
		}
		column[row] = k
	})
	return column
}

// crossed yields each of A and B that is folded into L, with the other, whose constants weigh its rows.
func (c *circuit) crossed() iter.Seq2[int, int] {
	return func(yield func(side, other int) bool) {
		for side, other := range []int{sideA: sideB, sideB: sideA} {
			if !c.whole[other] && !yield(side, other) {
				return
			}
		}
	}
}

// firstFolded returns the first of a side's variables that go into the prepared L. a' may lack the constant.
func (c *circuit) firstFolded(side int) int {
	if side == sideA && !c.whole[sideA] {
		return 1
	}
	return 0
}

// folded calls visit with each entry of a side that goes into the prepared L, for the variables from lo up to hi.
func (c *circuit) folded(side, lo, hi int, visit visitor) {
	if side < len(c.sides) {
		c.sides[side].each(max(lo, c.firstFolded(side)), hi, visit)
	}
}

// pointsBefore returns how many points a query has for the variables before v.
func pointsBefore(q groth16.Query, v int) (count int) {
	if q.Mask == nil {
		return min(max(v-q.First, 0), q.Points.Len())
	}
	for i, word := range q.Mask[:(v+63)/64] {
		count += bits.OnesCount64(word << max(64*(i+1)-v, 0))
	}
	return count
}

// covers reports whether a query has a point for variable v.
func covers(q groth16.Query, v int) bool {
	if q.Mask == nil {
		return q.First <= v && v < q.First+q.Points.Len()
	}
	return q.Mask[v/64]>>(v%64)&1 != 0
}

// transposed is a matrix with its tiles in compressed sparse column form.
type transposed struct {
	*curve.TiledMatrix
	placed []placed
}

// placed is a tile in one of its places. No two have a row in common.
type placed struct {
	curve.Placement
	firstRow int
	offsets  []uint32
	entries  []entry
}

type visitor = func(variable, row int, value uint32)

type entry struct{ row, value uint32 }

func transpose(m **curve.TiledMatrix) transposed {
	t, firstRow := transposed{TiledMatrix: *m}, 0
	for _, tile := range t.Tiles {
		offsets, entries := []uint32{0}, make([]entry, len(tile.Columns))
		if len(entries) > 0 {
			offsets = make([]uint32, slices.Max(tile.Columns)+2)
		}
		for _, column := range tile.Columns {
			offsets[column+1]++
		}
		for i := 1; i < len(offsets); i++ {
			offsets[i] += offsets[i-1]
		}
		next := slices.Clone(offsets)
		for row := range tile.Rows() {
			for i := tile.Offsets[row]; i < tile.Offsets[row+1]; i++ {
				entries[next[tile.Columns[i]]] = entry{uint32(row), tile.Values[i]}
				next[tile.Columns[i]]++
			}
		}
		for _, p := range tile.Placements {
			t.placed = append(t.placed, placed{p, firstRow, offsets, entries})
			firstRow += tile.Rows()
		}
	}
	return t
}

// each calls visit with the entries of the columns from lo up to hi, in no particular order.
func (t transposed) each(lo, hi int, visit visitor) {
	for _, p := range t.placed {
		p.each(lo, hi, visit)
	}
}

func (p placed) each(lo, hi int, visit visitor) {
	columns := len(p.offsets) - 1
	visitColumn := func(column, variable int) {
		for _, e := range p.entries[p.offsets[column]:p.offsets[column+1]] {
			visit(variable, p.firstRow+int(e.row), e.value)
		}
	}
	for column, v := range p.Ports[:min(len(p.Ports), columns)] {
		if lo <= int(v) && int(v) < hi {
			visitColumn(column, int(v))
		}
	}
	for v := max(lo, p.First); v < min(hi, p.First+columns-len(p.Ports)); v++ {
		visitColumn(len(p.Ports)+v-p.First, v)
	}
}
