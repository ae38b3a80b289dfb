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

func TestAnMSMOverAListMatchesItsLogarithms(t *testing.T) {
	for _, id := range All() {
		fr, logs := id.Fr(), make([]Scalar, 2100)
		fr.Powers(logs[1:], fr.Random(), fr.Random())
		logs[2], logs[3] = logs[1], fr.Sub(Scalar{}, logs[1])
		largest := fr.Sub(Scalar{}, Scalar{1})
		for g := 1; g <= 2; g++ {
			points := make([]byte, len(logs)*id.Group(g).PointSize())
			id.Group(g).MulGenerator(points, logs)
			for _, scalar := range []func() Scalar{
				fr.Random, func() Scalar { return Scalar{} }, func() Scalar { return largest },
				func() Scalar { return Scalar{fr.Random()[0] & 1} }, func() Scalar { return Scalar{fr.Random()[0] | 0xffff<<48} },
			} {
				scalars, want := make([]Scalar, len(logs)), Scalar{}
				for i := range scalars {
					scalars[i] = scalar()
					want = fr.Add(want, fr.Mul(logs[i], fr.ToMontgomery(scalars[i])))
				}
				require.Equal(t, id.Group(g).Mul(id.Group(g).Generator(), want), id.Lists(g).MSM(points, scalars))
			}
		}
	}
}
