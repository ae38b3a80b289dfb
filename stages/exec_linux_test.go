package stages

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestPrivateDirRemovesOnlyWhatIsAbandoned(t *testing.T) {
	temporary, old := t.TempDir(), time.Now().Add(-time.Hour)
	t.Setenv("TMPDIR", temporary)
	inUse, removeInUse, err := privateDir()
	require.NoError(t, err)
	abandoned, young, other := filepath.Join(temporary, dirPrefix+"1"), filepath.Join(temporary, dirPrefix+"2"), filepath.Join(temporary, "provegraph-keys")
	for _, dir := range []string{abandoned, young, other} {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, "witness"), 0o700))
	}
	for _, dir := range []string{abandoned, inUse, other} {
		require.NoError(t, os.Chtimes(dir, old, old))
	}

	_, remove, err := privateDir()
	require.NoError(t, err)
	require.NoError(t, remove())
	require.NoDirExists(t, abandoned)
	for _, dir := range []string{inUse, young, other} {
		require.DirExists(t, dir)
	}
	require.NoError(t, removeInUse())
	require.NoDirExists(t, inUse)
}
