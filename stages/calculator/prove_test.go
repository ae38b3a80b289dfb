package calculator_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/stages/calculator"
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
