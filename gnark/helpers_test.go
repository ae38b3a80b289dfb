package gnark

import (
	"os"
	"testing"

	"github.com/consensys/gnark/frontend"
	"github.com/sourcegraph/conc/pool"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.uber.org/goleak"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/pipelines"
)

func TestMain(m *testing.M) {
	if err := os.Setenv("PROVEGRAPH_DEVICE", "cpu"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

var (
	curves = []curve.Curve{curve.BN254, curve.BLS12381}
	onCPU  = pipelines.Config{Device: "cpu"}
)

// onAnyDevice is the card if PROVEGRAPH_TEST_CARD is set, and otherwise the CPU.
func onAnyDevice() pipelines.Config {
	if os.Getenv("PROVEGRAPH_TEST_CARD") == "" {
		return onCPU
	}
	return pipelines.Config{Device: "cuda:0", Resources: pipelines.Resources{VRAM: 4 * pipelines.GiB}}
}

// rig is a prover with one key, and the spans that it has ended.
type rig struct {
	gnarktest.Setup
	prover *Prover
	key    *Key
	spans  *tracetest.SpanRecorder
}

func newRig(t *testing.T, config pipelines.Config, setup gnarktest.Setup) rig {
	t.Helper()
	spans := tracetest.NewSpanRecorder()
	prover, err := Open(Options{Config: config, TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, prover.Close()) })
	key, err := prover.LoadKey(t.Context(), setup.System, setup.PK)
	require.NoError(t, err)
	return rig{setup, prover, key, spans}
}

// proveAll proves the assignments at once, and has gnark verify each.
func (r rig) proveAll(t *testing.T, assignments ...frontend.Circuit) {
	t.Helper()
	proofs := pool.New().WithErrors()
	for _, assignment := range assignments {
		w := r.Witness(t, assignment)
		proofs.Go(func() error {
			proof, err := r.prover.Prove(t.Context(), r.key, w, WithVerifyingKey(r.VK))
			if err != nil {
				return err
			}
			return r.Verify(proof, w)
		})
	}
	require.NoError(t, proofs.Wait())
}

func (r rig) named(name string) (spans []sdktrace.ReadOnlySpan) {
	for _, span := range r.spans.Ended() {
		if span.Name() == name {
			spans = append(spans, span)
		}
	}
	return spans
}

func roots(n int64) (assignments []frontend.Circuit) {
	for x := range n {
		assignments = append(assignments, gnarktest.Root(x))
	}
	return assignments
}
