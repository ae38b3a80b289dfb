//go:build linux

package pipelines_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

func onCard(t *testing.T) pipelines.Config {
	return pipelines.Config{
		Device: "cuda:0", Driver: cudatest.Driver(t, cudatest.Config{}),
		Resources: pipelines.Resources{VRAM: 2 * pipelines.GiB, VRAMMargin: pipelines.MiB},
	}
}

func TestOnCard(t *testing.T) { testDevice(t, onCard(t)) }

func TestBatchOnCard(t *testing.T) {
	config, gathering := onCard(t), []string{"ntt", "h-msm", "split-msm", "tail-msm", "verify"}
	config.Stages = map[string]pipelines.Stage{}
	for _, name := range gathering {
		config.Stages[name] = pipelines.Stage{BatchWait: time.Minute}
	}
	config.Stages["look"] = pipelines.Stage{After: []string{"ntt"}}
	spans := tracetest.NewSpanRecorder()
	prover := open(t, config, pipelines.WithRegistry(registryWith(t, passing[stages.Quotient]("look"))), pipelines.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))))
	reference := open(t, onCPU)

	for _, c := range fixture.Circuits() {
		t.Run(string(c), func(t *testing.T) {
			key, witness := load(t, prover, c)
			defer func() { require.NoError(t, key.Close()) }()
			referenceKey, _ := load(t, reference, c)
			spans.Reset()

			// The others wait for the held job, and go on together once that is cancelled.
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			held := newGate(c)
			var jobs sync.WaitGroup
			jobs.Go(func() {
				_, err := prover.Prove(ctx, key, held)
				assert.ErrorIs(t, err, context.Canceled)
			})
			<-held.entered
			wrong := unsatisfying(t, key, c)
			jobs.Go(func() {
				_, err := prover.Prove(t.Context(), key, wrong)
				assert.ErrorIs(t, err, stages.ErrUnsatisfied)
			})
			for range 2 {
				blinding := pipelines.WithBlinding(groth16.NewBlinding(key.Groth16().Curve))
				want, err := reference.Prove(t.Context(), referenceKey, witness, blinding)
				require.NoError(t, err)
				jobs.Go(func() {
					got, err := prover.Prove(t.Context(), key, witness, blinding)
					assert.NoError(t, err)
					assert.Equal(t, want, got)
				})
			}
			count := func(name string) (n int) {
				for _, span := range spans.Ended() {
					if span.Name() == name {
						n++
					}
				}
				return n
			}
			require.Eventually(t, func() bool { return count("prestage-upload") == 3 }, time.Minute, time.Millisecond)
			cancel()
			jobs.Wait()
			for _, name := range gathering {
				assert.Equal(t, 1, count("batch "+name), name)
			}
		})
	}
}
