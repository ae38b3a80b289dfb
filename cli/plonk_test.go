//go:build linux

package cli_test

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/consensys/gnark/backend"
	"github.com/consensys/gnark/backend/plonk"
	"github.com/consensys/gnark/frontend"
	recursion "github.com/consensys/gnark/std/recursion/plonk"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnarktest"
)

func savePlonk(t *testing.T, prefix string, s gnarktest.Plonk) {
	for name, write := range map[string]func(io.Writer) (int64, error){
		"r1cs": s.System.WriteTo, "pk": s.PK.WriteTo, "raw": s.PK.WriteRawTo, "vk": s.VK.WriteTo,
		"good": s.Witness(t, gnarktest.Root(3)).WriteTo,
		"bad":  s.Witness(t, &gnarktest.Square{X: gnarktest.Secret, Y: gnarktest.Secret}).WriteTo,
	} {
		var b bytes.Buffer
		_, err := write(&b)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(prefix+name, b.Bytes(), 0o600))
	}
}

// longSquare's constraint system is large enough for the cache.
type longSquare gnarktest.Square

func (c *longSquare) Define(api frontend.API) error {
	for i, x := 0, c.X; i < 16000; i++ {
		x = api.Mul(x, c.X, i+2)
	}
	return (*gnarktest.Committed)(c).Define(api)
}

func TestPlonk(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PROVEGRAPH_DEVICE", "cpu")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	s := gnarktest.NewPlonk(t, curve.BN254, new(rangedSquare))
	savePlonk(t, "a.", s)
	savePlonk(t, "again.", gnarktest.NewPlonk(t, curve.BN254, new(gnarktest.Square)))
	savePlonk(t, "bls.", gnarktest.NewPlonk(t, curve.BLS12381, new(gnarktest.Committed)))
	saveGnark(t, "groth.", gnarktest.New(t, curve.BN254, new(gnarktest.Square)))

	for flags, options := range map[string][]backend.VerifierOption{
		"--raw": nil, "--hash-to-field solidity": nil, "--hash-to-field recursion-bn254": {recursion.GetNativeVerifierOptions(s.Curve.Modulus(), s.Curve.Modulus())},
	} {
		t.Run("writes a proof that gnark accepts with "+flags, func(t *testing.T) {
			exits(t, 0, "gnark prove a.r1cs a.pk a.vk a.good proof public "+flags)
			proof := plonk.NewProof(gnarkview.ID(s.Curve))
			_, err := proof.ReadFrom(bytes.NewReader(read(t, "proof")))
			require.NoError(t, err)
			require.NoError(t, s.Verify(proof, s.Witness(t, gnarktest.Root(3)), options...))
			require.Equal(t, "OK: the proof is valid\n", exits(t, 0, "gnark verify a.vk public proof "+strings.TrimPrefix(flags, "--raw")))
			exits(t, 1, "gnark verify a.vk public proof --hash-to-field sha256")
		})
	}
	t.Run("has the usual traces and settings", func(t *testing.T) {
		require.Contains(t, exits(t, 0, "gnark prove --timings --trace trace.json bls.r1cs bls.raw bls.vk bls.good bls.proof bls.public"), "commit-lro")
		require.Contains(t, exits(t, 0, "timeline trace.json"), "quotient")
		require.Contains(t, exits(t, 0, "graph --pipeline plonk"), "commit-h")
		require.Regexp(t, `open +plonk/open +\S+ +3`, exits(t, 0, "graph --set graphs.plonk.stages.open.workers=3 --other plonk"))
		require.Contains(t, exits(t, 0, "tune --time 1s bls.pk bls.good"), "proofs a second")
		require.Contains(t, string(read(t, "tuned.yaml")), "pipeline: plonk")
		require.NotContains(t, string(read(t, "tuned.yaml")), "h-msm", "Groth16's graph is as it was")
		exits(t, 0, "gnark prove --config tuned.yaml bls.r1cs bls.pk bls.vk bls.good bls.proof bls.public")
		exits(t, 0, "gnark prove --config tuned.yaml groth.r1cs groth.pk groth.vk groth.good groth.proof groth.public")
	})
	t.Run("describes each file", func(t *testing.T) {
		for file, want := range map[string]string{"bls.r1cs": "constraint system", "bls.pk": "proving key(?s).*VRAM", "bls.raw": "proving key", "bls.vk": "verifying key", "bls.proof": "proof"} {
			require.Regexp(t, "gnark PLONK "+want, exits(t, 0, "inspect "+file))
			require.Regexp(t, `commitments +2\n`, exits(t, 0, "inspect "+file))
		}
	})
	checkRefusals(t, "", []refusal{
		{1, "gnark prove a.r1cs a.pk a.vk a.bad proof public", "a.bad: the witness does not satisfy the circuit: constraint #"},
		{2, "gnark prove a.r1cs again.pk again.vk a.good proof public", "again.pk: the key is for another circuit: it has 4 rows"},
		{2, "gnark prove a.r1cs a.pk again.vk a.good proof public", "again.vk: the verifying key belongs to another proving key"},
		{2, "gnark prove a.r1cs groth.pk a.vk a.good proof public", "groth.pk: it is a gnark proving key for Groth16 on bn254 or bls12-381, not a gnark proving key for PLONK"},
		{2, "gnark prove groth.r1cs groth.pk a.vk a.good proof public", "a.vk: it is a gnark verifying key for PLONK, not a gnark verifying key for Groth16"},
		{2, "gnark verify a.pk public proof", "a.pk: it is a gnark proving key for PLONK, not a gnark verifying key on"},
		{2, "gnark prove a.r1cs a.pk a.vk a.good proof public --set stages.solve.workers=1", "graphs.plonk.stages.solve"},
		{1, "tune a.pk a.bad", "the witness does not satisfy the circuit"},
		{2, "gnark prove a.r1cs a.pk a.vk a.good a.raw public", "a.raw"},
		{2, "gnark verify a.vk public bls.proof", "bls.proof: it is not for bn254"},
		{2, "gnark verify a.vk public groth.proof", "not a gnark proof for PLONK"},
		{1, "gnark verify again.vk public proof", "it has 1 commitments, and the key expects 0"},
		{2, "gnark setup a.r1cs new.pk new.vk --format dump", "gnark does not dump"},
		{2, "gnark setup a.r1cs a.pk a.vk", "without --force"},
		{2, "prepare a.pk a.r1cs", "PLONK, which has nothing to prepare"},
	})
	t.Run("makes development keys", func(t *testing.T) {
		const warning = "for development only"
		for _, form := range []string{"compressed", "raw"} {
			require.Contains(t, exits(t, 0, "gnark setup bls.r1cs dev.pk dev.vk --format "+form), warning)
			_, err := plonk.NewProvingKey(gnarkview.ID(curve.BLS12381)).ReadFrom(bytes.NewReader(read(t, "dev.pk")))
			require.NoError(t, err)
			require.Contains(t, exits(t, 0, "gnark prove bls.r1cs dev.pk dev.vk bls.good dev.proof dev.public"), warning)
			require.Contains(t, exits(t, 0, "gnark verify dev.vk dev.public dev.proof"), warning)
		}
	})
	t.Run("parses a large system only once", func(t *testing.T) {
		savePlonk(t, "long.", gnarktest.NewPlonk(t, curve.BN254, new(longSquare)))
		const line = "gnark prove --timings long.r1cs long.raw long.vk long.good long.proof long.public"
		require.Contains(t, exits(t, 0, line), "parse the system")
		require.NotContains(t, exits(t, 0, line), "parse the system")
	})
}
