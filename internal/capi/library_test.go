package capi

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/hostmem"
)

func TestHalfOfTheMemoryIsLeftToTheCaller(t *testing.T) {
	t.Setenv("PROVEGRAPH_DEVICE", "cpu")
	prover, session, err := OpenFromEnvironment()
	require.NoError(t, err)
	defer func() { require.NoError(t, session.Close()) }()
	defer func() { require.NoError(t, prover.Close()) }()
	require.Equal(t, hostmem.Limit()/2, hostPool(&Library{prover: prover}).Size)
}

func TestAForgeableKeyIsRefused(t *testing.T) {
	l := newLibrary(t, onCPU)
	t.Run("by rapidsnark's interface", func(t *testing.T) {
		path := filepath.Join(fixture.Root(), "testdata", "circom", "uncontributed.zkey")
		require.ErrorIs(t, l.CreateProver(t.Context(), new(Handle), KeyFile(path)), groth16.ErrForgeableKey)

		key, err := circom.OpenKey(path)
		require.NoError(t, err)
		defer func() { require.NoError(t, key.Close()) }()
		var vk bytes.Buffer
		require.NoError(t, circom.WriteVerifyingKey(&vk, key.VerifyingKey))
		err = circom.VerifyJSON(vk.Bytes(), read(t, fixture.Multiplier.Public()), read(t, fixture.Multiplier.Proof()))
		require.ErrorIs(t, err, groth16.ErrForgeableKey)
		require.Equal(t, VerifierError, VerifierCode(err))
	})
	t.Run("by supraseal's interface", func(t *testing.T) {
		const gamma, delta, size = 384, 672, 192 // in a .params
		path := copyOfKey(t)
		data := read(t, path)
		copy(data[gamma:], data[delta:][:size])
		require.NoError(t, os.WriteFile(path, data, 0o600))
		require.ErrorIs(t, newCall(t, 1).prove(t, l, openKey(t, l, path, false)), groth16.ErrForgeableKey)
	})
}
