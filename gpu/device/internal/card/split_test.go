//go:build linux

package card

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// A suspect chunk is read back while the card waits, and witnesses are full of small negative numbers.
func TestSplitSuspectsOnlyValuesOutOfRange(t *testing.T) {
	for _, c := range curve.All() {
		r := newRig(t, c, 1<<20, false)
		offsets := []*big.Int{new(big.Int)}
		for bit := uint(0); bit < 256; bit += 32 {
			power := new(big.Int).Lsh(big.NewInt(1), bit)
			offsets = append(offsets, power, new(big.Int).Neg(power), new(big.Int).Sub(power, big.NewInt(2)), new(big.Int).Sub(big.NewInt(2), power))
		}
		witness := make([]scalar, len(offsets)*Chunk)
		var want []int
		for chunk, offset := range offsets {
			value, fits := arith.ScalarFromBig(new(big.Int).Add(c.Modulus(), offset))
			require.True(t, fits)
			witness[chunk*Chunk+31*chunk%Chunk] = value
			if offset.Sign() >= 0 {
				want = append(want, chunk)
			}
		}
		terms := Terms{Scalars: r.upload(arith.Bytes(witness)), Variables: len(witness)}
		_, rest, err := r.lane.Split(t.Context(), r.kernels, terms, r.alloc(SplitBytes(len(witness))))
		require.NoError(t, err)
		assert.Equal(t, want, rest.Suspect, c)
	}
}
