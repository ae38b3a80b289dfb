package gnark

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/consensys/gnark/backend"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"

	"github.com/provegraph/provegraph/internal/gnarktest/gadgets"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/pipelines"

	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/r1cs"
	"github.com/consensys/gnark/logger"
	"github.com/consensys/gnark/test"
	"github.com/sourcegraph/conc/pool"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/provegraph/provegraph/internal/gnarktest"
)

func TestLargeGadgets(t *testing.T) {
	if os.Getenv("PROVEGRAPH_TEST_SLOW") == "" {
		t.Skip("their set-up is slow: set PROVEGRAPH_TEST_SLOW")
	}
	for name, gadget := range map[string]gadgets.Gadget{"SHA-256": gadgets.SHA256, "emulated ECDSA": gadgets.ECDSA} {
		t.Run("proves "+name, func(t *testing.T) {
			circuit, assignment := gadget(t)
			newRig(t, onAnyDevice(), gnarktest.New(t, curve.BN254, circuit)).proveAll(t, assignment)
		})
	}
	t.Run("makes a proof that a recursive verifier accepts", func(t *testing.T) {
		circuit, assignment := gadgets.VerifierOf(t, func(cs constraint.ConstraintSystem, pk gnarkgroth16.ProvingKey, w witness.Witness, options ...backend.ProverOption) (gnarkgroth16.Proof, error) {
			return Prove(cs, pk, w, append(options, WithUncheckedProof())...)
		})
		require.NoError(t, test.IsSolved(circuit, assignment, curve.BN254.Modulus()))
	})
}

// BenchmarkGadgets times whole proofs, solver included, by gnark's prover and by
// ours on the device that PROVEGRAPH_DEVICE names, and then ours with many witnesses at once. gnark's
// verifier checks each, off the clock.
func BenchmarkGadgets(b *testing.B) {
	defer logger.Set(logger.Logger())
	logger.Disable()
	spans := tracetest.NewSpanRecorder()
	config, err := pipelines.Load(pipelines.Sources{Environ: os.Environ()})
	require.NoError(b, err)
	prover, err := Open(Options{Config: config, TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))})
	require.NoError(b, err)
	defer func() { require.NoError(b, prover.Close()) }()

	compare := func(c curve.Curve, gadget gadgets.Gadget) func(*testing.B) {
		return func(b *testing.B) {
			circuit, assignment := gadget(b)
			s := setUpWith(b, prover, c, circuit)
			w := s.Witness(b, assignment)
			key, err := prover.LoadKey(b.Context(), s.System, s.PK)
			require.NoError(b, err)
			defer func() { require.NoError(b, key.Close()) }()
			b.Logf("%d constraints, on %v", s.System.GetNbConstraints(), prover.Backend())

			measure := func(name string, prove func() (gnarkgroth16.Proof, error)) {
				b.Run(name, func(b *testing.B) {
					var proofs []gnarkgroth16.Proof
					next := func() {
						proof, err := prove()
						require.NoError(b, err)
						proofs = append(proofs, proof)
					}
					next() // a warm-up
					for b.Loop() {
						next()
					}
					for _, proof := range proofs {
						require.NoError(b, s.Verify(proof, w))
					}
				})
			}
			measure("gnark", func() (gnarkgroth16.Proof, error) { return gnarkgroth16.Prove(s.System, s.PK, w) })
			measure("provegraph", func() (gnarkgroth16.Proof, error) { return prover.Prove(b.Context(), key, w, WithUncheckedProof()) })
			b.Run("many", func(b *testing.B) {
				const many, atOnce = 128, 32
				for b.Loop() {
					spans.Reset()
					proofs := pool.NewWithResults[gnarkgroth16.Proof]().WithErrors().WithMaxGoroutines(atOnce)
					for range many {
						proofs.Go(func() (gnarkgroth16.Proof, error) { return prover.Prove(b.Context(), key, w, WithUncheckedProof()) })
					}
					all, err := proofs.Wait()
					b.StopTimer()
					require.NoError(b, err)
					for _, proof := range all {
						require.NoError(b, s.Verify(proof, w))
					}
					b.StartTimer()
				}
				b.ReportMetric(float64(many*b.N)/b.Elapsed().Seconds(), "proofs/s")
				b.ReportMetric(100*busyShare(spans.Ended()), "%busy")
			})
		}
	}
	for _, c := range curves {
		b.Run(c.String()+"/SHA-256", compare(c, gadgets.SHA256))
		b.Run(c.String()+"/ECDSA", compare(c, gadgets.ECDSA))
	}
	b.Run("bn254/verifier", compare(curve.BN254, gadgets.Verifier))
}

// setUpWith is [gnarktest.New] for a circuit that gnark's own set-up would take long over.
func setUpWith(b *testing.B, prover *Prover, c curve.Curve, circuit frontend.Circuit) gnarktest.Setup {
	system, err := frontend.Compile(c.Modulus(), r1cs.NewBuilder, circuit)
	require.NoError(b, err)
	pk, vk, err := prover.Setup(b.Context(), system)
	require.NoError(b, err)
	return gnarktest.Setup{Curve: c, System: system, PK: pk, VK: vk}
}

// busyShare returns the share of the time in which a card runs kernels, from its first to its last.
func busyShare(spans []sdktrace.ReadOnlySpan) float64 {
	spans = slices.DeleteFunc(spans, func(s sdktrace.ReadOnlySpan) bool {
		return !slices.Contains(s.Attributes(), schema.Kind.String(schema.KindKernel))
	})
	if len(spans) == 0 {
		return 0
	}
	slices.SortFunc(spans, func(x, y sdktrace.ReadOnlySpan) int { return x.StartTime().Compare(y.StartTime()) })
	idle, end := time.Duration(0), spans[0].StartTime()
	for _, s := range spans {
		if idle += max(s.StartTime().Sub(end), 0); s.EndTime().After(end) {
			end = s.EndTime()
		}
	}
	return 1 - idle.Seconds()/end.Sub(spans[0].StartTime()).Seconds()
}
