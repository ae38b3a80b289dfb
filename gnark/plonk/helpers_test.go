//go:build linux

package plonk

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"os"
	"testing"

	"github.com/consensys/gnark/backend"
	gnarkplonk "github.com/consensys/gnark/backend/plonk"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/logger"
	"github.com/sourcegraph/conc/pool"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.uber.org/goleak"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gnark"
	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/internal/gnarktest/gadgets"
	"github.com/provegraph/provegraph/internal/standin"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	rounds "github.com/provegraph/provegraph/stages/plonk"
)

func TestMain(m *testing.M) {
	if os.Getenv("PROVEGRAPH_DEVICE") == "" {
		_ = os.Setenv("PROVEGRAPH_DEVICE", "cpu")
	}
	logger.Disable()
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

var onCPU = pipelines.Config{Device: "cpu"}

// onCard is the real card if PROVEGRAPH_TEST_CARD is set, and otherwise the stand-in.
func onCard(t testing.TB) pipelines.Config {
	return pipelines.Config{Device: "cuda:0", Driver: standin.Driver(t, standin.Config{}), Resources: pipelines.Resources{VRAM: 2 * pipelines.GiB, VRAMMargin: pipelines.MiB}}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func encoded(t testing.TB, value io.WriterTo) []byte {
	var b bytes.Buffer
	must(value.WriteTo(&b))(t)
	return b.Bytes()
}

// rig is a prover, and the spans that it has ended.
type rig struct {
	*Prover
	spans *tracetest.SpanRecorder
}

func newRig(t *testing.T, config pipelines.Config, plugIns ...stage.Factory) rig {
	spans, registry := tracetest.NewSpanRecorder(), new(stage.Registry)
	require.NoError(t, registry.Register(append(rounds.Factories(), plugIns...)...))
	prover := must(Open(gnark.Options{Config: config, Registry: registry, TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))}))(t)
	t.Cleanup(func() {
		for _, p := range prover.Stats().Pools {
			require.Zero(t, p.Used, p.Resource.Name)
		}
		require.NoError(t, prover.Close())
	})
	return rig{prover, spans}
}

func eachDevice(t *testing.T, test func(*testing.T, rig)) {
	t.Run("on the CPU", func(t *testing.T) { test(t, newRig(t, onCPU)) })
	t.Run("on a card", func(t *testing.T) { test(t, newRig(t, onCard(t))) })
}

func (r rig) load(t *testing.T, s gnarktest.Plonk) *Key {
	key := must(r.LoadKey(t.Context(), s.System, s.PK))(t)
	t.Cleanup(func() { require.NoError(t, key.Close()) })
	return key
}

// proveAll proves the assignments at once, and has gnark verify each.
func (r rig) proveAll(t *testing.T, s gnarktest.Plonk, key *Key, assignments []frontend.Circuit, options ...backend.ProverOption) []gnarkplonk.Proof {
	t.Helper()
	proofs := pool.NewWithResults[gnarkplonk.Proof]().WithErrors()
	for _, assignment := range assignments {
		w := s.Witness(t, assignment)
		proofs.Go(func() (gnarkplonk.Proof, error) {
			proof, err := r.Prove(t.Context(), key, w, options...)
			if err != nil {
				return nil, err
			}
			return proof, s.Verify(proof, w)
		})
	}
	return must(proofs.Wait())(t)
}

func (r rig) count(span string) (n int) {
	for _, s := range r.spans.Ended() {
		if s.Name() == span {
			n++
		}
	}
	return n
}

func roots(values ...int64) (assignments []frontend.Circuit) {
	for _, x := range values {
		assignments = append(assignments, gnarktest.Root(x))
	}
	return assignments
}

// ofRows is a circuit of so many rows, with that of its public value.
func ofRows(t testing.TB, c curve.Curve, rows int) gnarktest.Plonk {
	s := gnarktest.NewPlonk(t, c, gadgets.New(func(api frontend.API, x, y frontend.Variable) error {
		for range rows - 1 {
			y = api.Mul(y, x)
		}
		return nil
	}))
	require.Equal(t, rows-1, s.System.GetNbConstraints())
	return s
}

// onEdge returns a plug-in that may change a value, and the settings that put it after a stage.
func onEdge[T any](config pipelines.Config, after string, change func(context.Context, stage.Item, T) (T, error)) (pipelines.Config, stage.Factory) {
	config.Pipeline, config.Stages = "plonk", map[string]pipelines.Stage{"mine": {After: []string{after}}}
	return config, stage.Define("mine", "", stage.NoOptions{}, func(stage.NoOptions) (stage.Stage[T, T], error) { return stage.Func(change), nil })
}
