//go:build linux

package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/fixture"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// run returns what a program printed. It proves on the CPU unless env says otherwise.
func run(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	out, _ := runWithStderr(t, env, program, args...)
	return out
}

func runWithStderr(t *testing.T, env []string, program string, args ...string) (string, string) {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = fixture.Root(), &stderr
	cmd.Env = append(append(os.Environ(), "PROVEGRAPH_DEVICE=cpu"), env...)
	out, err := cmd.Output()
	require.NoError(t, err, "%s %q:\n%s%s", program, args, out, &stderr)
	return string(out), stderr.String()
}

func read(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func write(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func bellman(name string) string { return filepath.Join(fixture.Root(), "testdata", "bellman", name) }

func TestLibrary(t *testing.T) {
	cc, dir := fixture.Program(t, "cc"), t.TempDir()
	run(t, nil, fixture.Program(t, "make"), "lib", "LIBDIR="+dir)
	caller, symbols, chain := filepath.Join(dir, "caller"), filepath.Join(dir, "symbols"), fixture.Chain.Path("")
	run(t, nil, cc, bellman("caller.c"), "-ldl", "-o", caller)
	run(t, nil, cc, "-Wall", "-Wextra", "-Werror", "cmd/libprovegraph/testdata/symbols.c",
		"-I", dir, "-L", dir, "-lprovegraph", "-Wl,-rpath,"+dir, "-pthread", "-o", symbols)

	expectProof := func(t *testing.T, circuit string, env ...string) {
		out := filepath.Join(t.TempDir(), "proof.bin")
		run(t, env, caller, filepath.Join(dir, "libprovegraph.so"), bellman(circuit), out)
		require.Equal(t, read(t, bellman(circuit+"/expected_proof.bin")), read(t, out))
	}
	t.Run("gives cuzk's proofs on the CPU", func(t *testing.T) {
		expectProof(t, "bits")
		expectProof(t, "chain")
	})
	t.Run("gives cuzk's proof on a card", func(t *testing.T) {
		expectProof(t, "bits", "PROVEGRAPH_DEVICE=cuda", "PROVEGRAPH_RESOURCES_VRAM_MARGIN=1MiB",
			"PROVEGRAPH_DRIVER="+cudatest.Driver(t, cudatest.Config{}))
	})
	t.Run("has every function of its header", func(t *testing.T) {
		proof, public, _ := strings.Cut(run(t, nil, symbols, bellman("bits"), chain), "\n")
		require.NoError(t, circom.VerifyFiles(fixture.Chain.VerifyingKey(), write(t, "public.json", public), write(t, "proof.json", proof)))
	})
	t.Run("returns an error for a bad setting or card", func(t *testing.T) {
		config := "PROVEGRAPH_CONFIG=" + write(t, "config.yaml", "pipeline: fastest")
		require.Regexp(t, `^2 .*config.yaml.*fastest`, run(t, []string{config}, symbols, bellman("bits")))
		noCard := []string{"PROVEGRAPH_DEVICE=cuda", "PROVEGRAPH_DRIVER=" + filepath.Join(dir, "missing.so")}
		require.Regexp(t, `^3 .*driver`, run(t, noCard, symbols, bellman("bits")))
	})
	t.Run("says once why auto took the CPU, and is otherwise silent", func(t *testing.T) {
		// The program loads several keys, and proves through both interfaces.
		stderr := func(env ...string) string {
			_, text := runWithStderr(t, env, symbols, bellman("bits"), chain)
			return text
		}
		noDriver, smallCard := "PROVEGRAPH_DRIVER="+filepath.Join(dir, "missing.so"), "PROVEGRAPH_DRIVER="+cudatest.Driver(t, cudatest.Config{})
		require.Regexp(t, `^provegraph: proving on the CPU: .*driver.*PROVEGRAPH_DEVICE.*\n$`, stderr("PROVEGRAPH_DEVICE=", noDriver))
		require.Regexp(t, `^provegraph: proving on the CPU: .*card 0.*\n$`, stderr("PROVEGRAPH_DEVICE=auto", smallCard, "PROVEGRAPH_RESOURCES_VRAM_MARGIN=1TiB"))
		require.Empty(t, stderr("PROVEGRAPH_DEVICE=auto", smallCard, "PROVEGRAPH_RESOURCES_VRAM_MARGIN=1MiB"))
		require.Empty(t, stderr("PROVEGRAPH_DEVICE=cpu", noDriver))
	})
	t.Run("sends its last spans when the host exits", func(t *testing.T) {
		var verified atomic.Bool
		collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); bytes.Contains(body, []byte("provegraph.verified")) {
				verified.Store(true)
			}
		}))
		defer collector.Close()
		expectProof(t, "bits", "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf")
		require.True(t, verified.Load())
	})
	t.Run("proves through the crate, as bellperson and as cuzk call it", func(t *testing.T) {
		cargo, env := fixture.Program(t, "cargo"), []string{"LIBPROVEGRAPH_DIR=" + dir, "CARGO_TARGET_DIR=" + t.TempDir()}
		for _, features := range []string{"", "cuzk"} {
			require.Contains(t, run(t, env, cargo, "test", "--offline", "--locked", "--test", "prove", "--features", features,
				"--manifest-path", "rust/supraseal-c2/Cargo.toml"), "4 passed")
		}
	})
	t.Run("proves for the published bellperson", func(t *testing.T) {
		if os.Getenv("CI") == "" || testing.Short() {
			fixture.Slow(t) // it downloads and compiles bellperson
		}
		env := []string{"LIBPROVEGRAPH_DIR=" + dir, "CARGO_TARGET_DIR=" + filepath.Join(fixture.Root(), ".tools", "cargo")}
		require.Contains(t, run(t, env, fixture.Program(t, "cargo"), "run", "--release", "--locked", "--manifest-path", "rust/bellperson-check/Cargo.toml"),
			"3 proofs verified")
	})
}
