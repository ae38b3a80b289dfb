//go:build linux

package cli_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/provegraph/provegraph/cli"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/fixture"
)

// leakChecked fails the run if the tests leave a goroutine behind.
type leakChecked struct{ *testing.M }

func (m leakChecked) Run() int {
	code := m.M.Run()
	if err := goleak.Find(); code == 0 && err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return code
}

func run(ctx context.Context, args ...string) (code int, stdout, stderr string) {
	var out, errs bytes.Buffer
	code = cli.Run(ctx, args, &out, &errs)
	return code, out.String(), errs.String()
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// snapshot returns the regular files of the working directory.
func snapshot(t *testing.T) map[string]string {
	entries, err := os.ReadDir(".")
	require.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			files[entry.Name()] = string(read(t, entry.Name()))
		}
	}
	return files
}

// enterSpoiltFiles makes a working directory of good files and bad ones.
func enterSpoiltFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	const c = fixture.Multiplier
	key, witness := read(t, c.Key()), read(t, c.Witness())

	plonk := bytes.Clone(key)
	const firstSectionID, firstSectionBody = 12, 24
	require.EqualValues(t, 1, binary.LittleEndian.Uint32(plonk[firstSectionID:]), "the protocol comes first")
	plonk[firstSectionBody] = 2

	var wrong, outside, offCurve bytes.Buffer
	require.NoError(t, circom.WriteWitness(&wrong, curve.BN254, []curve.Scalar{{1}, {34}, {3}, {11}}))
	require.NoError(t, circom.WriteWitness(&outside, curve.BN254, []curve.Scalar{{1}, {33}, {3}, {3: 1 << 63}}))
	proof, err := circom.ReadProof(c.Proof(), curve.BN254)
	require.NoError(t, err)
	proof.A = curve.BN254.Generator(curve.G1)
	require.NoError(t, circom.WriteProof(&offCurve, proof))

	for name, data := range map[string][]byte{
		"a.zkey": key, "a.wtns": witness, "a.r1cs": read(t, c.R1CS()), "vk.json": read(t, c.VerifyingKey()),
		"proof.json": read(t, c.Proof()), "public.json": read(t, c.Public()),
		"cut.zkey": key[:len(key)/2], "cut.wtns": witness[:len(witness)-5], "plonk.zkey": plonk,
		"other.wtns": read(t, fixture.Nested.Witness()), "bls.wtns": read(t, fixture.BitsBLS.Witness()),
		"wrong.wtns": wrong.Bytes(), "outside.wtns": outside.Bytes(),
		"lfs.zkey":   []byte("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"),
		"wrong.json": []byte(`["34"]`), "r.json": fmt.Appendf(nil, `["%v"]`, curve.BN254.Modulus()), "two.json": []byte(`["33", "1"]`),
		"off-curve.json": bytes.Replace(offCurve.Bytes(), []byte(`"2"`), []byte(`"3"`), 1),
	} {
		require.NoError(t, os.WriteFile(name, data, 0o600))
	}
}

func TestFailureGivesOneMessageAndChangesNoFile(t *testing.T) {
	enterSpoiltFiles(t)
	// Starting this device gives exit 3, so 2 shows that a check came first.
	t.Setenv("PROVEGRAPH_DEVICE", "cuda")
	t.Setenv("PROVEGRAPH_DRIVER", "./no-driver.so")
	before := snapshot(t)

	for name, c := range map[string]struct {
		line string
		code int
		want string
	}{
		"a witness of another circuit": {"prove a.zkey other.wtns proof.json new.json", 2, `other.wtns: the witness has \d+ values but the key has 4 variables`},
		"a witness of another curve":   {"prove a.zkey bls.wtns proof.json new.json", 2, `bls.wtns: .*bls12-381.*bn254`},
		"a PLONK key":                  {"prove plonk.zkey a.wtns proof.json new.json", 2, `plonk.zkey: .*PLONK`},
		"swapped inputs":               {"prove a.wtns a.zkey proof.json new.json", 2, `a.zkey: it is a proving key \(.zkey\), not a witness`},
		"a cut key":                    {"prove cut.zkey a.wtns proof.json new.json", 2, `cut.zkey: .*cut short`},
		"a cut witness":                {"prove a.zkey cut.wtns proof.json new.json", 2, `cut.wtns: .*cut short`},
		"a Git LFS pointer":            {"prove lfs.zkey a.wtns proof.json new.json", 2, `lfs.zkey: it is a Git LFS pointer`},
		"a missing witness":            {"prove a.zkey none.wtns proof.json new.json", 2, `none.wtns: no such file`},
		"a value outside the field":    {"prove --device cpu a.zkey outside.wtns proof.json new.json", 2, `outside.wtns: value 3 is outside`},
		"an unsatisfied witness":       {"prove --device cpu a.zkey wrong.wtns proof.json new.json", 1, `wrong.wtns: the witness does not satisfy the circuit of a.zkey`},
		"an output in no directory":    {"prove a.zkey a.wtns proof.json none/public.json", 2, `cannot write none/public.json`},
		"an output that is an input":   {"prove a.zkey a.wtns a.zkey new.json", 2, `cannot write a.zkey: it is also the input`},
		"a trace that is an input":     {"prove a.zkey a.wtns proof.json new.json --trace a.wtns", 2, `cannot write a.wtns`},
		"one file for both outputs":    {"prove a.zkey a.wtns new.json ./new.json", 2, `cannot write .*new.json`},
		"a bad setting":                {"prove a.zkey a.wtns proof.json new.json --set resources.vram=lots", 2, `resources.vram: bad size`},
		"a bad graph":                  {"prove a.zkey a.wtns proof.json new.json --set stages.ntt.use=h-msm", 2, `stages.ntt.after\[0\]: type mismatch`},
		"a missing configuration":      {"prove a.zkey a.wtns proof.json new.json --config none.yaml", 2, `none.yaml: no such file`},
		"cuda without a card":          {"prove a.zkey a.wtns proof.json new.json", 3, `device cuda: `},

		"a wrong public value":      {"verify vk.json wrong.json proof.json", 1, `proof.json: invalid proof`},
		"a public value of r":       {"verify vk.json r.json proof.json", 1, `r.json: invalid proof`},
		"a point outside its group": {"verify vk.json public.json off-curve.json", 1, `off-curve.json: invalid proof`},
		"too many public values":    {"verify vk.json two.json proof.json", 2, `two.json: .*2.*1`},
		"swapped JSON files":        {"verify vk.json proof.json public.json", 2, `it is a JSON`},

		"setup from a key":         {"setup a.zkey new.zkey new.json", 2, `a.zkey: it is a proving key`},
		"setup over its own input": {"setup a.r1cs a.r1cs vk.json", 2, `it is also the input`},

		"too few arguments":    {"prove a.zkey a.wtns", 2, `prove takes 4 arguments, not 2`},
		"an unknown command":   {"prov", 2, `unknown command "prov" .*Did you mean this\? prove`},
		"a command of snarkjs": {"groth16 prove a.zkey a.wtns proof.json new.json", 2, `unknown command "groth16 prove": .* use prove`},
		"an unknown flag":      {"graph --formt dot", 2, `unknown flag: --formt`},
		"an unknown format":    {"graph --format svg", 2, `not one of text, mermaid, dot`},
	} {
		t.Run(name, func(t *testing.T) {
			code, stdout, stderr := run(t.Context(), strings.Fields(c.line)...)
			assert.Equal(t, c.code, code)
			assert.Empty(t, stdout)
			assert.Regexp(t, `^(provegraph: proving on cpu.*\n)?provegraph: .*`+c.want+`.*\n$`, stderr)
			assert.Equal(t, before, snapshot(t))
		})
	}
}

func TestInterruptionChangesNoFile(t *testing.T) {
	enterSpoiltFiles(t)
	before := snapshot(t)
	for name, sent := range map[string]int{"before the witness's header": 0, "among the witness's values": 100} {
		t.Run(name, func(t *testing.T) {
			pipe := filepath.Join(t.TempDir(), "pipe")
			require.NoError(t, syscall.Mkfifo(pipe, 0o600))
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			codes := make(chan int)
			go func() {
				codes <- cli.Run(ctx, []string{"prove", "--device=cpu", "a.zkey", pipe, "proof.json", "new.json"}, nil, onWrite(func([]byte) { cancel() }))
			}()
			writer, err := os.OpenFile(pipe, os.O_WRONLY, 0)
			require.NoError(t, err)
			defer func() { _ = writer.Close() }()
			_, err = writer.Write(read(t, "a.wtns")[:sent])
			require.NoError(t, err)
			if sent == 0 {
				cancel()
			}
			assert.Equal(t, 130, <-codes)
			assert.Equal(t, before, snapshot(t))
		})
	}
}

// onWrite is a writer that passes each write to itself.
type onWrite func([]byte)

func (f onWrite) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestSnarkjsWorksWithOurFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	const c = fixture.Nested
	for _, args := range [][]string{
		{"setup", "--device=cpu", c.R1CS(), "a.zkey", "vk.json"},
		{"prove", "--device=cpu", "a.zkey", c.Witness(), "proof.json", "public.json"},
	} {
		code, _, stderr := run(t.Context(), args...)
		require.Zero(t, code, stderr)
	}
	fixture.SnarkjsVerify(t, "vk.json", "public.json", "proof.json")

	fixture.Snarkjs(t, "groth16", "prove", "a.zkey", c.Witness(), "theirs.json", "public.json")
	code, _, stderr := run(t.Context(), "verify", "vk.json", "public.json", "theirs.json")
	require.Zero(t, code, stderr)
}
