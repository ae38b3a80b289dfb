package hostmem

import (
	"testing"

	"github.com/stretchr/testify/require"
)

type ledger struct{ registrations, bytes int }

func (l *ledger) Register(m []byte) error   { l.registrations++; l.bytes += len(m); return nil }
func (l *ledger) Unregister(m []byte) error { l.bytes -= len(m); return nil }

func TestCache(t *testing.T) {
	const unit = 1 << 16
	use := func(t *testing.T, c *Cache, size int64) {
		b, err := c.Get(size)
		require.NoError(t, err)
		require.NoError(t, b.Pin())
		b.Put()
	}
	t.Run("pins a reused buffer once", func(t *testing.T) {
		var l ledger
		c := NewCache(&l, 8*unit, 8*unit)
		for range 5 {
			use(t, c, unit)
		}
		require.Equal(t, ledger{1, unit}, l)
		require.NoError(t, c.Close())
		require.Zero(t, l.bytes)
	})
	t.Run("drops the longest idle buffer to stay within its limit", func(t *testing.T) {
		c := NewCache(nil, 6*unit, 0)
		for _, size := range []int64{unit, 2 * unit, 4 * unit} {
			use(t, c, size)
		}
		require.EqualValues(t, 6*unit, c.mapped)
		require.NoError(t, c.Close())
	})
	t.Run("keeps within the pinned limit", func(t *testing.T) {
		var l ledger
		c := NewCache(&l, 100*unit, 4*unit)
		use(t, c, 2*unit)
		use(t, c, 3*unit)
		require.Equal(t, 3*unit, l.bytes)
		require.NoError(t, c.Close())
	})
}
