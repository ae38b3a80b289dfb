package pipelines_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

func TestEveryBuiltinProves(t *testing.T) {
	for _, name := range pipelines.Builtins() {
		t.Run(name, func(t *testing.T) {
			prover, err := pipelines.Open(pipelines.Config{Pipeline: name, Device: "cpu"})
			require.NoError(t, err)
			defer func() { require.NoError(t, prover.Close()) }()
			key, err := prover.LoadKey(t.Context(), fixture.Nested.Key())
			require.NoError(t, err)
			result, err := prover.Prove(t.Context(), key, stages.WitnessFile(fixture.Nested.Witness()))
			require.NoError(t, err)
			require.True(t, result.Verified)
		})
	}
}
