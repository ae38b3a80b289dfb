package gnark

import (
	"bytes"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnarktest"
)

// proveShared proves with [Prove], in the place of gnark's, and returns the key used.
func proveShared(t *testing.T, s gnarktest.Setup) *loadedKey {
	w := s.Witness(t, gnarktest.Root(5))
	for _, prove := range listOf(gnarkgroth16.Prove, Prove) {
		proof, err := prove(s.System, s.PK, w, WithVerifyingKey(s.VK))
		require.NoError(t, err)
		require.NoError(t, s.Verify(proof, w))
	}
	_, anchor, err := gnarkview.KeyOf(s.PK)
	require.NoError(t, err)
	key, _ := sharedKeys.Get(anchor, func(old *loadedKey) (*loadedKey, error) { return old, nil })
	return key
}

func listOf[T any](ofOneType ...T) []T { return ofOneType }

func TestProve(t *testing.T) {
	t.Run("keeps a key between calls", func(t *testing.T) {
		s := gnarktest.New(t, curve.BN254, new(gnarktest.Committed))
		first := proveShared(t, s)
		runtime.GC()
		require.Same(t, first, proveShared(t, s))
	})
	t.Run("notices another key read into the same value", func(t *testing.T) {
		s, next := gnarktest.New(t, curve.BN254, new(gnarktest.Square)), gnarktest.New(t, curve.BN254, new(gnarktest.Square))
		first := proveShared(t, s)
		var file bytes.Buffer
		_, err := next.PK.WriteTo(&file)
		require.NoError(t, err)
		_, err = s.PK.ReadFrom(&file)
		require.NoError(t, err)
		s.VK = next.VK
		require.NotSame(t, first, proveShared(t, s))
	})
	t.Run("frees a key that the caller has dropped, while its circuit lives", func(t *testing.T) {
		s := gnarktest.New(t, curve.BLS12381, new(gnarktest.Committed))
		key := weak.Make[gpu.Key](proveShared(t, s).main) // the backend holds it until it is closed
		s.PK = nil
		require.Eventually(t, func() bool {
			runtime.GC()
			return key.Value() == nil
		}, time.Minute, time.Millisecond)
		runtime.KeepAlive(s)
	})
}

func TestOnlyImportersLinkGnark(t *testing.T) {
	const module = "github.com/provegraph/provegraph/"
	links := func(packages ...string) bool {
		cmd := exec.CommandContext(t.Context(), "go", "list", "-deps")
		for _, p := range packages {
			cmd.Args = append(cmd.Args, module+p)
		}
		out, err := cmd.Output()
		require.NoError(t, err)
		return strings.Contains(string(out), "github.com/consensys/gnark/")
	}
	require.True(t, links("gnark"))
	require.False(t, links("pipelines", "stages/...", "gpu", "cuda", "groth16/...", "graph", "tracing/...", "stage", "internal/capi"))
}
