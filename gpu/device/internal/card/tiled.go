package card

import (
	"slices"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/libcuda"
)

// longestShortTileRow leaves every row of a Poseidon hash to one thread.
const longestShortTileRow = 96

// Tiled is a [curve.TiledMatrix] with the further tables that the kernels read.
type Tiled struct {
	matrix *curve.TiledMatrix
	// For each tile, long lists the rows that a whole block sums. records has the ports
	// and then the first column of each placement.
	long, records [][]uint32
}

// NewTiled works out the tables.
func NewTiled(m *curve.TiledMatrix) *Tiled {
	t := &Tiled{matrix: m}
	for _, tile := range m.Tiles {
		var records []uint32
		for _, p := range tile.Placements {
			records = append(append(records, p.Ports...), uint32(p.First))
		}
		t.long, t.records = append(t.long, rowsLongerThan(longestShortTileRow, tile.Offsets)), append(t.records, records)
	}
	return t
}

// Tile is one tile of a matrix on the card.
type Tile struct {
	arguments        []uint64 // that both kernels take
	rows, placements int
	long             cuda.Ptr
	longCount        int
}

// Place calls put for the address of each table.
func (t *Tiled) Place(put func([]byte) cuda.Ptr) (tiles []Tile) {
	values := put(arith.Bytes(t.matrix.Values))
	words := func(list []uint32) uint64 { return u(put(WordBytes(list))) }
	for i, tile := range t.matrix.Tiles {
		if len(tile.Placements) > 0 {
			tiles = append(tiles, Tile{
				arguments: []uint64{
					words(tile.Offsets), words(tile.Columns), words(tile.Values), u(values),
					words(t.records[i]), u(len(tile.Placements[0].Ports)), u(tile.Rows()),
				},
				rows: tile.Rows(), placements: len(tile.Placements), long: put(WordBytes(t.long[i])), longCount: len(t.long[i]),
			})
		}
	}
	return tiles
}

// TiledProduct is [Kernels.Product] for a matrix of tiles, and one vector, which may be packed.
func (k *Kernels) TiledProduct(s *libcuda.Stream, out cuda.Ptr, n int, tiles []Tile, x Terms, options ProductOptions) {
	for _, t := range tiles {
		rows, shared := t.rows*t.placements, slices.Concat([]uint64{u(out)}, t.arguments, []uint64{u(x.Scalars), uint64(options), u(x.Bits), u(x.Wide)})
		s.Launch(k.shortTileRows, cuda.Cover(rows, matrixThreads), slices.Concat(shared, []uint64{u(rows), longestShortTileRow})...)
		s.Launch(k.longTileRows, cuda.Grid{Blocks: t.longCount * t.placements, Threads: matrixThreads}, append(shared, u(t.long), u(t.longCount))...)
		out, n = out.Add(int64(rows)*arith.ScalarSize), n-rows
	}
	s.Fill(out, 0, int64(n)*arith.ScalarSize/4)
}
