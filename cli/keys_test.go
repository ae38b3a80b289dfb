//go:build linux

package cli_test

import (
	"bytes"
	"io"
	"log/slog"
	"os"
	"testing"

	gnarkgroth16 "github.com/consensys/gnark/backend/groth16/bn254"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
)

const allowForgeable = "PROVEGRAPH_TEST_ALLOW_FORGEABLE_KEY"

func save(t *testing.T, path string, write func(io.Writer) error) {
	var file bytes.Buffer
	require.NoError(t, write(&file))
	require.NoError(t, os.WriteFile(path, file.Bytes(), 0o600))
}

// withGamma writes a working copy of circuit.zkey, whose gamma is the generator, with k times that gamma.
func withGamma(t *testing.T, path string, k uint64) {
	key, err := circom.OpenKey("circuit.zkey")
	require.NoError(t, err)
	defer func() { require.NoError(t, key.Close()) }()
	vk, c := key.VerifyingKey, key.Curve
	inverse := curve.Scalar{k}.Big()
	inverse.ModInverse(inverse, c.Modulus())
	vk.Gamma2 = vk.Gamma2.Mul(curve.Scalar{k})
	for i := range vk.IC.Len() {
		copy(vk.IC.Slice(i, i+1).Data, vk.IC.At(i).Mul(c.ScalarFromBig(inverse)).Bytes())
	}
	save(t, path, func(w io.Writer) error { return circom.WriteKey(w, key) })
}

// loadKey returns the log and the error of LoadKey.
func loadKey(t *testing.T, path string) (string, error) {
	var log bytes.Buffer
	prover, err := pipelines.Open(pipelines.Config{Device: "cpu"}, pipelines.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	require.NoError(t, err)
	_, err = prover.LoadKey(t.Context(), path)
	require.NoError(t, prover.Close())
	return log.String(), err
}

func TestAKeyWithoutAContributionIsRefused(t *testing.T) {
	amongCircomFiles(t)
	writeFiles(t, map[string][]byte{"0.zkey": read(t, fixture.Root()+"/testdata/circom/uncontributed.zkey")})
	assert.Contains(t, expect(t, 0, "inspect 0.zkey --export-vk 0.json"), "anyone can forge proofs")
	lines := []string{
		"prove 0.zkey witness.wtns p.json s.json", "fullprove input.json circuit.wasm 0.zkey p.json s.json",
		"batch 0.zkey witness.wtns --out out", "verify 0.json s.json p.json", "verify 0.json out",
	}
	for _, line := range lines {
		assert.Regexp(t, `^provegraph: 0\.\w+: anyone can forge proofs.*`+allowForgeable+"=1.*\n$", expect(t, 2, line))
	}
	_, err := loadKey(t, "0.zkey")
	require.ErrorIs(t, err, groth16.ErrForgeableKey)

	t.Setenv(allowForgeable, "1")
	for _, line := range lines {
		assert.Contains(t, expect(t, 0, line), "WARNING: anyone can forge proofs", line)
	}
	log, err := loadKey(t, "0.zkey")
	require.NoError(t, err)
	assert.Contains(t, log, "anyone can forge proofs")

	t.Setenv(allowForgeable, "")
	require.ErrorIs(t, circom.VerifyJSON(read(t, "0.json"), read(t, "s.json"), read(t, "p.json")), groth16.ErrForgeableKey)
}

func TestAForgeableKeyOfGnarkIsRefused(t *testing.T) {
	amongCircomFiles(t)
	require.NoError(t, os.CopyFS("g", os.DirFS(fixture.Root()+"/testdata/gnark/v0.14.0/square")))
	const prove = "gnark prove g/circuit.r1cs g/proving.key g/verifying.key g/witness.bin p.bin s.bin"
	expect(t, 0, prove)
	var vk gnarkgroth16.VerifyingKey
	_, err := vk.ReadFrom(bytes.NewReader(read(t, "g/verifying.key")))
	require.NoError(t, err)
	vk.G2.Gamma = vk.G2.Delta
	save(t, "g/verifying.key", func(w io.Writer) error {
		_, err := vk.WriteTo(w)
		return err
	})
	for _, line := range []string{prove, "gnark verify g/verifying.key s.bin p.bin"} {
		assert.Contains(t, expect(t, 2, line), "g/verifying.key: anyone can forge proofs", line)
	}
}

func TestAKeyFromSetupSaysSo(t *testing.T) {
	const warning = "for development only"
	amongCircomFiles(t)
	withGamma(t, "earlier.zkey", 12345) // as the first releases wrote a key
	for _, line := range []string{
		"setup circuit.r1cs k.zkey k.json", "inspect k.zkey", "inspect k.json", "inspect k.zkey --export-vk exported.json",
		"prove earlier.zkey witness.wtns p.json s.json", "inspect earlier.zkey",
		"prove k.zkey witness.wtns p.json s.json", "fullprove input.json circuit.wasm k.zkey p.json s.json",
		"batch k.zkey witness.wtns --out out", "verify k.json s.json p.json", "verify exported.json out",
	} {
		assert.Contains(t, expect(t, 0, line), warning, line)
	}
	log, err := loadKey(t, "k.zkey")
	require.NoError(t, err)
	assert.Contains(t, log, warning)
	for _, line := range []string{"inspect circuit.zkey", "prove circuit.zkey witness.wtns p.json s.json", "verify verification_key.json s.json p.json"} {
		assert.NotContains(t, expect(t, 0, line), "forge", line)
	}

	fixture.Snarkjs(t, "zkey", "export", "verificationkey", "k.zkey", "theirs.json")
	assert.Contains(t, expect(t, 0, "verify theirs.json out"), warning)
}
