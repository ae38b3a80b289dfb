package bench

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/pipelines"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func onCPU(t *testing.T) Setting {
	backend, err := device.Open(device.Options{Device: "cpu"})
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
