package capi

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/inputfile"
)

func TestKeyBufferMappedFromAFileThatIsCut(t *testing.T) {
	const c = fixture.Chain
	l, path := newLibrary(t, onCPU), filepath.Join(t.TempDir(), "circuit.zkey")
	require.NoError(t, os.WriteFile(path, read(t, c.Key()), 0o600))
	file, err := inputfile.Map(path, "zkey")
	require.NoError(t, err)
	var h Handle
	require.NoError(t, l.CreateProver(t.Context(), &h, KeyBuffer(inputOf(file.Data))))
	require.NoError(t, os.Truncate(path, 0))

	err = l.ProveWitness(t.Context(), h, inputOf(read(t, c.Witness())), newRoom(ProofSize).output(), newRoom(1000).output())
	require.ErrorIs(t, err, inputfile.ErrChanged)
	require.Equal(t, ProverError, ProverCode(err))
	require.NoError(t, l.DestroyProver(h))
	require.NoError(t, file.Close())
}
