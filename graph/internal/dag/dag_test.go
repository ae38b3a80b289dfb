package dag

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestSort(t *testing.T) {
	t.Run("puts predecessors first", func(t *testing.T) {
		order, cycle := Sort([][]int{{2}, {0}, {}})
		assert.Equal(t, []int{2, 0, 1}, order)
		assert.Nil(t, cycle)
	})
	t.Run("gives a cycle along its edges, without what hangs from it", func(t *testing.T) {
		_, cycle := Sort([][]int{{1}, {3}, {1}, {2}})
		assert.Equal(t, []int{1, 2, 3, 1}, cycle)
	})
}

func TestOrder(t *testing.T) {
	// 0 forks into 1 → 2 and 3 → 4, which join at 5.
	o := NewOrder([][]int{{}, {0}, {1}, {0}, {3}, {2, 4}})
	all := []int{0, 1, 2, 3, 4, 5}
	t.Run("finds the trunk", func(t *testing.T) {
		for _, v := range all {
			assert.Equal(t, v == 0 || v == 5, o.Trunk(v), v)
		}
	})
	t.Run("finds what can run side by side", func(t *testing.T) {
		sets, ok := o.Antichains(all, 6)
		assert.True(t, ok)
		assert.ElementsMatch(t, [][]int{{0}, {1, 3}, {1, 4}, {2, 3}, {2, 4}, {5}}, sets)
	})
	t.Run("gives up beyond the limit", func(t *testing.T) {
		_, ok := o.Antichains(all, 5)
		assert.False(t, ok)
	})
}
