package arith

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/holiman/uint256"
	"github.com/stretchr/testify/require"
)

func TestTheHalvesOfEveryScalarFitTheirDigits(t *testing.T) {
	for _, id := range All() {
		l := newLattice(id.Fr().Modulus().Big())
		for half := range 2 {
			// Rounding leaves at most half of each vector of the basis.
			bound := new(big.Int).Add(new(uint256.Int).Abs(&l.basis[0][half]).ToBig(), new(uint256.Int).Abs(&l.basis[1][half]).ToBig())
			require.Less(t, bound.Rsh(bound, 1+120).Int64(), int64(0x77))
		}
	}
}

func BenchmarkPointsTimesScalars(b *testing.B) {
	for _, id := range All() {
		for g := 1; g <= 2; g++ {
			scalars := make([]Scalar, 4096)
			id.Fr().Powers(scalars, id.Fr().Random(), id.Fr().Random())
			points := make([]byte, len(scalars)*id.Group(g).PointSize())
			id.Group(g).MulGenerator(points, scalars)
			b.Run(fmt.Sprintf("%s G%d", id.Names()[0], g), func(b *testing.B) {
				for b.Loop() {
					id.Lists(g).Transform(b.Context(), points, scalars, nil)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(scalars)), "ns/point")
			})
		}
	}
}
