package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/provegraph/provegraph/graph"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestRun(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("a", []byte("one two\nthree\n"), 0o600))
	require.NoError(t, os.WriteFile("b", []byte("four\n"), 0o600))

	t.Run("counts files that fit only one at a time", func(t *testing.T) {
		var out strings.Builder
		require.NoError(t, run(t.Context(), &out, 14, []string{"a", "b"}))
		assert.Equal(t, "      2       3 a\n      1       1 b\n", out.String())
	})
	t.Run("names a file that can never fit", func(t *testing.T) {
		err := run(t.Context(), new(strings.Builder), 10, []string{"b", "a"})
		assert.ErrorIs(t, err, graph.ErrNeverFits)
		assert.ErrorContains(t, err, "a: its need")
	})
}
