package gnark

import (
	"errors"
	"fmt"
	"math/big"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/provegraph/provegraph/internal/gnarktest/gadgets"

	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/constraint/solver"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/std/math/emulated"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/gnark/solve"
	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/internal/tasks"
)

// forceTinyTasks also cuts the compiler's work into tiny parts.
func forceTinyTasks(t *testing.T) {
	procs, partSize := runtime.GOMAXPROCS(4), solve.PartSize
	tasks.Grain, solve.PartSize = 1, 97
	t.Cleanup(func() {
		runtime.GOMAXPROCS(procs)
		tasks.Grain, solve.PartSize = 0, partSize
	})
}

// The Makefile runs this under the race detector too.
func TestTinyTasks(t *testing.T) {
	forceTinyTasks(t)
	t.Run("random circuits", TestRandomCircuitsHaveGnarksWires)
	t.Run("shared inverses", TestDivisionsThatShareInverses)
	t.Run("Merkle updates", TestMerkleUpdatesHaveGnarksWires)
	t.Run("bits", TestSumsOfBitsHaveGnarksWires)
	t.Run("the order of hints", TestOwnHintsKeepGnarksOrder)
	t.Run("emulated arithmetic", func(t *testing.T) {
		x, y := emulated.ValueOf[emulated.Secp256k1Fp](-3), emulated.ValueOf[emulated.Secp256k1Fp](9)
		solved, _ := newBothSolvers(t, curve.BN254, new(emulatedSquare)).compare(t, &emulatedSquare{x, y})
		require.True(t, solved)
	})
}

func TestMerkleUpdatesHaveGnarksWires(t *testing.T) {
	for i, width := range []int{2, 3, 5, 12} {
		c := curves[i%2]
		circuit, assignment := newRollup(c.Modulus(), width, 2, 2)
		b := newBothSolvers(t, c, circuit)
		solved, _ := b.compare(t, assignment)
		require.True(t, solved)
		assignment.Updates[1].Siblings[1] = 5
		solved, _ = b.compare(t, assignment)
		require.False(t, solved)
	}
}

// digits gives ones, except that the digit with the first input's number is the second input.
func digits(_ *big.Int, in, out []*big.Int) error {
	for i := range out {
		out[i].SetInt64(1)
	}
	out[in[0].Int64()].Set(in[1])
	return nil
}

func TestSumsOfBitsHaveGnarksWires(t *testing.T) {
	solver.RegisterHint(digits)
	const checked = 70
	b := newBothSolvers(t, curve.BN254, gadgets.New(func(api frontend.API, x, y frontend.Variable) error {
		bits, err := api.NewHint(digits, 300, x, y)
		var number frontend.Variable = 0
		for i, bit := range bits {
			number = api.Add(number, api.Mul(bit, new(big.Int).Lsh(big.NewInt(8), uint(i))))
		}
		for _, bit := range bits[:checked] {
			api.AssertIsBoolean(bit)
		}
		api.Mul(number, y)
		return err
	}))
	for _, place := range []int{0, 1, 63, 64, checked - 1, checked, 127, 250, 299} {
		for _, digit := range []frontend.Variable{0, 1, 2, -1, new(big.Int).Lsh(big.NewInt(1), 64)} {
			solved, _ := b.compare(t, &gnarktest.Square{X: place, Y: digit})
			require.Equal(t, place >= checked || digit == 0 || digit == 1, solved)
		}
	}
}

// calls has the first input of each call of record.
var calls struct {
	sync.Mutex
	tags []int64
}

func record(_ *big.Int, in, out []*big.Int) error {
	calls.Lock()
	defer calls.Unlock()
	calls.tags = append(calls.tags, in[0].Int64())
	out[0].SetInt64(1)
	return nil
}

func TestOwnHintsKeepGnarksOrder(t *testing.T) {
	solver.RegisterHint(record)
	const depth = 6
	// Each chain has a call at each level. Nothing reads the calls, so only their order ties them together.
	for _, chains := range []int{3, 80} {
		b := newBothSolvers(t, curve.BN254, gadgets.New(func(api frontend.API, x, y frontend.Variable) (err error) {
			for chain := range chains {
				v := api.Add(x, chain)
				for level := range depth {
					_, err = api.NewHint(record, 1, level*chains+chain, v)
					v = api.Mul(v, api.Add(v, y))
				}
			}
			return err
		}))
		ordered := func(run func() error) []int64 {
			calls.tags = nil
			require.NoError(t, run())
			return calls.tags
		}
		want := ordered(func() error {
			_, err := b.system.Solve(gnarktest.Setup{Curve: curve.BN254}.Witness(t, gnarktest.Root(3)), solver.WithNbTasks(1))
			return err
		})
		require.Len(t, want, chains*depth)
		for _, workers := range []int{1, 4} {
			got := ordered(func() error {
				_, err := b.program.Run(t.Context(), b.job(t, gnarktest.Root(3), solver.WithNbTasks(workers)))
				return err
			})
			if workers > 1 && chains > 50 { // gnark then runs those of one level at once
				for level := range slices.Chunk(got, chains) {
					slices.Sort(level)
				}
			}
			require.Equal(t, want, got, "%d chains, %d workers", chains, workers)
		}
	}
}

var arrivals atomic.Int32

// meet returns only when a second call is under way too.
func meet(_ *big.Int, _, out []*big.Int) error {
	for arrivals.Add(1); arrivals.Load() < 2; {
		runtime.Gosched()
	}
	out[0].SetInt64(1)
	return nil
}

func TestPureHintsRunAtOnceUnlessOverridden(t *testing.T) {
	forceTinyTasks(t)
	solver.RegisterHint(meet)
	b := newBothSolvers(t, curve.BN254, gadgets.New(func(api frontend.API, x, y frontend.Variable) error {
		_, late := api.NewHint(meet, 1, 2, api.Mul(x, y))
		_, early := api.NewHint(meet, 1, 1, x)
		return errors.Join(late, early)
	}))
	DeclarePure(meet) // after the system is compiled, which only costs time
	arrivals.Store(0)
	_, err := b.program.Run(t.Context(), b.job(t, gnarktest.Root(3), solver.WithNbTasks(4)))
	require.NoError(t, err)

	calls.tags = nil
	_, err = b.program.Run(t.Context(), b.job(t, gnarktest.Root(3), solver.WithNbTasks(4), solver.OverrideHint(solver.GetHintID(meet), record)))
	require.NoError(t, err)
	require.Equal(t, []int64{1, 2}, calls.tags)
}

// BenchmarkRollup times whole proofs of Merkle updates on the default device, and gnark's verifier checks each. The
// larger has ten million constraints, and takes 12 GiB and some minutes to compile.
func BenchmarkRollup(b *testing.B) {
	for _, updates := range []int{16, 640} {
		b.Run(fmt.Sprint(updates), func(b *testing.B) {
			circuit, assignment := newRollup(curve.BN254.Modulus(), 3, 32, updates)
			prover, err := sharedProver()
			require.NoError(b, err)
			s := setUpWith(b, prover, curve.BN254, circuit)
			w := s.Witness(b, assignment)
			prove := func() gnarkgroth16.Proof {
				proof, err := Prove(s.System, s.PK, w, WithVerifyingKey(s.VK))
				require.NoError(b, err)
				return proof
			}
			proofs := []gnarkgroth16.Proof{prove()} // which loads the key
			for b.Loop() {
				proofs = append(proofs, prove())
			}
			for _, proof := range proofs {
				require.NoError(b, s.Verify(proof, w))
			}
		})
	}
}
