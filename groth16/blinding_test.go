package groth16_test

import (
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
)

// The points are small multiples of the generators, so each formula can be worked out on their logarithms.
func TestAssembleBlindsWithBothValues(t *testing.T) {
	const alpha, beta, delta, sumB, sumL, sumH, r, s = 3, 5, 7, 13, 17, 19, 23, 29
	for _, c := range curve.All() {
		point := func(g curve.Group, log int64) curve.Point {
			return c.Generator(g).Mul(c.ScalarFromBig(big.NewInt(log)))
		}
		some := groth16.Query{Points: curve.Points{Curve: c, Group: curve.G1, Data: point(curve.G1, 1).Bytes()}}
		key := &groth16.ProvingKey{
			Curve: c, Alpha1: point(curve.G1, alpha), Beta1: point(curve.G1, beta), Delta1: point(curve.G1, delta),
			Beta2: point(curve.G2, beta), Delta2: point(curve.G2, delta), B1: some, B2: some,
		}
		// The proof is the same in a batch, where each of the others is what it would be alone.
		assemble := func(key *groth16.ProvingKey, sumA int64) groth16.Proof {
			sums := slices.Repeat([]groth16.Sums{{
				A: point(curve.G1, sumA), B1: point(curve.G1, sumB), B2: point(curve.G2, sumB), L: point(curve.G1, sumL), H: point(curve.G1, sumH),
			}}, 13)
			sums[1].A, sums[2].B2, sums[3].L = key.Alpha1.Neg(), key.Beta2.Neg(), sums[3].H.Neg()
			blindings := []groth16.Blinding{{R: curve.Scalar{r}, S: curve.Scalar{s}}}
			for range sums[1:] {
				blindings = append(blindings, groth16.NewBlinding(c))
			}
			blindings[4] = groth16.Blinding{}
			batch := groth16.AssembleAll(key, sums, blindings)
			for i := range sums {
				assert.Equal(t, groth16.Assemble(key, sums[i], blindings[i]), batch[i], i)
			}
			return batch[0]
		}
		proof := func(a, b, c int64) groth16.Proof {
			return groth16.Proof{A: point(curve.G1, a), B: point(curve.G2, b), C: point(curve.G1, c)}
		}
		const a, b = 2 * r, beta + sumB // before the blinding
		assert.Equal(t, proof(a+r*delta, b+s*delta, sumL+sumH+s*(a+r*delta)+r*b), assemble(key, a-alpha))
		assert.Equal(t, proof(a/r, r*(b+s*delta), sumL+sumH+s*a), assemble(key.WithoutB1(), a-alpha))
		assert.Equal(t, proof(r*delta, s*delta, sumL+sumH+r*s*delta), assemble(key.WithoutB1(), -alpha), "A is infinity")
	}
}

func TestBlindingValuesAreFreshAndFullSize(t *testing.T) {
	for _, c := range curve.All() {
		seen, ones := map[uint64]bool{}, [2]curve.Scalar{}
		for range 200 {
			b := groth16.NewBlinding(c)
			for i, value := range []curve.Scalar{b.R, b.S} {
				for limb, word := range value {
					assert.False(t, seen[word])
					seen[word], ones[i][limb] = true, ones[i][limb]|word
				}
			}
		}
		for _, all := range ones {
			assert.Equal(t, arith.ID(c).ScalarBits(), new(big.Int).Add(all.Big(), big.NewInt(1)).BitLen()-1, "every bit is sometimes set")
		}
	}
}
