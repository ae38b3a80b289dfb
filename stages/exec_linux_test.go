package stages

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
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

	lastSweep.Store(nil) // as in a new process
	_, remove, err := privateDir()
	require.NoError(t, err)
	require.NoError(t, remove())
	require.NoDirExists(t, abandoned)
	for _, dir := range []string{inUse, young, other} {
		require.DirExists(t, dir)
	}

	require.NoError(t, os.Chtimes(young, old, old))
	swept := *lastSweep.Load()
	sweep(swept.Add(grace / 2))
	require.DirExists(t, young, "it is too soon to look again")
	sweep(swept.Add(grace))
	require.NoDirExists(t, young)

	require.DirExists(t, inUse)
	require.NoError(t, removeInUse())
	require.NoDirExists(t, inUse)
}

func TestCalculationGivesUpOnAPipeWithoutWriter(t *testing.T) {
	temporary, pipe := t.TempDir(), filepath.Join(t.TempDir(), "pipe")
	t.Setenv("TMPDIR", temporary)
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, calculation{Source: InputFile(pipe)}.Synthesize(ctx, nil, Values{}), context.Canceled)
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	require.Empty(t, left)
	require.NoError(t, os.WriteFile(pipe, nil, 0o600)) // ends the opening that still waits
}

func TestLargeIntegersAreQuoted(t *testing.T) {
	for text, want := range map[string]string{
		`{"a": 9007199254740993, "b": [7, -9007199254740993]} `: `{"a": "9007199254740993", "b": [7, "-9007199254740993"]} `,
		`{"a": "x 9007199254740993", "b": 1.0000000000000000}`:  `{"a": "x 9007199254740993", "b": 1.0000000000000000}`,
		`9007199254740993 is not JSON`:                          `9007199254740993 is not JSON`,
		`[9007199254740993, -]`:                                 `[9007199254740993, -]`,
	} {
		require.Equal(t, want, string(quoteLargeIntegers([]byte(text))))
	}
}

func TestCalculationNamesAnUnusableTMPDIR(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "none"))
	err := calculation{Source: InputJSON("{}")}.Synthesize(t.Context(), nil, Values{})
	require.ErrorContains(t, err, "cannot create a directory under TMPDIR: ")
}
