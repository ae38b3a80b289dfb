package gnark

import (
	"bytes"
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"testing"

	"github.com/provegraph/provegraph/internal/gnarktest/gadgets"

	"github.com/consensys/gnark-crypto/ecc"
	"github.com/consensys/gnark/backend"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	bn254 "github.com/consensys/gnark/backend/groth16/bn254"
	"github.com/consensys/gnark/backend/solidity"
	"github.com/consensys/gnark/constraint/solver"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/scs"
	"github.com/consensys/gnark/logger"
	recursion "github.com/consensys/gnark/std/recursion/groth16"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

func TestHashToField(t *testing.T) {
	for _, c := range curves {
		r := newRig(t, onAnyDevice(), gnarktest.New(t, c, new(gnarktest.Committed)))
		w, outer := r.Witness(t, gnarktest.Root(7)), ecc.BW6_761.ScalarField()
		for name, o := range map[string]struct {
			prover   backend.ProverOption
			verifier backend.VerifierOption
		}{
			"Solidity's":  {solidity.WithProverTargetSolidityVerifier(backend.GROTH16), solidity.WithVerifierTargetSolidityVerifier(backend.GROTH16)},
			"recursion's": {recursion.GetNativeProverOptions(outer, c.Modulus()), recursion.GetNativeVerifierOptions(outer, c.Modulus())},
			"a long one":  {backend.WithProverHashToFieldFunction(sha512.New()), backend.WithVerifierHashToFieldFunction(sha512.New())},
		} {
			t.Run("honours "+name+" on "+c.String(), func(t *testing.T) {
				proof, err := r.prover.Prove(t.Context(), r.key, w, WithVerifyingKey(r.VK), o.prover)
				require.NoError(t, err)
				require.NoError(t, r.Verify(proof, w, o.verifier))
				require.Error(t, r.Verify(proof, w))
			})
		}
	}
}

func TestVerification(t *testing.T) {
	setup := gnarktest.New(t, curve.BN254, new(gnarktest.Committed))
	w := setup.Witness(t, gnarktest.Root(7))
	t.Run("says in the span whether the proof was checked", func(t *testing.T) {
		r := newRig(t, onCPU, setup)
		for i, options := range [][]backend.ProverOption{{WithUncheckedProof()}, {WithVerifyingKey(r.VK)}, {WithVerifyingKey(r.VK), WithUncheckedProof()}} {
			_, err := r.prover.Prove(t.Context(), r.key, w, options...)
			require.NoError(t, err)
			require.Contains(t, r.named("verify")[i].Attributes(), attribute.Bool("provegraph.verified", i > 0))
		}
	})
	t.Run("catches a damaged basis", func(t *testing.T) {
		damaged := gnarktest.New(t, curve.BN254, new(gnarktest.Committed))
		basis := damaged.PK.(*bn254.ProvingKey).CommitmentKeys[0]
		copy(basis.BasisExpSigma, basis.Basis)
		r := newRig(t, onCPU, damaged)
		_, err := r.prover.Prove(t.Context(), r.key, w, WithVerifyingKey(r.VK))
		require.ErrorIs(t, err, groth16.ErrInvalidProof)
	})
	t.Run("is required", func(t *testing.T) {
		_, err := Prove(setup.System, setup.PK, w)
		require.ErrorAs(t, err, new(*groth16.InputError))
		require.ErrorContains(t, err, "gnark.WithVerifyingKey")
	})
	withoutStage := pipelines.Config{Device: "cpu", Stages: map[string]pipelines.Stage{"verify": {Remove: true}}}
	for name, circuit := range map[string]frontend.Circuit{"commitments": new(gnarktest.Committed), "none": new(gnarktest.Square)} {
		t.Run("catches a stale key in any graph, with "+name, func(t *testing.T) {
			stale := gnarktest.New(t, curve.BN254, circuit)
			h := stale.PK.(*bn254.ProvingKey).G1.A
			h[0].Double(&h[0])
			for _, config := range []pipelines.Config{onCPU, withoutStage} {
				r := newRig(t, config, stale)
				_, err := r.prover.Prove(t.Context(), r.key, w, WithVerifyingKey(r.VK))
				require.ErrorIs(t, err, groth16.ErrInvalidProof)
				require.NotErrorIs(t, err, stages.ErrUnsatisfied)
			}
		})
	}
	for name, damage := range map[string]func(*bn254.ProvingKey){
		"A":          func(pk *bn254.ProvingKey) { pk.G1.A[0].X.SetOne(); pk.G1.A[0].Y.SetOne() },
		"B":          func(pk *bn254.ProvingKey) { pk.G2.B[0].X.SetOne() },
		"C":          func(pk *bn254.ProvingKey) { pk.G1.Z[0].X.SetOne() },
		"commitment": func(pk *bn254.ProvingKey) { pk.CommitmentKeys[0].Basis[0].X.SetOne() },
		"knowledge":  func(pk *bn254.ProvingKey) { pk.CommitmentKeys[0].BasisExpSigma[0].X.SetOne() },
	} {
		t.Run("of an unchecked proof finds outside its group the point "+name, func(t *testing.T) {
			damaged := gnarktest.New(t, curve.BN254, new(gnarktest.Committed))
			damage(damaged.PK.(*bn254.ProvingKey))
			_, err := Prove(damaged.System, damaged.PK, w, WithUncheckedProof())
			require.ErrorIs(t, err, groth16.ErrInvalidProof)
		})
	}
	t.Run("leaves gnark's own prover working", func(t *testing.T) {
		proof, err := gnarkgroth16.Prove(setup.System, setup.PK, w, WithVerifyingKey(setup.VK))
		require.NoError(t, err)
		require.NoError(t, setup.Verify(proof, w))
	})
}

func squareHint(_ *big.Int, in, out []*big.Int) error {
	out[0].Mul(in[0], in[0])
	return nil
}

func TestSolver(t *testing.T) {
	r := newRig(t, onCPU, gnarktest.New(t, curve.BLS12381, gadgets.New(func(api frontend.API, x, y frontend.Variable) error {
		out, err := api.NewHint(squareHint, 1, x)
		api.AssertIsDifferent(x, 0)
		api.AssertIsEqual(out[0], y)
		return err
	})))
	secret, good := strconv.Itoa(gnarktest.Secret), r.Witness(t, gnarktest.Root(gnarktest.Secret))
	with := func(hint solver.Hint) backend.ProverOption {
		return backend.WithSolverOptions(solver.OverrideHint(solver.GetHintID(squareHint), hint))
	}

	t.Run("takes hints from the options", func(t *testing.T) {
		proof, err := r.prover.Prove(t.Context(), r.key, good, WithVerifyingKey(r.VK), backend.WithSolverOptions(solver.WithHints(squareHint)))
		require.NoError(t, err)
		require.NoError(t, r.Verify(proof, good))
	})
	t.Run("names a missing hint", func(t *testing.T) {
		_, err := r.prover.Prove(t.Context(), r.key, good, WithVerifyingKey(r.VK))
		require.ErrorAs(t, err, new(*groth16.InputError))
		require.ErrorContains(t, err, "gnark.squareHint")
	})
	t.Run("keeps a constraint's number, and its values out of errors, logs and spans", func(t *testing.T) {
		var log bytes.Buffer
		defer logger.Set(logger.Logger())
		logger.Set(logger.Logger().Output(&log).Level(zerolog.DebugLevel))
		bad := r.Witness(t, &gnarktest.Square{X: 3, Y: gnarktest.Secret})
		_, theirs := gnarkgroth16.Prove(r.System, r.PK, bad, with(squareHint))
		require.ErrorContains(t, theirs, "constraint #1 ")
		require.ErrorContains(t, theirs, secret)

		_, err := r.prover.Prove(t.Context(), r.key, bad, WithVerifyingKey(r.VK), with(squareHint))
		require.ErrorIs(t, err, stages.ErrUnsatisfied)
		require.ErrorContains(t, err, "constraint #1 ")
		text := err.Error() + log.String()
		for _, span := range r.spans.Ended() {
			text += fmt.Sprint(span.Status(), span.Events())
		}
		require.NotContains(t, text, secret)
	})
	t.Run("names a hint that fails, and wraps its error unprinted", func(t *testing.T) {
		cause := errors.New(secret)
		_, err := r.prover.Prove(t.Context(), r.key, good, WithVerifyingKey(r.VK), with(func(_ *big.Int, _, _ []*big.Int) error { return cause }))
		require.ErrorIs(t, err, cause)
		require.ErrorContains(t, err, "squareHint failed")
		require.NotContains(t, err.Error(), secret)
	})
	t.Run("survives a hint that panics", func(t *testing.T) {
		_, err := r.prover.Prove(t.Context(), r.key, good, WithVerifyingKey(r.VK), with(func(_ *big.Int, in, _ []*big.Int) error { panic(in[0]) }))
		require.ErrorAs(t, err, new(*graph.PanicError))
		require.ErrorContains(t, err, "squareHint failed")
		require.NotContains(t, err.Error(), secret)
	})
	t.Run("calls no hint once it is cancelled", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		called := false
		_, err := r.prover.Prove(ctx, r.key, good, WithVerifyingKey(r.VK), backend.WithSolverOptions(
			func(*solver.Config) error { cancel(); return nil },
			solver.OverrideHint(solver.GetHintID(squareHint), func(_ *big.Int, _, _ []*big.Int) error { called = true; return nil })))
		require.ErrorIs(t, err, context.Canceled)
		require.False(t, called)
	})
}

func TestBadArguments(t *testing.T) {
	plain, committed := gnarktest.New(t, curve.BN254, new(gnarktest.Square)), gnarktest.New(t, curve.BN254, new(gnarktest.Committed))
	bls, again := gnarktest.New(t, curve.BLS12381, new(gnarktest.Square)), gnarktest.New(t, curve.BN254, new(gnarktest.Square))
	plonk, err := frontend.Compile(curve.BN254.Modulus(), scs.NewBuilder, new(gnarktest.Square))
	require.NoError(t, err)
	w := plain.Witness(t, gnarktest.Root(3))
	public, err := w.Public()
	require.NoError(t, err)
	errorOf := func(_ gnarkgroth16.Proof, err error) error { return err }
	for want, err := range map[string]error{
		"constraint system is nil":       errorOf(Prove(nil, plain.PK, w)),
		"not an R1CS":                    errorOf(Prove(plonk, plain.PK, w)),
		"for neither bn254 nor":          errorOf(Prove(plain.System, gnarkgroth16.NewProvingKey(ecc.BW6_761), w)),
		"it has 0 wires":                 errorOf(Prove(plain.System, gnarkgroth16.NewProvingKey(ecc.BN254), w)),
		"it is on bls12-381":             errorOf(Prove(plain.System, bls.PK, w)),
		"for another circuit":            errorOf(Prove(plain.System, committed.PK, w)),
		"the witness is nil":             errorOf(Prove(plain.System, plain.PK, nil)),
		"the witness is for bls12-381":   errorOf(Prove(plain.System, plain.PK, bls.Witness(t, gnarktest.Root(3)))),
		"takes 1 public and 1 secret":    errorOf(Prove(plain.System, plain.PK, public)),
		"verifying key is nil":           errorOf(Prove(plain.System, plain.PK, w, WithVerifyingKey(nil))),
		"belongs to another proving key": errorOf(Prove(plain.System, plain.PK, w, WithVerifyingKey(again.VK))),
		"invalid number of threads":      errorOf(Prove(plain.System, plain.PK, w, WithUncheckedProof(), backend.WithSolverOptions(solver.WithNbTasks(0)))),
	} {
		t.Run("says "+want, func(t *testing.T) {
			require.ErrorAs(t, err, new(*groth16.InputError))
			require.ErrorContains(t, err, want)
		})
	}
}
