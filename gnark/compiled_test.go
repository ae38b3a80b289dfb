package gnark

import (
	"bytes"
	"fmt"
	"math/big"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/consensys/gnark/frontend/cs/scs"

	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/gnarktest/gadgets"

	"github.com/consensys/gnark/backend"
	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/constraint/solver"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/r1cs"
	"github.com/consensys/gnark/logger"
	"github.com/consensys/gnark/std/lookup/logderivlookup"
	"github.com/consensys/gnark/std/rangecheck"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solve"
	"github.com/provegraph/provegraph/internal/gnarktest"
)

// bothSolvers runs gnark's solver and ours on one circuit, with the same masks and commitments.
type bothSolvers struct {
	system  gnarkview.System
	program *solve.Program
	options []solver.Option
}

func newBothSolvers(t testing.TB, c curve.Curve, circuit frontend.Circuit) bothSolvers {
	return bothSolversOf(t, c, r1cs.NewBuilder, circuit)
}

var builders = map[string]frontend.NewBuilder{"R1CS": r1cs.NewBuilder[constraint.U64], "PLONK": scs.NewBuilder[constraint.U64]}

func bothSolversOf(t testing.TB, c curve.Curve, builder frontend.NewBuilder, circuit frontend.Circuit) bothSolvers {
	cs, err := frontend.Compile(c.Modulus(), builder, circuit, frontend.IgnoreUnconstrainedInputs())
	require.NoError(t, err)
	var b bothSolvers
	b.system, err = gnarkview.SystemOf(cs)
	require.NoError(t, err)
	b.program, err = solve.For(b.system)
	require.NoError(t, err)
	require.Empty(t, b.program.Unknown)
	for id, name := range b.system.MHintsDependencies {
		if strings.HasSuffix(name, "hints.Randomize") || id == solve.CommitmentHint {
			b.options = append(b.options, solver.OverrideHint(id, func(_ *big.Int, in, out []*big.Int) error {
				values := make([]curve.Scalar, len(in))
				for i, v := range in {
					values[i] = c.ScalarFromBig(v)
				}
				digest, err := b.digest(values)
				out[0].Set(digest.Big())
				return err
			}))
		}
	}
	return b
}

func (b bothSolvers) digest(values []curve.Scalar) (curve.Scalar, error) {
	return hashToField(b.system.Curve, gnarkview.NewHash(b.system.Curve, "test"), arith.Bytes(values)), nil
}

func (b bothSolvers) job(t testing.TB, assignment frontend.Circuit, options ...solver.Option) solve.Job {
	config, err := solver.NewConfig(append(options, b.options...)...)
	require.NoError(t, err)
	_, inputs, err := gnarkview.Witness(gnarktest.Setup{Curve: b.system.Curve}.Witness(t, assignment))
	require.NoError(t, err)
	shape := b.system.Shape()
	used := func(n int) []curve.Scalar {
		values := make([]curve.Scalar, n)
		for i := range values {
			values[i][1] = 7
		}
		return values
	}
	return solve.Job{Config: config, Commit: b.digest, Inputs: inputs, Wires: used(shape.Wires), A: used(shape.Rows), B: used(shape.Rows)}
}

// compare requires the same wires, rows and printed text of both, or the same failure. Ours runs
// twice, since it takes shortcuts when it need not give a and b.
func (b bothSolvers) compare(t *testing.T, assignment frontend.Circuit) (solved bool, slow []string) {
	var theirLog bytes.Buffer
	w, fr := gnarktest.Setup{Curve: b.system.Curve}.Witness(t, assignment), arith.ID(b.system.Curve).Fr()
	want, theirs := b.system.Solve(w, append(b.options, solver.WithLogger(zerolog.New(&theirLog)), solver.WithNbTasks(1))...)
	for _, values := range [][]curve.Scalar{want.W, want.A, want.B} {
		fr.FromMontgomeryVector(values, values)
	}
	for _, withRows := range []bool{true, false} {
		var ourLog bytes.Buffer
		var ours error
		job := b.job(t, assignment, solver.WithLogger(zerolog.New(&ourLog)), solver.WithNbTasks(4))
		if !withRows || b.system.IsSparse() {
			job.A, job.B, want.A, want.B = nil, nil, nil, nil
		}
		if slow, ours = b.program.Run(t.Context(), job); theirs != nil {
			requireSameFailure(t, theirs, ours)
			continue
		}
		require.NoError(t, ours)
		b.forgetUnused(t, want.W, job.Wires)
		for name, pair := range map[string][2][]curve.Scalar{"wire": {want.W, job.Wires}, "a": {want.A, job.A}, "b": {want.B, job.B}} {
			require.Len(t, pair[1], len(pair[0]))
			for i, v := range pair[0] {
				if v != pair[1][i] {
					require.Failf(t, "the solvers differ", "%s %d is %v, not %v", name, i, pair[1][i].Big(), v.Big())
				}
			}
		}
		require.Equal(t, theirLog.String(), ourLog.String())
	}
	return theirs == nil, slow
}

// forgetUnused zeroes the wires of a sparse system that are in no cell, since gnark does not give those.
func (b bothSolvers) forgetUnused(t *testing.T, all ...[]curve.Scalar) {
	if !b.system.IsSparse() {
		return
	}
	table, err := solve.TableOf(b.system)
	require.NoError(t, err)
	used := make([]bool, table.Wires)
	for _, wire := range slices.Concat(table.Cells[:]...) {
		used[wire] = true
	}
	for _, wires := range all {
		for wire := range used {
			if !used[wire] {
				wires[1+wire] = curve.Scalar{}
			}
		}
	}
}

// requireSameFailure compares the rows too, if gnark's error is about a product.
func requireSameFailure(t *testing.T, theirs, ours error) {
	require.Error(t, ours, theirs)
	if row, ok := gnarkview.UnsatisfiedConstraint(theirs); ok && (strings.Contains(theirs.Error(), "⋅") || strings.Contains(theirs.Error(), "boolean")) {
		e := new(solve.UnsatisfiedError)
		require.ErrorAs(t, ours, &e, theirs)
		require.Equal(t, row, e.Row)
	}
}

func TestStandardGadgetsHaveGnarksWires(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	for name, gadget := range gadgets.Large {
		for _, c := range curves {
			if name == "verifier" && c != curve.BN254 {
				continue
			}
			t.Run(name+" on "+c.String(), func(t *testing.T) {
				circuit, assignment := gadget(t)
				if name == "ECDSA" || fixture.IsSlow() {
					solved, _ := bothSolversOf(t, c, scs.NewBuilder, circuit).compare(t, assignment)
					require.True(t, solved)
					circuit, assignment = gadget(t)
				}
				solved, slow := newBothSolvers(t, c, circuit).compare(t, assignment)
				require.True(t, solved)
				// A few of the verifier's polynomials have limbs of more than 256 bits.
				require.Subset(t, map[string][]string{"verifier": {gnarkview.Module + "std/math/emulated.polyMvHint"}}[name], slow)
			})
		}
	}
}

func TestRandomCircuitsHaveGnarksWires(t *testing.T) {
	for name, builder := range builders {
		t.Run(name, func(t *testing.T) { compareRandomCircuits(t, builder) })
	}
}

func compareRandomCircuits(t *testing.T, builder frontend.NewBuilder) {
	outcomes := map[bool]int{}
	for seed := range uint64(30) {
		c := curves[seed%2]
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			b := bothSolversOf(t, c, builder, gadgets.Random(seed))
			edges := []frontend.Variable{0, 1, 2, -1, -77, uint64(1<<64 - 1), new(big.Int).Lsh(big.NewInt(int64(seed+1)), 64), new(big.Int).Rsh(c.Modulus(), 1)}
			for i, x := range edges {
				solved, _ := b.compare(t, &gnarktest.Square{X: x, Y: edges[(i+int(seed))%len(edges)]})
				outcomes[solved]++
			}
		})
	}
	require.Greater(t, outcomes[true], 100)
	require.Greater(t, outcomes[false], 5)
}

// This is the shape of a range check, but with a challenge x that can meet an entry or a value.
func TestDivisionsThatShareInverses(t *testing.T) {
	const entries = 100
	circuit := gadgets.New(func(api frontend.API, x, y frontend.Variable) error {
		for i := range entries {
			api.DivUnchecked(api.Mul(api.IsZero(api.Sub(y, i)), i), api.Sub(x, i))
		}
		values := []frontend.Variable{api.Sub(x, y), api.Sub(x, api.Mul(y, 2)), api.Sub(x, api.Mul(y, y)), api.Sub(x, entries)}
		if batch, ok := api.(frontend.BatchInverter); ok {
			batch.BatchInvert(values)
			return nil
		}
		for _, v := range values {
			api.Inverse(v)
		}
		return nil
	})
	for _, c := range curves {
		b := newBothSolvers(t, c, circuit)
		for _, x := range []int64{-5, 0, 7, 14, 49, 70, entries, 1 << 40} {
			for _, y := range []int64{-1, 0, 7, 70, entries - 1, entries, 1 << 20} {
				solved, _ := b.compare(t, &gnarktest.Square{X: x, Y: y})
				require.Equal(t, x != y && x != 2*y && x != y*y && x != entries, solved, "x = %d, y = %d", x, y)
			}
		}
	}
}

func TestCompiledSolver(t *testing.T) {
	r := newRig(t, onAnyDevice(), gnarktest.New(t, curve.BN254, gadgets.New(func(api frontend.API, x, y frontend.Variable) error {
		rangecheck.New(api).Check(x, 16)
		api.AssertIsEqual(api.Mul(x, x), y)
		return nil
	})))
	good := r.Witness(t, gnarktest.Root(3))
	lastSpan := func() []attribute.KeyValue {
		spans := r.named("synthesize")
		return spans[len(spans)-1].Attributes()
	}

	t.Run("is the one that runs", func(t *testing.T) {
		r.proveAll(t, gnarktest.Root(3))
		require.Contains(t, lastSpan(), attribute.Key("provegraph.solver").String("compiled"))
	})
	t.Run("checks a row that solves nothing, without a verifying key", func(t *testing.T) {
		_, err := r.prover.Prove(t.Context(), r.key, r.Witness(t, &gnarktest.Square{X: 3, Y: 10}), WithUncheckedProof())
		var e *SolverError
		require.ErrorAs(t, err, &e)
		require.Equal(t, 1, e.Constraint)
	})
	t.Run("calls a hint that is overridden, and says so", func(t *testing.T) {
		calls := 0
		_, err := r.prover.Prove(t.Context(), r.key, good, WithVerifyingKey(r.VK), backend.WithSolverOptions(
			solver.OverrideHint(solver.GetHintID(rangecheck.DecomposeHint), func(field *big.Int, in, out []*big.Int) error {
				calls++
				return rangecheck.DecomposeHint(field, in, out)
			})))
		require.NoError(t, err)
		require.Equal(t, 1, calls)
		require.Contains(t, lastSpan(), attribute.Key("provegraph.solver.slow_hints").StringSlice([]string{gnarkview.DecomposeHint}))
	})
	t.Run("leaves an instruction of the caller's own to gnark's solver, and says so", func(t *testing.T) {
		setup := gnarktest.New(t, curve.BN254, gadgets.New(func(api frontend.API, x, y frontend.Variable) error {
			table := logderivlookup.New(api)
			for i := range 4 {
				table.Insert(api.Mul(x, i))
			}
			api.AssertIsEqual(table.Lookup(x)[0], y)
			return nil
		}))
		system, err := gnarkview.SystemOf(setup.System)
		require.NoError(t, err)
		for i, b := range system.Blueprints {
			if lookup, ok := b.(*constraint.BlueprintLookupHint[constraint.U64]); ok {
				system.Blueprints[i] = &ownLookup{lookup}
			}
		}
		r = newRig(t, onAnyDevice(), setup)
		r.proveAll(t, gnarktest.Root(3))
		require.Contains(t, lastSpan(), attribute.Key("provegraph.solver").String("gnark"))
		require.Contains(t, fmt.Sprint(lastSpan()), "ownLookup")
	})
}

type ownLookup struct {
	*constraint.BlueprintLookupHint[constraint.U64]
}

// BenchmarkSolvers times the solvers alone, without the commitments' MSMs.
func BenchmarkSolvers(b *testing.B) {
	defer logger.Set(logger.Logger())
	logger.Disable()
	challenge := curve.Scalar{1, 2, 3, 4}
	for name, gadget := range gadgets.Large {
		b.Run(name, func(b *testing.B) {
			circuit, assignment := gadget(b)
			both := newBothSolvers(b, curve.BN254, circuit)
			job := both.job(b, assignment)
			job.A, job.B, job.Commit = nil, nil, func([]curve.Scalar) (curve.Scalar, error) { return challenge, nil }
			b.Run("provegraph", func(b *testing.B) {
				for b.Loop() {
					_, err := both.program.Run(b.Context(), job)
					require.NoError(b, err)
				}
			})
			w, options := gnarktest.Setup{Curve: curve.BN254}.Witness(b, assignment), append(both.options, solver.WithNbTasks(runtime.GOMAXPROCS(0)),
				solver.OverrideHint(solve.CommitmentHint, func(_ *big.Int, _, out []*big.Int) error {
					out[0].Set(challenge.Big())
					return nil
				}))
			b.Run("gnark", func(b *testing.B) {
				for b.Loop() {
					_, err := both.system.Solve(w, options...)
					require.NoError(b, err)
				}
			})
		})
	}
}
