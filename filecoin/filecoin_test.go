package filecoin_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/filecoin"
	"github.com/provegraph/provegraph/groth16/bellman"
	inner "github.com/provegraph/provegraph/internal/filecoin"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/pipelines"
)

func TestARequestIsProvedFromItsFiles(t *testing.T) {
	dir, circuit := t.TempDir(), sector.Circuit{Kind: sector.Window, Size: 2 << 10}
	example, made := inner.Example(circuit, 1), inner.DevelopmentKey(circuit, "test").Groth16()
	text, err := example.MarshalJSON()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "request.json"), text, 0o600))

	request, err := filecoin.ReadRequest(filepath.Join(dir, "request.json"))
	require.NoError(t, err)
	path, err := request.Circuit().KeyPath(dir, ".params")
	require.ErrorContains(t, err, "no key for window-2KiB")
	var params bytes.Buffer
	require.NoError(t, bellman.WriteParams(&params, made))
	require.NoError(t, os.WriteFile(path, params.Bytes(), 0o600))

	key, err := filecoin.OpenKey(request.Circuit(), path)
	require.NoError(t, err)
	defer func() { require.NoError(t, key.Close()) }()
	require.Contains(t, key.Warning(), "DEVELOPMENT KEY")
	prover, err := pipelines.Open(pipelines.Config{Device: "cpu"})
	require.NoError(t, err)
	defer func() { require.NoError(t, prover.Close()) }()
	loaded, err := key.Load(t.Context(), prover, nil)
	require.NoError(t, err)
	proof, verified, err := key.Prove(t.Context(), prover, loaded, request)
	require.NoError(t, err)
	require.True(t, verified)
	require.NoError(t, example.Verify(t.Context(), made.VerifyingKey, proof))
}
