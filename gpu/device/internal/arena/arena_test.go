package arena

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExtentsNeverOverlapAndAllComeBack(t *testing.T) {
	const size = 100 * Alignment
	random := rand.New(rand.NewPCG(1, 2))
	a, used := New(size), int64(0)
	var held []Extent
	for range 5000 {
		if i := random.IntN(2 * (len(held) + 1)); i < len(held) {
			a.Give(held[i])
			used -= held[i].Size
			held = slices.Delete(held, i, i+1)
			continue
		}
		want := 1 + random.Int64N(20*Alignment)
		e, ok := []func(int64) (Extent, bool){a.Take, a.TakeHigh}[random.IntN(2)](want)
		if !ok {
			continue
		}
		require.Equal(t, Align(want), e.Size)
		require.True(t, e.Offset >= 0 && e.end() <= size)
		for _, other := range held {
			require.True(t, e.end() <= other.Offset || other.end() <= e.Offset)
		}
		held, used = append(held, e), used+e.Size
		require.Equal(t, size-used, a.Available())
	}
	for _, e := range held {
		a.Give(e)
	}
	require.Equal(t, []Extent{{0, size}}, a.free)
}

func TestCloneLeavesTheOriginalAlone(t *testing.T) {
	a := New(4 * Alignment)
	_, ok := a.Clone().Take(4 * Alignment)
	require.True(t, ok)
	require.EqualValues(t, 4*Alignment, a.Available())
}
