package draft

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFileThatCannotFitIsRefused(t *testing.T) {
	d, err := Start(filepath.Join(t.TempDir(), "out"), "")
	require.NoError(t, err)
	defer d.Discard()
	require.ErrorContains(t, d.Reserve(1, 1<<60), "of disk, and")
	require.NoError(t, d.Reserve(1, 1))
}

func TestOnlyTheSamePlanIsResumed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	for _, run := range []struct {
		plan    string
		resumed int
	}{{"a", 0}, {"a", 3}, {"b", 0}, {"", 0}, {"", 0}} {
		d, err := Start(path, run.plan)
		require.NoError(t, err)
		require.Equal(t, run.resumed, d.Resumed)
		require.NoError(t, d.Advance(3, false))
		require.Equal(t, run.plan != "", d.Suspend())
	}
}
