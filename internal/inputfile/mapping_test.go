//go:build linux

package inputfile

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/arith"
)

func TestAFileThatChanges(t *testing.T) {
	contents := bytes.Repeat([]byte("zkey"), 1<<16)
	mapped := func(t *testing.T) *Mapping {
		path := filepath.Join(t.TempDir(), "key")
		require.NoError(t, os.WriteFile(path, contents, 0o600))
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
		m, err := Map(path, "zkey")
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, m.Close()) })
		return m
	}
	t.Run("is an error if it is cut, also on other goroutines", func(t *testing.T) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
		m := mapped(t)
		require.NoError(t, os.Truncate(m.Path(), 10))
		for _, grain := range []int{1, len(contents)} {
			assert.ErrorIs(t, Guard(func() error {
				arith.Parallel(len(m.Data), grain, func(lo, hi int) { copy(make([]byte, hi-lo), m.Data[lo:]) })
				return nil
			}), ErrChanged)
		}
	})
	t.Run("is an error if it is rewritten, whatever the parser made of that", func(t *testing.T) {
		for _, then := range []func(){func() {}, func() { panic("confused") }} {
			m := mapped(t)
			assert.ErrorIs(t, m.Parse(func([]byte) error {
				require.NoError(t, os.WriteFile(m.Path(), bytes.ToUpper(contents), 0o600))
				then()
				return nil
			}), ErrChanged)
		}
	})
	t.Run("is noticed if it keeps its size and date", func(t *testing.T) {
		m := mapped(t)
		before, err := Identify(m.Path())
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(m.Path(), bytes.ToUpper(contents), 0o600))
		require.NoError(t, os.Chtimes(m.Path(), time.Time{}, time.Unix(0, before.modified)))
		assert.True(t, m.Changed())
	})
	t.Run("is unharmed if another is renamed over it", func(t *testing.T) {
		m := mapped(t)
		require.NoError(t, os.WriteFile(m.Path()+".new", nil, 0o600))
		require.NoError(t, os.Rename(m.Path()+".new", m.Path()))
		assert.NoError(t, m.Parse(func(data []byte) error {
			assert.True(t, bytes.Equal(contents, data))
			return nil
		}))
	})
	t.Run("does not excuse another panic", func(t *testing.T) {
		assert.PanicsWithValue(t, "bug", func() { _ = mapped(t).Parse(func([]byte) error { panic("bug") }) })
	})
}
