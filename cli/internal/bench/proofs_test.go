package bench

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace/noop"
	"go.uber.org/goleak"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/pipelines"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func onCPU(t *testing.T) Setting {
	backend, err := device.Open(device.Options{Device: "cpu"})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, backend.Close()) })
	return Setting{Backend: backend, Tracer: noop.NewTracerProvider()}
}

func TestCircuit(t *testing.T) {
	t.Run("times every prover that is asked for", func(t *testing.T) {
		report, err := Circuit(t.Context(), onCPU(t), CircuitOptions{
			Curve: curve.BLS12381, LogSize: 5, Boolean: 0.5, Proofs: 3, Jobs: 2, Gnark: true,
		})
		require.NoError(t, err)
		var names []string
		for _, row := range report.Rows {
			names = append(names, row.Prover)
			require.Positive(t, row.Latency)
		}
		require.Equal(t, []string{"provegraph", "gnark", "provegraph, gnark's key"}, names)
	})
	t.Run("gives the solver's time for gnark's key, with a commitment", func(t *testing.T) {
		report, err := Circuit(t.Context(), onCPU(t), CircuitOptions{Curve: curve.BN254, LogSize: 5, Boolean: 0.5, Proofs: 1, Jobs: 1, Gnark: true, Committed: 0.5})
		require.NoError(t, err)
		require.Zero(t, report.Rows[0].Solver)
		for _, row := range report.Rows[1:] {
			require.Positive(t, row.Solver)
			require.Positive(t, row.WithoutSolver)
		}
		require.Contains(t, report.Text(), "ms without it")
	})
	t.Run("refuses to time proofs that nobody verifies", func(t *testing.T) {
		s := onCPU(t)
		s.Config.Stages = map[string]pipelines.Stage{"verify": {Remove: true}}
		_, err := Circuit(t.Context(), s, CircuitOptions{Curve: curve.BN254, LogSize: 3, Proofs: 1, Jobs: 1})
		require.ErrorContains(t, err, "no verify stage")
	})
	t.Run("refuses options that make no sense", func(t *testing.T) {
		for _, o := range []CircuitOptions{{LogSize: 1}, {LogSize: 40}, {LogSize: 4, Boolean: 2}, {LogSize: 4, Proofs: -1}, {LogSize: 4, Committed: 1}} {
			o.Curve, o.Proofs, o.Jobs = curve.BN254, cmp.Or(o.Proofs, 1), 1
			_, err := Circuit(t.Context(), onCPU(t), o)
			require.ErrorAs(t, err, new(*groth16.InputError))
		}
	})
}
