//go:build linux

package cli_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/fixture"
)

func saved(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func TestInspect(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	const c = fixture.Nested
	params := filepath.Join(fixture.Root(), "testdata", "bellman", "bits", "circuit.params")
	const bellmanVerifyingKeySize = 3*96 + 3*192 + 4 + 3*96
	proof, err := circom.ReadProof(fixture.BitsBLS.Proof(), curve.BLS12381)
	require.NoError(t, err)
	partition, err := bellman.AppendProof(nil, proof)
	require.NoError(t, err)

	for name, file := range map[string]struct{ path, want string }{
		"a zkey":               {c.Key(), `circom proving key\ncurve +bn254\nvariables +12\npublic signals +2\ndomain +8\nhost memory, on the CPU +\d+ KiB\nVRAM`},
		"an r1cs":              {c.R1CS(), `circom constraint system\n(.*\n)*constraints +4\n`},
		"a calculator":         {c.Path("circuit.wasm"), `circom witness calculator\n(.*\n)*input values +7\nmemory of a calculation +[\d.]+ KiB\n(.*\n)*traced +yes\n`},
		"a witness":            {c.Witness(), `circom witness\ncurve +bn254\nvariables +12\nsize +460 B\n$`},
		"an input":             {c.Path("input.json"), `JSON object.*\nfields +2\n`},
		"public signals":       {c.Public(), `JSON list.*\nvalues +2\n`},
		"a verification key":   {c.VerifyingKey(), `snarkjs verification key\ncurve +bn254\npublic signals +2\n`},
		"a proof on bn254":     {c.Proof(), `snarkjs proof\ncurve +bn254\n`},
		"a proof on bls12-381": {fixture.BitsBLS.Proof(), `snarkjs proof\ncurve +bls12-381\n`},
		"bellman's params":     {params, `bellman proving key\ncurve +bls12-381\nvariables +745\n(.*\n)*VRAM`},
		"bellman's key":        {saved(t, read(t, params)[:bellmanVerifyingKeySize]), `bellman verifying key\n.*\npublic signals +2\n`},
		"bellman's proof":      {saved(t, bytes.Repeat(partition, 10)), `bellman proof\n.*\npartitions +10\n`},
	} {
		t.Run("describes "+name, func(t *testing.T) {
			code, stdout, stderr := run(t.Context(), "inspect", file.path)
			require.Zero(t, code, stderr)
			assert.Regexp(t, `^kind +`+file.want, stdout)
			_, fromPipe, stderr := run(t.Context(), "inspect", piped(t, read(t, file.path)))
			assert.Equal(t, stdout, fromPipe, stderr)
		})
	}
	for name, file := range map[string]struct{ data, want string }{
		"a cut zkey":        {string(read(t, c.Key())[:3000]), "cut short"},
		"cut params":        {string(read(t, params)[:5000]), "cut short"},
		"cut JSON":          {string(read(t, c.Proof())[:100]), "cut short"},
		"a Git LFS pointer": {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
		"an unknown file":   {string(bytes.Repeat([]byte{7}, 2000)), "not a key, circuit, witness or proof"},
	} {
		t.Run("refuses "+name, func(t *testing.T) {
			code, stdout, stderr := run(t.Context(), "inspect", saved(t, []byte(file.data)))
			assert.Equal(t, 2, code)
			assert.Empty(t, stdout)
			assert.Contains(t, stderr, file.want)
			pipe := piped(t, []byte(file.data))
			code, _, stderr = run(t.Context(), "inspect", pipe)
			assert.Equal(t, 2, code)
			assert.Regexp(t, "^provegraph: "+pipe+": .*"+file.want, stderr)
		})
	}
	t.Run("leaves no copy of a pipe", func(t *testing.T) {
		dir := t.TempDir()
		t.Setenv("TMPDIR", dir)
		code, _, stderr := run(t.Context(), "inspect", piped(t, read(t, c.Witness())))
		require.Zero(t, code, stderr)
		assert.NoError(t, os.Remove(dir), "it is not empty")
	})
	t.Run("gives the copy of a pipe no name", func(t *testing.T) {
		dir := t.TempDir()
		t.Setenv("TMPDIR", dir)
		r, w, err := os.Pipe()
		require.NoError(t, err)
		defer func() { _ = r.Close() }()
		go func() {
			_, _ = w.Write(make([]byte, 2<<20)) // more than a pipe holds, so the copy has begun
			assert.NoError(t, os.Remove(dir), "it is not empty")
			_ = w.Close()
		}()
		run(t.Context(), "inspect", fmt.Sprint("/dev/fd/", r.Fd()))
	})
	t.Run("gives numbers in JSON", func(t *testing.T) {
		_, stdout, _ := run(t.Context(), "inspect", "--format=json", c.Witness())
		assert.JSONEq(t, `{"kind": "circom witness", "curve": "bn254", "variables": 12, "size_bytes": 460}`, stdout)
	})
	for key, want := range map[string]string{c.Key(): c.VerifyingKey(), params: filepath.Join(filepath.Dir(params), "verification_key.json")} {
		t.Run("exports snarkjs's verification key from a "+filepath.Ext(key), func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "vk.json")
			code, _, stderr := run(t.Context(), "inspect", key, "--export-vk", path)
			require.Zero(t, code, stderr)
			assert.JSONEq(t, string(read(t, want)), string(read(t, path)))
		})
	}
	t.Run("exports nothing from a witness", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "vk.json")
		code, _, stderr := run(t.Context(), "inspect", c.Witness(), "--export-vk", path)
		assert.Equal(t, 2, code)
		assert.Contains(t, stderr, "it holds no verification key")
		assert.NoFileExists(t, path)
	})
}

func TestCalldata(t *testing.T) {
	for _, c := range []fixture.Circuit{fixture.Nested, fixture.NoPublic, fixture.BitsBLS} {
		t.Run("is snarkjs's for "+string(c), func(t *testing.T) {
			want := fixture.Snarkjs(t, "zkey", "export", "soliditycalldata", c.Public(), c.Proof())
			nameless := regexp.MustCompile(`,\s*"curve": "\w+"`).ReplaceAll(read(t, c.Proof()), nil)
			require.True(t, json.Valid(nameless) && !bytes.Contains(nameless, []byte("curve")))
			for _, proof := range []string{c.Proof(), saved(t, nameless)} {
				code, stdout, stderr := run(t.Context(), "calldata", c.Public(), proof)
				require.Zero(t, code, stderr)
				assert.Equal(t, want, stdout)
			}
		})
	}
	t.Run("names swapped files", func(t *testing.T) {
		code, _, stderr := run(t.Context(), "calldata", fixture.Nested.Proof(), fixture.Nested.Public())
		assert.Equal(t, 2, code)
		assert.Contains(t, stderr, "it is a JSON list, not a JSON proof")
	})
}
