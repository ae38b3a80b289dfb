package cpu

import (
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// TiledProduct sets dst to m times x, with Montgomery products, and zeroes dst past
// the matrix's last row.
func TiledProduct(fr arith.Field, dst []curve.Scalar, m *curve.TiledMatrix, x []curve.Scalar) {
	for _, tile := range m.Tiles {
		rows := tile.Rows()
		arith.Parallel(rows*len(tile.Placements), 1<<10, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				var sum curve.Scalar
				placement, row := tile.Placements[i/rows], i%rows
				for entry := tile.Offsets[row]; entry < tile.Offsets[row+1]; entry++ {
					if value := x[placement.Column(tile.Columns[entry])]; !value.IsZero() {
						sum = fr.Add(sum, fr.Mul(m.Values[tile.Values[entry]], value))
					}
				}
				dst[i] = sum
			}
		})
		dst = dst[rows*len(tile.Placements):]
	}
	clear(dst)
}
