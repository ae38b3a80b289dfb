package groth16

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// An invalid proof passes a batch if its maker guesses the weights.
func TestWeightsHave128RandomBits(t *testing.T) {
	const draws = 1000
	var ones [128]int
	seen := map[uint64]bool{}
	for range draws {
		w := newWeight()
		seen[w[0]], seen[w[1]] = true, true
		for i := range ones {
			ones[i] += int(w[i/64] >> (i % 64) & 1)
		}
	}
	assert.Len(t, seen, 2*draws)
	for i, n := range ones {
		assert.InDelta(t, draws/2, n, 150, "bit %d", i) // over nine standard deviations
	}
}
