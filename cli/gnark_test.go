//go:build linux

package cli_test

import (
	"bytes"
	"io"
	"math/big"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/consensys/gnark/backend"
	gnark "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/solidity"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/std/rangecheck"
	recursion "github.com/consensys/gnark/std/recursion/groth16"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/gnarktest"
)

// rangedSquare uses standard hints, and hintedSquare one of its own.
type (
	rangedSquare gnarktest.Square
	hintedSquare gnarktest.Square
)

func (c *rangedSquare) Define(api frontend.API) error {
	for range 40 { // enough for the packed form of gnark's lists
		rangecheck.New(api).Check(c.X, 32)
	}
	return (*gnarktest.Square)(c).Define(api)
}

// shiftedSquare has commitments, and its shift changes only its C matrix.
type shiftedSquare struct {
	X     frontend.Variable
	Y     frontend.Variable `gnark:",public"`
	shift int
}

func (c *shiftedSquare) Define(api frontend.API) error {
	rangecheck.New(api).Check(c.X, 8)
	api.AssertIsEqual(api.Mul(c.X, c.X), api.Mul(c.Y, 1+c.shift))
	return nil
}

func privateHint(_ *big.Int, _, _ []*big.Int) error { return nil }

func (c *hintedSquare) Define(api frontend.API) error {
	out, err := api.NewHint(privateHint, 1, c.X)
	api.AssertIsEqual(out[0], c.Y)
	return err
}

// saveGnark writes a set-up's files, with names that start with prefix.
func saveGnark(t *testing.T, prefix string, s gnarktest.Setup) {
	for name, write := range map[string]func(io.Writer) (int64, error){
		"r1cs": s.System.WriteTo, "pk": s.PK.WriteTo, "raw": s.PK.WriteRawTo, "vk": s.VK.WriteTo,
		"dump": func(w io.Writer) (int64, error) { return 0, s.PK.WriteDump(w) },
		"good": s.Witness(t, gnarktest.Root(3)).WriteTo,
		"bad":  s.Witness(t, &gnarktest.Square{X: gnarktest.Secret, Y: gnarktest.Secret}).WriteTo,
	} {
		var b bytes.Buffer
		_, err := write(&b)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(prefix+name, b.Bytes(), 0o600))
	}
}

func TestGnark(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PROVEGRAPH_DEVICE", "cpu")
	s := gnarktest.New(t, curve.BN254, new(rangedSquare))
	saveGnark(t, "", s)
	saveGnark(t, "bls.", gnarktest.New(t, curve.BLS12381, new(gnarktest.Committed)))
	saveGnark(t, "hinted.", gnarktest.New(t, curve.BN254, new(hintedSquare)))

	for flags, options := range map[string][]backend.VerifierOption{
		"":                                 nil,
		"--hash-to-field solidity":         {solidity.WithVerifierTargetSolidityVerifier(backend.GROTH16)},
		"--hash-to-field recursion-bn254 ": {recursion.GetNativeVerifierOptions(s.Curve.Modulus(), s.Curve.Modulus())},
	} {
		t.Run("writes a proof that gnark accepts "+flags, func(t *testing.T) {
			exits(t, 0, "gnark prove r1cs pk vk good proof public "+flags)
			proof := gnark.NewProof(s.VK.CurveID())
			_, err := proof.ReadFrom(bytes.NewReader(read(t, "proof")))
			require.NoError(t, err)
			require.NoError(t, s.Verify(proof, s.Witness(t, gnarktest.Root(3)), options...))
			require.Equal(t, "OK: the proof is valid\n", exits(t, 0, "gnark verify vk public proof "+flags))
			require.Contains(t, exits(t, 1, "gnark verify vk public proof --hash-to-field sha256"), "--hash-to-field must be the prover's")
		})
	}
	t.Run("reads every form of key", func(t *testing.T) {
		for _, key := range []string{"bls.pk", "bls.raw", "bls.dump"} {
			require.Contains(t, exits(t, 0, "gnark prove --raw --timings bls.r1cs "+key+" bls.vk bls.good bls.proof bls.public"), "synthesize")
			exits(t, 0, "gnark verify bls.vk bls.public bls.proof")
		}
	})
	checkRefusals(t, "gnark ", []refusal{
		{1, "prove r1cs pk vk bad proof public", "bad: the witness does not satisfy the circuit: constraint #1 "},
		{2, "prove hinted.r1cs hinted.pk hinted.vk good proof public", "cli_test.privateHint"},
		{2, "prove r1cs hinted.pk vk good proof public", "hinted.pk: the proving key is for another circuit"},
		{2, "prove r1cs pk hinted.vk good proof public", "hinted.vk: the verifying key belongs to another proving key"},
		{2, "prove r1cs vk vk good proof public", "vk: it is a gnark verifying key"},
		{2, "prove r1cs pk vk public proof other", "public: it has 1 public and 0 secret values, not 1 and 1"},
		{2, "prove r1cs pk vk good pk public", "pk"},
		{2, "prove r1cs pk good proof public", "verifying.key"},
		{2, "verify vk public bls.proof", "bls.proof: it is not for bn254"},
		{1, "verify hinted.vk public proof", "it has 1 commitments, and the key expects 0"},
	})
	t.Run("makes development keys, and replaces only those", func(t *testing.T) {
		const warning = "for development only"
		for _, form := range []string{"compressed", "raw", "dump"} {
			require.Contains(t, exits(t, 0, "gnark setup bls.r1cs dev.pk dev.vk --format "+form), warning)
			require.Contains(t, exits(t, 0, "gnark prove bls.r1cs dev.pk dev.vk bls.good dev.proof dev.public"), warning)
			require.Contains(t, exits(t, 0, "gnark verify dev.vk dev.public dev.proof"), warning)
		}
		before := snapshot(t)
		for _, outputs := range []string{"bls.pk bls.vk", "bls.pk dev.vk", "dev.pk bls.vk", "new.pk bls.vk", "bls.pk new.vk"} {
			require.Contains(t, exits(t, 2, "gnark setup bls.r1cs "+outputs), "without --force")
		}
		require.Contains(t, exits(t, 2, "gnark setup bls.vk new.pk new.vk"), "bls.vk: it is a gnark verifying key")
		require.Equal(t, before, snapshot(t))
	})
	t.Run("prepares a key only with its own circuit", func(t *testing.T) {
		saveGnark(t, "one.", gnarktest.New(t, curve.BN254, &shiftedSquare{shift: 0}))
		saveGnark(t, "other.", gnarktest.New(t, curve.BN254, &shiftedSquare{shift: 1}))
		require.Contains(t, exits(t, 2, "prepare one.pk other.r1cs"), "other.r1cs: its constraints do not give the key's points")
		require.NoFileExists(t, "one.pk.prepared")
		for _, stem := range []string{"one.", "bls."} {
			exits(t, 0, "prepare "+stem+"pk")
			require.NotContains(t, exits(t, 0, strings.ReplaceAll("gnark prove @r1cs @pk @vk @good @proof @public", "@", stem)), "warning")
		}
	})
	t.Run("inspects every kind of file", func(t *testing.T) {
		for file, want := range map[string]string{
			"r1cs": `constraint system\s+curve +bn254`, "good": `witness\s+public signals +1\s+secret inputs +1`,
			"bls.dump":  `(?s)proving key\s+curve +bls12-381.*public signals +1\n.*VRAM.*commitments +2`,
			"bls.vk":    `verifying key\s+curve +bls12-381\s+public signals +1\s+commitments +2`,
			"bls.proof": `proof\s+curve +bls12-381\s+commitments +2`,
		} {
			require.Regexp(t, "gnark "+want, exits(t, 0, "inspect "+file))
		}
	})
}

// exits runs a command line, checks its exit code, and returns what it has printed.
func exits(t *testing.T, want int, line string) string {
	code, stdout, stderr := run(t.Context(), strings.Fields(line)...)
	require.Equal(t, want, code, stderr)
	return stdout + stderr
}

type refusal struct {
	code       int
	line, want string
}

// checkRefusals runs each line after a prefix. None may change a file or show the witness.
func checkRefusals(t *testing.T, prefix string, refusals []refusal) {
	for _, c := range refusals {
		t.Run("changes nothing for "+c.line, func(t *testing.T) {
			before := snapshot(t)
			said := exits(t, c.code, prefix+c.line)
			require.Contains(t, said, c.want)
			require.NotContains(t, said, strconv.Itoa(gnarktest.Secret))
			require.Equal(t, before, snapshot(t))
		})
	}
}
