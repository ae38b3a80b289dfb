package service

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASocketIsPrivateFromItsStart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "socket")
	l, err := privately.Listen(t.Context(), "unix", path)
	require.NoError(t, err)
	defer func() { require.NoError(t, l.Close()) }()
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode().Perm())
}
