package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/fixture"
)

// Another module cannot import internal packages, so this shows that the public
// API is enough.
func TestPluginsWorkFromAnotherModule(t *testing.T) {
	uses := map[string]string{"audit": "audit", "hmsm": "h-msm/buckets", "passthrough": "pass/quotient", "rangecheck": "range-check", "replace": "ntt/host"}
	programs, err := filepath.Glob("*/main.go")
	require.NoError(t, err)
	for _, program := range programs {
		tests, _ := filepath.Glob(filepath.Join(filepath.Dir(program), "*_test.go"))
		require.True(t, uses[filepath.Dir(program)] != "" || len(tests) > 0, "no test runs %s", program)
	}
	for example, use := range uses {
		t.Run(example, func(t *testing.T) {
			dir := t.TempDir()
			run := func(program string, args ...string) string {
				cmd := exec.CommandContext(t.Context(), program, args...)
				cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off")
				out, err := cmd.CombinedOutput()
				require.NoError(t, err, "%s", out)
				return string(out)
			}
			require.NoError(t, os.CopyFS(dir, os.DirFS(example)))
			// Starting from our requirements needs no network.
			for _, name := range []string{"go.mod", "go.sum"} {
				text, err := os.ReadFile(filepath.Join(fixture.Root(), name))
				require.NoError(t, err)
				require.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
			}
			const module = "github.com/provegraph/provegraph"
			run("go", "mod", "edit", "-module=example.com/plugin", "-require="+module+"@v0.0.0", "-replace="+module+"="+fixture.Root())
			binary := filepath.Join(dir, "plugin.exe")
			run("go", "build", "-buildvcs=false", "-o", binary)

			require.Contains(t, run(binary, "graph", "--config", "provegraph.yaml"), use)
			c := fixture.Nested
			run(binary, "prove", "--config", "provegraph.yaml", "--device", "cpu", c.Key(), c.Witness(), "proof.json", "public.json")
			require.NoError(t, circom.VerifyFiles(c.VerifyingKey(), filepath.Join(dir, "public.json"), filepath.Join(dir, "proof.json")))
		})
	}
}
