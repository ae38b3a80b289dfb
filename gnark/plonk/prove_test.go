//go:build linux

package plonk

import (
	"bytes"
	"crypto/sha512"
	"fmt"
	"math/big"
	"runtime"
	"strconv"
	"testing"
	"time"
	"weak"

	"github.com/consensys/gnark/backend"
	gnarkplonk "github.com/consensys/gnark/backend/plonk"
	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/constraint/solver"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/std/lookup/logderivlookup"
	recursion "github.com/consensys/gnark/std/recursion/plonk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gnark"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/plonkprover"
	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/internal/gnarktest/gadgets"
	"github.com/provegraph/provegraph/stages"
)

// private has no public value, so its wire 0 is a secret.
type private struct{ X, Y frontend.Variable }

func (c *private) Define(api frontend.API) error {
	return (&gnarktest.Committed{X: c.X, Y: c.Y}).Define(api)
}

func TestGnarksVerifierAcceptsTheProofs(t *testing.T) {
	for _, c := range curve.All() {
		setups := map[string]gnarktest.Plonk{}
		for name, circuit := range gadgets.Small {
			if name != "one constraint" { // which has none here
				setups[name] = gnarktest.NewPlonk(t, c, circuit())
			}
		}
		for _, rows := range []int{2, 3, 4, 5, 8, 9, 2049} {
			setups[fmt.Sprint(rows, " rows")] = ofRows(t, c, rows)
		}
		unseen := gnarktest.NewPlonk(t, c, new(private))
		eachDevice(t, func(t *testing.T, r rig) {
			for name, s := range setups {
				t.Run(name+" on "+c.String(), func(t *testing.T) {
					if r.Device().OnCard() && !cudatest.OnCard() && s.System.GetNbConstraints() > 100 && !fixture.IsSlow() {
						t.Skip("the stand-in takes seconds for a proof of this size")
					}
					key := r.load(t, s)
					r.proveAll(t, s, key, roots(0, 7))
					r.proveAll(t, s, key, roots(3), backend.WithStatisticalZeroKnowledge())
				})
			}
			r.proveAll(t, unseen, r.load(t, unseen), []frontend.Circuit{&private{X: 3, Y: 9}})
		})
	}
}

func TestRandomCircuitsGetTheOutcomesOfGnarksSolver(t *testing.T) {
	r, outcomes := newRig(t, onCPU), map[bool]int{}
	for seed := range uint64(6) {
		c := curve.All()[seed%2]
		s := setUpWith(t, r.Prover, c, gadgets.Random(seed))
		key := r.load(t, s)
		for _, assignment := range []*gnarktest.Square{{X: 2, Y: 0}, {X: -1, Y: new(big.Int).Rsh(c.Modulus(), 1)}, {X: 3, Y: seed + 1}} {
			w := s.Witness(t, assignment)
			theirs := s.System.IsSolved(w)
			proof, ours := r.Prove(t.Context(), key, w)
			outcomes[theirs == nil]++
			if theirs != nil {
				require.ErrorIs(t, ours, stages.ErrUnsatisfied, "seed %d", seed)
				continue
			}
			require.NoError(t, ours, "seed %d", seed)
			require.NoError(t, s.Verify(proof, w))
		}
	}
	require.Greater(t, outcomes[true], 5)
	require.Greater(t, outcomes[false], 0)
}

func TestHashesAreThoseOfTheOptions(t *testing.T) {
	s := gnarktest.NewPlonk(t, curve.BN254, new(gnarktest.Committed))
	w, field := s.Witness(t, gnarktest.Root(3)), s.Curve.Modulus()
	for name, pair := range map[string]struct {
		prover   backend.ProverOption
		verifier backend.VerifierOption
	}{
		"challenges":  {backend.WithProverChallengeHashFunction(sha512.New()), backend.WithVerifierChallengeHashFunction(sha512.New())},
		"folding":     {backend.WithProverKZGFoldingHashFunction(sha512.New()), backend.WithVerifierKZGFoldingHashFunction(sha512.New())},
		"commitments": {backend.WithProverHashToFieldFunction(sha512.New512_224()), backend.WithVerifierHashToFieldFunction(sha512.New512_224())},
		"recursion":   {recursion.GetNativeProverOptions(field, field), recursion.GetNativeVerifierOptions(field, field)},
	} {
		proof := must(Prove(s.System, s.PK, w, pair.prover))(t)
		assert.NoError(t, s.Verify(proof, w, pair.verifier), name)
		assert.Error(t, s.Verify(proof, w), name)
	}
}

func halve(_ *big.Int, in, out []*big.Int) error {
	if in[0].Bit(0) == 1 {
		return fmt.Errorf("%v is odd", in[0])
	}
	out[0].Rsh(in[0], 1)
	return nil
}

type ownLookup struct {
	*constraint.BlueprintLookupHint[constraint.U64]
}

func TestSolver(t *testing.T) {
	r, secret := newRig(t, onCPU), strconv.Itoa(gnarktest.Secret)
	s := gnarktest.NewPlonk(t, curve.BN254, gadgets.New(func(api frontend.API, x, y frontend.Variable) error {
		half, err := api.NewHint(halve, 1, x)
		table := logderivlookup.New(api)
		table.Insert(api.Mul(half[0], half[0], 4))
		api.AssertIsEqual(table.Lookup(api.IsZero(x))[0], y)
		return err
	}))
	test := func(t *testing.T) {
		key, hints := r.load(t, s), backend.WithSolverOptions(solver.WithHints(halve))
		r.proveAll(t, s, key, roots(2, 4, 6), hints)

		var failure *gnark.SolverError
		_, err := r.Prove(t.Context(), key, s.Witness(t, &gnarktest.Square{X: 2 * gnarktest.Secret, Y: gnarktest.Secret}), hints)
		require.ErrorAs(t, err, &failure)
		assert.Regexp(t, `the witness does not satisfy the circuit: constraint #\d+ does not hold$`, err)
		_, err = r.Prove(t.Context(), key, s.Witness(t, gnarktest.Root(gnarktest.Secret)), hints)
		require.ErrorAs(t, err, &failure)
		assert.Contains(t, failure.Hint, "halve")
		assert.NotContains(t, err.Error(), secret)
		_, err = r.Prove(t.Context(), key, s.Witness(t, gnarktest.Root(2)))
		assert.ErrorAs(t, err, new(*groth16.InputError))
		assert.ErrorContains(t, err, "has not registered: github.com/provegraph/provegraph/gnark/plonk.halve")
	}
	t.Run("compiled", test)
	t.Run("gnark's, for an instruction of the caller's own", func(t *testing.T) {
		s.System = copyOf(t, s)
		system := must(gnarkview.SystemOf(s.System))(t)
		for i, b := range system.Blueprints {
			if lookup, ok := b.(*constraint.BlueprintLookupHint[constraint.U64]); ok {
				system.Blueprints[i] = &ownLookup{lookup}
			}
		}
		key := r.load(t, s)
		require.Contains(t, key.program.Unknown, "ownLookup")
		r.proveAll(t, s, key, roots(2), backend.WithSolverOptions(solver.WithHints(halve)))
	})
}

func copyOf(t *testing.T, s gnarktest.Plonk) constraint.ConstraintSystem {
	system := gnarkplonk.NewCS(gnarkview.ID(s.Curve))
	must(system.ReadFrom(bytes.NewReader(encoded(t, s.System))))(t)
	return system
}

func TestArgumentsThatDoNotBelongTogetherAreRefused(t *testing.T) {
	s, other, larger := ofRows(t, curve.BN254, 4), ofRows(t, curve.BLS12381, 4), ofRows(t, curve.BN254, 5)
	w, r1cs := s.Witness(t, gnarktest.Root(3)), gnarktest.New(t, curve.BN254, new(gnarktest.Square))
	failure := func(_ gnarkplonk.Proof, err error) error { return err }
	_, asGroth16 := gnark.Prove(s.System, r1cs.PK, w, gnark.WithUncheckedProof())
	for want, err := range map[string]error{
		"is an R1CS, not for PLONK":         failure(Prove(r1cs.System, s.PK, w)),
		"prove it with package gnark/plonk": asGroth16,
		"the proving key is nil":            failure(Prove(s.System, nil, w)),
		"the verifying key is nil":          failure(Prove(s.System, gnarkplonk.NewProvingKey(gnarkview.ID(s.Curve)), w)),
		"it has 4 rows on bls12-381":        failure(Prove(s.System, other.PK, w)),
		"it has 8 rows on bn254":            failure(Prove(s.System, larger.PK, w)),
		"the witness is for bls12-381":      failure(Prove(s.System, s.PK, other.Witness(t, gnarktest.Root(3)))),
		"the witness has 1 values":          failure(Prove(s.System, s.PK, must(w.Public())(t))),
	} {
		assert.ErrorAs(t, err, new(*groth16.InputError), want)
		assert.ErrorContains(t, err, want)
	}
	_, err := Prove(ofRows(t, curve.BN254, 3).System, s.PK, w)
	assert.ErrorIs(t, err, groth16.ErrInvalidProof, "only a proof tells circuits of one size apart")
	assert.NoError(t, s.Verify(must(Prove(s.System, s.PK, w))(t), w))
}

func TestProveKeepsAKeyForAsLongAsTheCallerDoes(t *testing.T) {
	s, next := ofRows(t, curve.BN254, 4), gnarktest.NewPlonk(t, curve.BN254, new(gnarktest.Committed))
	used := func() *plonkprover.Key {
		w := s.Witness(t, gnarktest.Root(5))
		require.NoError(t, s.Verify(must(Prove(s.System, s.PK, w))(t), w))
		_, _, anchor, _ := viewsOf(s.System, s.PK)
		return must(sharedKeys.Get(anchor, func(old *sharedKey) (*sharedKey, error) { return old, nil }))(t).loaded[0]
	}
	first := used()
	s.System = copyOf(t, s)
	require.Same(t, first, used())
	other := gnarktest.NewPlonk(t, curve.BN254, gadgets.New(func(api frontend.API, x, y frontend.Variable) error {
		api.Mul(api.Mul(api.Mul(x, x), x), y)
		return nil
	}))
	_, err := Prove(other.System, s.PK, s.Witness(t, gnarktest.Root(5)))
	require.ErrorContains(t, err, "for another circuit, or")
	require.Same(t, first, used(), "a call with another circuit must leave the key to the other calls")

	must(s.PK.ReadFrom(bytes.NewReader(encoded(t, next.PK))))(t)
	s.System, s.VK = next.System, next.VK
	second := weak.Make(used().Resident()) // the backend holds it until it is closed
	require.NotSame(t, first.Resident(), second.Value())
	s.PK = nil
	require.Eventually(t, func() bool {
		runtime.GC()
		return second.Value() == nil
	}, time.Minute, time.Millisecond)
}

func TestDevelopmentKeysAreGnarksKind(t *testing.T) {
	eachDevice(t, func(t *testing.T, r rig) {
		for _, c := range curve.All() {
			s := setUpWith(t, r.Prover, c, new(gnarktest.Committed))
			read := gnarkplonk.NewProvingKey(gnarkview.ID(c))
			must(read.ReadFrom(bytes.NewReader(encoded(t, s.PK))))(t)
			w := s.Witness(t, gnarktest.Root(3))
			require.NoError(t, s.Verify(must(gnarkplonk.Prove(s.System, read, w))(t), w))
			assert.True(t, must(gnarkview.PlonkVerifyingKeyOf(s.VK))(t).IsDevelopment())
			assert.NotEqual(t, encoded(t, s.VK), encoded(t, setUpWith(t, r.Prover, c, new(gnarktest.Committed)).VK))
		}
	})
}
