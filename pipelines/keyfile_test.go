//go:build linux

package pipelines_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

func TestAKeyFileThatChanges(t *testing.T) {
	const c = fixture.Chain
	good, err := os.ReadFile(c.Key())
	require.NoError(t, err)
	noise := make([]byte, len(good))
	_, _ = rand.Read(noise)
	copyOfKey := func(t *testing.T) string {
		path := filepath.Join(t.TempDir(), "circuit.zkey")
		require.NoError(t, os.WriteFile(path, good, 0o600))
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
		return path
	}
	requireBlamed := func(t *testing.T, err error, path string) {
		require.Equal(t, &groth16.InputError{Path: path, Err: inputfile.ErrChanged}, err)
	}
	witness := stages.WitnessFile(c.Witness())
	unchecked := pipelines.Config{Device: "cpu", Stages: map[string]pipelines.Stage{"verify": {Remove: true}}}

	for graph, config := range map[string]pipelines.Config{"with its check": onCPU, "without a verify stage": unchecked} {
		for change, contents := range map[string][]byte{"cut": good[:1000], "rewritten": noise, "zeroed": make([]byte, len(good))} {
			t.Run("fails a graph "+graph+" when it is "+change, func(t *testing.T) {
				prover, path := open(t, config), copyOfKey(t)
				key, err := prover.LoadKey(t.Context(), path)
				require.NoError(t, err)
				require.NoError(t, os.WriteFile(path, contents, 0o600))
				_, err = prover.Prove(t.Context(), key, witness)
				requireBlamed(t, err, path)

				other, _ := load(t, prover, c)
				_, err = prover.Prove(t.Context(), other, witness)
				assert.NoError(t, err, "the next job")
			})
		}
	}
	t.Run("fails the proof when it changes before the key is loaded", func(t *testing.T) {
		prover, path := open(t, onCPU), copyOfKey(t)
		file, err := circom.OpenKey(path)
		require.NoError(t, err)
		defer func() { assert.NoError(t, file.Close()) }()
		require.NoError(t, os.Truncate(path, 0))
		key, err := prover.Load(t.Context(), file, gpu.LoadOptions{})
		require.NoError(t, err)
		_, err = prover.Prove(t.Context(), key, witness)
		requireBlamed(t, err, path)
	})
	t.Run("lets a verified proof pass, and takes no other file's blame", func(t *testing.T) {
		prover, path := open(t, onCPU), copyOfKey(t)
		key, err := prover.LoadKey(t.Context(), path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, good, 0o600))
		result, err := prover.Prove(t.Context(), key, witness)
		require.NoError(t, err)
		assert.True(t, result.Verified)
		_, err = prover.Prove(t.Context(), key, stages.WitnessFile(path+".wtns"))
		assert.ErrorIs(t, err, os.ErrNotExist)
	})
}
