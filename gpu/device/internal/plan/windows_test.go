package plan

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWindowsOfMixedWidth(t *testing.T) {
	w := Windows{Copies: 2, Spacing: 8, Sets: 3} // 3, 3 and 2 bits
	require.Equal(t, 4+4+2, w.Buckets())
	require.Equal(t, []int{0, 0, 1, 3, 3, 4, 6, 6}, w.Shifts())
}

func TestEveryChoiceIsWithinTheSortsLimits(t *testing.T) {
	for log := range 31 {
		for _, limit := range []int{1, 2, 5, 100} {
			copies := Copies(1, 1<<log, 255, limit)
			w, ok := Choose(1<<log, copies, Spacing(255, copies), func(Windows) int { return 1 << 24 })
			require.True(t, ok)
			require.LessOrEqual(t, copies, limit)
			require.GreaterOrEqual(t, w.Copies*w.Spacing, 255)
			require.LessOrEqual(t, w.Bins(), maxBins)
			require.LessOrEqual(t, w.Fine(), maxFine)
			require.Equal(t, w.Buckets(), w.Bins()<<w.Fine())
		}
	}
}

func TestChooseNarrowsTheWindowsToFit(t *testing.T) {
	w, ok := Choose(1<<27, 1, 255, func(w Windows) int {
		if w.Buckets() > 1<<20 {
			return 0
		}
		return 1 << 24
	})
	require.True(t, ok)
	require.Equal(t, 15, w.Sets)
	_, ok = Choose(1, 1, 255, func(Windows) int { return 0 })
	require.False(t, ok)
}

// The host combines a sum for each bit of the spacing, for every vector of a stack.
func TestAStackOfShortVectorsGetsMoreCopiesThanALoneOne(t *testing.T) {
	require.Equal(t, 1, Copies(1, 1<<13, 254, 32))
	require.Equal(t, 13, Spacing(254, Copies(64, 1<<13, 254, 32)))
}
