//go:build linux

package cli_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/gnarktest"
)

func TestGnarkVersions(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PROVEGRAPH_DEVICE", "cpu")
	own, other := gnarktest.Versions()
	prove := func(t *testing.T, f gnarktest.Written) (code int, stderr string) {
		code, _, stderr = run(t.Context(), "gnark", "prove", f.System(), f.ProvingKey(), f.VerifyingKey(), f.Witness(), "proof", "public")
		return code, stderr
	}
	for _, files := range []gnarktest.Written{
		{Version: own, Circuit: "emulated"}, {Version: own, Circuit: "lookup"}, {Version: other, Circuit: "lookup"},
		{Version: own, Circuit: "plonk"}, {Version: other, Circuit: "plonk"},
	} {
		t.Run("proves "+files.String(), func(t *testing.T) {
			code, stderr := prove(t, files)
			require.Zero(t, code, stderr)
			code, _, stderr = run(t.Context(), "gnark", "verify", files.VerifyingKey(), "public", "proof")
			require.Zero(t, code, stderr)
		})
	}
	t.Run("names the version whose hints a circuit needs", func(t *testing.T) {
		code, stderr := prove(t, gnarktest.Written{Version: other, Circuit: "emulated"})
		require.Equal(t, 2, code)
		require.Contains(t, stderr, "gnark "+other+" compiled the circuit")
	})
	t.Run("inspect names an older format", func(t *testing.T) {
		code, _, stderr := run(t.Context(), "inspect", gnarktest.Written{Version: "v0.9.1", Circuit: "square"}.System())
		require.Equal(t, 2, code)
		require.Contains(t, stderr, "in the older format of v0.10")
	})
}
