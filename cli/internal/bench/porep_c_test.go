package bench

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPoRepThroughC(t *testing.T) {
	const scale = 2e-5
	path := filepath.Join(t.TempDir(), "porep.params")
	written, err := WritePoRepParams(t.Context(), onCPU(t), scale, path)
	require.NoError(t, err)
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.Equal(t, info.Size(), written.Bytes)

	t.Run("proves from the file in both forms, and returns its memory", func(t *testing.T) {
		s := onCPU(t)
		before := s.Backend.Pools()[0].Stats().Size
		report, err := PoRepThroughC(t.Context(), s, PoRepOptions{Scale: scale, Proofs: 1, Partitions: 2}, path)
		require.NoError(t, err)
		require.Equal(t, before, s.Backend.Pools()[0].Stats().Size)
		var text strings.Builder
		require.NoError(t, report.WriteText(&text))
		require.Regexp(t, `(?s)to load.*all verified.*call .*start-finalize `, text.String())
	})
	t.Run("refuses a file of another scale", func(t *testing.T) {
		_, err := PoRepThroughC(t.Context(), onCPU(t), PoRepOptions{Scale: 4 * scale}, path)
		require.ErrorContains(t, err, "different circuits")
	})
	t.Run("refuses options that make no sense", func(t *testing.T) {
		_, err := PoRepThroughC(t.Context(), onCPU(t), PoRepOptions{Scale: scale, Modes: []Mode{Synthesis}}, path)
		require.ErrorIs(t, err, ErrBadOptions)
		_, err = WritePoRepParams(t.Context(), onCPU(t), scale, filepath.Join(path, "below a file"))
		require.ErrorIs(t, err, ErrBadOptions)
	})
}
