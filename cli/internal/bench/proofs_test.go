package bench

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/pipelines"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func onCPU(t *testing.T) Setting {
	backend, err := gpu.Open(gpu.Options{Device: "cpu"})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, backend.Close()) })
	return Setting{Backend: backend}
}

func TestCircuit(t *testing.T) {
	t.Run("times every prover that is asked for", func(t *testing.T) {
		report, err := Circuit(t.Context(), onCPU(t), CircuitOptions{
			Curve: groth16.BLS12381, LogSize: 5, Boolean: 0.5, Proofs: 3, Jobs: 2, Gnark: true, Untraced: true,
		})
		require.NoError(t, err)
		var names []string
		for _, row := range report.Rows {
			names = append(names, row.Prover)
			require.Positive(t, row.Latency)
		}
		require.Equal(t, []string{"provegraph", "provegraph, untraced", "gnark", "provegraph, gnark's key"}, names)
	})
	t.Run("gives the solver's time for gnark's key, with a commitment", func(t *testing.T) {
		report, err := Circuit(t.Context(), onCPU(t), CircuitOptions{LogSize: 5, Boolean: 0.5, Proofs: 1, Gnark: true, Committed: 0.5})
		require.NoError(t, err)
		require.Zero(t, report.Rows[0].Solver)
		for _, row := range report.Rows[1:] {
			require.Positive(t, row.Solver)
			require.Positive(t, row.WithoutSolver)
		}
		var text strings.Builder
		require.NoError(t, report.WriteText(&text))
		require.Contains(t, text.String(), "ms without it")
	})
	t.Run("refuses to time proofs that nobody verifies", func(t *testing.T) {
		s := onCPU(t)
		s.Config.Stages = map[string]pipelines.Stage{"verify": {Remove: true}}
		_, err := Circuit(t.Context(), s, CircuitOptions{LogSize: 3})
		require.ErrorContains(t, err, "no verify stage")
	})
	t.Run("refuses options that make no sense", func(t *testing.T) {
		for _, o := range []CircuitOptions{{LogSize: 1}, {LogSize: 40}, {LogSize: 4, Boolean: 2}, {LogSize: 4, Proofs: -1}, {LogSize: 4, Committed: 1}} {
			_, err := Circuit(t.Context(), onCPU(t), o)
			require.ErrorIs(t, err, ErrBadOptions)
		}
	})
}

func TestPoRep(t *testing.T) {
	t.Run("makes a run for every combination, and returns its memory", func(t *testing.T) {
		s := onCPU(t)
		before := s.Backend.Pools()[0].Stats().Size
		report, err := PoRep(t.Context(), s, PoRepOptions{
			Scale: 2e-5, Proofs: 2, Partitions: 1, Modes: []Mode{Ready, Synthesis, SynthesisOnly},
			Pipelines: []pipelines.Config{{}, {Pipeline: "interlock"}}, GPUWorkers: []int{3},
		})
		require.NoError(t, err)
		require.Len(t, report.Runs, 6)
		require.Equal(t, 3, report.Runs[1].GPUWorkers)
		require.Equal(t, before, s.Backend.Pools()[0].Stats().Size)
		var text strings.Builder
		require.NoError(t, report.WriteText(&text))
		require.Regexp(t, `synthesis +interlock +2 +3`, text.String())
	})
	t.Run("refuses options that make no sense", func(t *testing.T) {
		for _, o := range []PoRepOptions{{Scale: 2}, {Modes: []Mode{"fast"}}, {GPUWorkers: []int{-1}}} {
			_, err := PoRep(t.Context(), onCPU(t), o)
			require.ErrorIs(t, err, ErrBadOptions)
		}
	})
}

func TestMixed(t *testing.T) {
	report, err := Mixed(t.Context(), onCPU(t), MixedOptions{LogSize: 8, Count: 20, Jobs: 4})
	require.NoError(t, err)
	last := report.Rounds[len(report.Rounds)-1]
	require.EqualValues(t, 1, last.Refused)
	require.GreaterOrEqual(t, last.Verified, int64(17), "all but the bad job and two that may be cancelled")

	_, err = Mixed(t.Context(), onCPU(t), MixedOptions{LogSize: 7})
	require.ErrorIs(t, err, ErrBadOptions)
}
