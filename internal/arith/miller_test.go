package arith

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// balanced returns pairs of random points whose pairings multiply to one.
func balanced(id ID, count int) (g1, g2 []byte) {
	fr, left, right := id.Fr(), id.Group(1), id.Group(2)
	var sum Scalar
	for range count - 1 {
		a, b := fr.Random(), fr.Random()
		sum = fr.Sub(sum, fr.Mul(fr.ToMontgomery(a), b))
		g1, g2 = append(g1, left.Mul(left.Generator(), a)...), append(g2, right.Mul(right.Generator(), b)...)
	}
	return append(g1, left.Mul(left.Generator(), sum)...), append(g2, right.Generator()...)
}

func TestManyPairingsAtOnce(t *testing.T) {
	for _, id := range []ID{BN254, BLS12381} {
		left, right, isOne := id.Group(1), id.Group(2), id.Pairing().IsOne
		none1, none2 := make([]byte, left.PointSize()), make([]byte, right.PointSize())
		for _, count := range []int{9, 10, 16, 17, 131} {
			g1, g2 := balanced(id, count)
			assert.True(t, isOne(g1, g2), count)
			assert.True(t, isOne(slices.Concat(none1, g1, left.Generator()), slices.Concat(right.Generator(), g2, none2)), "infinity adds nothing")
			for _, i := range []int{0, count / 2, count - 1} {
				wrong1, wrong2 := slices.Clone(g1), slices.Clone(g2)
				copy(wrong1[i*len(none1):], left.Neg(g1[i*len(none1):][:len(none1)]))
				copy(wrong2[i*len(none2):], right.Add(g2[i*len(none2):][:len(none2)], right.Generator()))
				assert.False(t, isOne(wrong1, g2), "%d of %d", i, count)
				assert.False(t, isOne(g1, wrong2), "%d of %d", i, count)
			}
		}
		assert.True(t, isOne(slices.Repeat(none1, 12), slices.Repeat(right.Generator(), 12)))
		assert.False(t, isOne(slices.Repeat(left.Generator(), 12), slices.Repeat(right.Generator(), 12)))
	}
}

func BenchmarkPairings(b *testing.B) {
	for _, count := range []int{4, 9, 10, 24, 67} {
		g1, g2 := balanced(BN254, count)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				assert.True(b, BN254.Pairing().IsOne(g1, g2))
			}
		})
	}
}
