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
	t.Run("unpins a reused buffer that is not held, to stay within the pinned limit", func(t *testing.T) {
		var l ledger
		c := NewCache(&l, 100*unit, 2*unit)
		use(t, c, unit)
		var buffers [3]*Buffer
		for i := range buffers {
			var err error
			buffers[i], err = c.Get(unit) // the first is the pinned one
			require.NoError(t, err)
		}
		require.NoError(t, buffers[1].Pin())
		require.NoError(t, buffers[2].Pin())
		require.Equal(t, 2*unit, l.bytes)
		require.False(t, buffers[0].pinned)
		for _, b := range buffers {
			require.NoError(t, b.Free())
		}
		require.Zero(t, l.bytes)
	})
	t.Run("counts memory that is pinned in place", func(t *testing.T) {
		var l ledger
		c, own := NewCache(&l, 100*unit, 2*unit), make([]byte, unit)
		use(t, c, 2*unit)
		require.NoError(t, c.Register(own))
		require.Equal(t, unit, l.bytes)
		require.NoError(t, c.Unregister(own))
		require.Zero(t, c.pinned)
	})
}
