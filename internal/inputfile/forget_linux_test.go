package inputfile

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestForget(t *testing.T) {
	contents := bytes.Repeat([]byte("zkey"), 1<<16)
	t.Run("loses nothing of a file, or of memory outside it", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "key")
		require.NoError(t, os.WriteFile(path, contents, 0o600))
		m, err := Map(path, "zkey")
		require.NoError(t, err)
		outside := bytes.Clone(contents)
		m.Forget(m.Data[5:])
		m.Forget(outside)
		require.True(t, bytes.Equal(contents, m.Data) && bytes.Equal(contents, outside))
		require.NoError(t, m.Close())
	})
	t.Run("leaves what was read from a stream alone", func(t *testing.T) {
		m := &Mapping{Data: bytes.Clone(contents)}
		m.Forget(m.Data)
		require.True(t, bytes.Equal(contents, m.Data))
	})
}
