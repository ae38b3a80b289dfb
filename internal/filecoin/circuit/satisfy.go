package circuit

import (
	"cmp"
	"context"
	"fmt"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// addProduct adds k times variable v to total.
func (s *System) addProduct(total, k *fr.Element, w *witness, v int) {
	if w.bits[v/64]>>(v%64)&1 != 0 {
		total.Add(total, k)
	} else if i, wide := s.Packing.Find(v); wide {
		var product fr.Element
		total.Add(total, product.Mul(k, &w.wide[i]))
	}
}

// coefficients returns the table of the system's matrices in Montgomery form.
func (s *System) coefficients() []fr.Element {
	table := make([]fr.Element, len(s.A.Values))
	for i, value := range s.A.Values {
		table[i] = fr.Element(arith.BLS12381.Fr().FromMontgomery(value))
	}
	return table
}

// Satisfied evaluates every constraint, on every processor, and names the first that fails.
func (s *System) Satisfied(ctx context.Context, packed []curve.Scalar) error {
	w, table, first := s.witness(packed), s.coefficients(), 0
	for t, tile := range s.A.Tiles {
		sides := [3]*curve.Tile{&tile, &s.B.Tiles[t], &s.C.Tiles[t]}
		for _, p := range tile.Placements {
			if err := cmp.Or(context.Cause(ctx), arith.TryParallel(tile.Rows(), 1<<12, func(lo, hi int) error {
				for row := lo; row < hi; row++ {
					var totals [3]fr.Element
					for i, side := range sides {
						for entry := side.Offsets[row]; entry < side.Offsets[row+1]; entry++ {
							s.addProduct(&totals[i], &table[side.Values[entry]], &w, p.Column(side.Columns[entry]))
						}
					}
					if *totals[0].Mul(&totals[0], &totals[1]) != totals[2] {
						return fmt.Errorf("constraint %d does not hold", first+row)
					}
				}
				return nil
			})); err != nil {
				return err
			}
			first += tile.Rows()
		}
	}
	return nil
}
