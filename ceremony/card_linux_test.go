package ceremony_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/provegraph/provegraph/ceremony"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/standin"
	"github.com/provegraph/provegraph/pipelines"
)

func onCard(driver string) pipelines.Config {
	return pipelines.Config{Device: "cuda", Driver: driver, Resources: pipelines.Resources{HostMemory: 128 << 10, VRAMMargin: 1 << 20}}
}

func TestACardGivesTheSameFiles(t *testing.T) {
	if testing.Short() {
		t.Skip("the stand-in takes seconds for a ceremony")
	}
	spans := tracetest.NewSpanRecorder()
	r := open(t, onCard(standin.Driver(t, standin.Config{Cards: 2})), pipelines.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))))
	eachCurve(t, func(t *testing.T, c curve.Curve) {
		writeCircuit(t, "circuit.r1cs", c, 16)
		runCeremony(t, open(t, onCPU), c, 4, "cpu", beacon)
		runCeremony(t, r, c, 4, "", beacon)
		sameFiles(t, "cpu3.ptau", "3.ptau")
		sameFiles(t, "cpu2.zkey", "2.zkey")
		must(r.VerifyPowers(t.Context(), "3.ptau"))(t)
		must(r.VerifyKey(t.Context(), "circuit.r1cs", "3.ptau", "2.zkey"))(t)
	})
	names := map[string]bool{}
	for _, span := range spans.Ended() {
		names[span.Name()] = true
	}
	for _, name := range []string{"job", "read", "compute", "write", "lease gpu", "multiply points", "transform points", "sum points", "check points"} {
		assert.True(t, names[name], name)
	}
}

// A copy to or from the card gets one wrong bit. Many copies matter to nothing, and the rest must end the step.
func TestAFaultOfTheCardNeverReachesAFile(t *testing.T) {
	t.Chdir(t.TempDir())
	writeCircuit(t, "circuit.r1cs", curve.BN254, 4)
	runCeremony(t, open(t, onCPU), curve.BN254, 2, "", beacon)
	card, ctx := standin.New(t, standin.Config{}), t.Context()
	r := open(t, onCard(card.Path))
	for want, step := range map[string]func(out string) (any, error){
		"2.ptau": func(out string) (any, error) { return r.ContributeToPowers(ctx, "1.ptau", out, beacon) },
		"3.ptau": func(out string) (any, error) { return nil, r.PreparePowers(ctx, "2.ptau", out) },
		"0.zkey": func(out string) (any, error) { return r.NewKey(ctx, "circuit.r1cs", "3.ptau", out) },
		"2.zkey": func(out string) (any, error) { return r.ContributeToKey(ctx, "1.zkey", out, beacon) },
	} {
		caught := 0
		for nth := 1; nth < 24; nth += 3 {
			out := fmt.Sprint(nth, "-", want)
			card.Flip(nth, 5)
			_, err := step(out)
			card.Disarm()
			if err == nil {
				sameFiles(t, want, out)
				continue
			}
			require.ErrorContains(t, err, "faulty")
			require.NotErrorIs(t, err, ceremony.ErrInvalid)
			require.NoFileExists(t, out)
			caught++
		}
		assert.NotZero(t, caught, want)
	}
}
