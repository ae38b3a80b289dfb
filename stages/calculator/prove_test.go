package calculator_test

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/stages/calculator"
	"github.com/provegraph/provegraph/tracing"
)

func TestInAGraph(t *testing.T) {
	prover, err := pipelines.Open(pipelines.Config{Device: "cpu", Resources: pipelines.Resources{HostMemory: 32 * pipelines.MiB}})
	require.NoError(t, err)
	defer func() { require.NoError(t, prover.Close()) }()
	key, err := prover.LoadKey(t.Context(), fixture.Multiplier.Key())
	require.NoError(t, err)
	wasm := fixture.Multiplier.Path("circuit.wasm")

	t.Run("more calculations than fit at once take turns", func(t *testing.T) {
		c := open(t, wasm, calculator.Options{Memory: 10 << 20})
		var sources []stages.Source
		for i := range 12 {
			sources = append(sources, parse(t, c, fmt.Sprintf(`{"a": %d, "b": 3}`, i)))
		}
		results, err := prover.ProveAll(t.Context(), key, sources)
		require.NoError(t, err)
		for i, result := range results {
			assert.True(t, result.Verified)
			assert.EqualValues(t, 3*i, result.Public[0][0])
		}
	})
	t.Run("an instance's memory counts against host memory", func(t *testing.T) {
		c := open(t, wasm, calculator.Options{Memory: 33 << 20})
		_, err := prover.Prove(t.Context(), key, parse(t, c, `{"a": 1, "b": 3}`))
		assert.ErrorIs(t, err, graph.ErrNeverFits)
	})
	t.Run("a calculator of another circuit is refused", func(t *testing.T) {
		c := open(t, checksWasm(newest), calculator.Options{Memory: 1 << 20})
		_, err := prover.Prove(t.Context(), key, parse(t, c, checksInput("1", "1")))
		assert.ErrorAs(t, err, new(*groth16.InputError))
		assert.ErrorContains(t, err, "the calculator gives 7 values but the key has 4 variables")
	})
}

// stuck holds a core's place in the first stage.
type stuck struct{ started chan<- struct{} }

func (stuck) Rows() int { return 0 }

func (s stuck) Synthesize(ctx context.Context, _ *groth16.ProvingKey, _ stages.Values) error {
	s.started <- struct{}{}
	<-ctx.Done()
	return ctx.Err()
}

func TestWitnessesShareInversions(t *testing.T) {
	wasm := fixture.Circom(t, `pragma circom 2.1.0;
		template T() {
			signal input in; signal output out; signal x[4];
			x[0] <== in;
			for (var i = 0; i < 3; i++) { x[i + 1] <-- 1 / (x[i] + 5000); x[i + 1] * (x[i] + 5000) === 1; assert(in != 9 || i == 0); }
			out <== x[3];
		}
		component main = T();`, "--r1cs")
	circuit, err := circom.ReadR1CS(filepath.Join(wasm, "../../circuit.r1cs"))
	require.NoError(t, err)
	made, err := circom.Setup(circuit)
	require.NoError(t, err)
	session, err := tracing.Start(t.Context(), tracing.Options{Record: true})
	require.NoError(t, err)
	defer func() { require.NoError(t, session.Close()) }()
	prover, err := pipelines.Open(pipelines.Config{
		Device: "cuda", Driver: cudatest.Driver(t, cudatest.Config{}), Resources: pipelines.Resources{VRAMMargin: pipelines.MiB},
		Stages: map[string]pipelines.Stage{"synthesize": {Workers: runtime.GOMAXPROCS(0) + 1}},
	}, pipelines.WithTracerProvider(session.Provider()))
	require.NoError(t, err)
	defer func() { require.NoError(t, prover.Close()) }()
	key, err := prover.Load(t.Context(), made, gpu.LoadOptions{})
	require.NoError(t, err)

	var holders, jobs sync.WaitGroup
	hold := func() (release func()) {
		ctx, cancel := context.WithCancel(t.Context())
		started := make(chan struct{})
		holders.Go(func() { _, _ = prover.Prove(ctx, key, stuck{started}) })
		<-started
		return cancel
	}
	defer holders.Wait()
	for range runtime.GOMAXPROCS(0) {
		defer hold()()
	}
	c, freeOneWorker := open(t, wasm, calculator.Options{}), hold()
	inputs := []int{1, 2, 9, -4999, 3, -5000, 4, 5, 6, 7, 8} // these divide by a small number, by zero, and fail midway
	for _, n := range inputs {
		in := parse(t, c, fmt.Sprintf(`{"in": %d}`, n))
		alone, errAlone := in.Witness(t.Context())
		assert.Equal(t, n == 9 || n == -5000, errAlone != nil)
		jobs.Go(func() {
			result, err := prover.Prove(t.Context(), key, in)
			if errAlone != nil {
				assert.ErrorContains(t, err, errAlone.Error())
			} else if assert.NoError(t, err) {
				assert.True(t, result.Verified)
				assert.Equal(t, alone[1:2], result.Public)
			}
		})
	}
	assert.Eventually(t, func() bool { return prover.Stats().Stages[0].Waiting >= len(inputs) }, time.Minute, time.Millisecond)
	freeOneWorker()
	jobs.Wait() // also for the last three, which must not wait for those that are stuck
	assert.True(t, slices.ContainsFunc(session.TakeSpans(), func(s sdktrace.ReadOnlySpan) bool { return s.Name() == "batch synthesize" }))
}
