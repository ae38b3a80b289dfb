package pipelines_test

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.uber.org/goleak"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var onCPU = pipelines.Config{Device: "cpu"}

func open(t *testing.T, config pipelines.Config, options ...pipelines.Option) *pipelines.Prover {
	t.Helper()
	prover, err := pipelines.Open(config, options...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, prover.Close()) })
	return prover
}

func load(t *testing.T, prover *pipelines.Prover, c fixture.Circuit) (*gpu.Key, stages.Source) {
	t.Helper()
	key, err := prover.LoadKey(t.Context(), c.Key())
	require.NoError(t, err)
	return key, stages.WitnessFile(c.Witness())
}

// unsatisfying returns the circuit's witness with its last value changed.
func unsatisfying(t *testing.T, key *gpu.Key, c fixture.Circuit) stages.Values {
	t.Helper()
	witness, err := circom.ReadWitness(c.Witness(), key.Groth16())
	require.NoError(t, err)
	witness[len(witness)-1][0] ^= 1
	return stages.Values{Witness: witness}
}

// gate is a source that waits in the graph until it is opened or cancelled.
type gate struct {
	stages.WitnessFile
	entered, opened chan struct{}
}

func newGate(c fixture.Circuit) gate {
	return gate{stages.WitnessFile(c.Witness()), make(chan struct{}), make(chan struct{})}
}

func (g gate) Synthesize(ctx context.Context, key *groth16.ProvingKey, dst stages.Values) error {
	close(g.entered)
	select {
	case <-g.opened:
		return g.WitnessFile.Synthesize(ctx, key, dst)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func poolUse(prover *pipelines.Prover) map[string]int64 {
	used := map[string]int64{}
	for _, pool := range prover.Stats().Pools {
		used[pool.Resource.Name] = pool.Used
	}
	return used
}

func TestOnCPU(t *testing.T) { testDevice(t, onCPU) }

// testDevice has what must hold on either back end.
func testDevice(t *testing.T, config pipelines.Config) {
	prover := open(t, config)
	reference := open(t, onCPU)

	for _, c := range fixture.Circuits() {
		t.Run("proves "+string(c)+" as the CPU does", func(t *testing.T) {
			key, witness := load(t, prover, c)
			defer func() { require.NoError(t, key.Close()) }()
			blinding := pipelines.WithBlinding(groth16.NewBlinding(key.Groth16().Curve))
			got, err := prover.Prove(t.Context(), key, witness, blinding)
			require.NoError(t, err)
			public, err := circom.ReadPublic(c.Public(), key.Groth16().VerifyingKey)
			require.NoError(t, err)
			require.NoError(t, groth16.Verify(key.Groth16().VerifyingKey, public, got.Proof))

			referenceKey, _ := load(t, reference, c)
			want, err := reference.Prove(t.Context(), referenceKey, witness, blinding)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		})
	}

	key, witness := load(t, prover, fixture.Nested)
	blinding := pipelines.WithBlinding(groth16.NewBlinding(curve.BN254), groth16.NewBlinding(curve.BN254), groth16.NewBlinding(curve.BN254))
	job := []stages.Source{witness, witness, witness}
	want, err := prover.ProveAll(t.Context(), key, job, blinding)
	require.NoError(t, err)
	require.NotEqual(t, want[0].Proof, want[1].Proof)
	idle := poolUse(prover)

	for _, name := range slices.DeleteFunc(pipelines.Builtins(), func(name string) bool { return name == "plonk" }) {
		shared := open(t, pipelines.Config{Pipeline: name}, pipelines.WithBackend(prover.Backend()))
		t.Run(name+" gives the same proofs", func(t *testing.T) {
			got, err := shared.ProveAll(t.Context(), key, job, blinding)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		})
		t.Run(name+" returns every token after failures", func(t *testing.T) {
			_, err := shared.ProveAll(t.Context(), key, []stages.Source{witness, unsatisfying(t, key, fixture.Nested), witness})
			require.ErrorIs(t, err, stages.ErrUnsatisfied)
			_, err = shared.ProveAll(t.Context(), key, []stages.Source{witness, stages.WitnessFile(fixture.Chain.Witness())})
			require.ErrorAs(t, err, new(*groth16.InputError))

			ctx, cancel := context.WithCancel(t.Context())
			held := newGate(fixture.Nested)
			go func() { <-held.entered; cancel() }()
			_, err = shared.ProveAll(ctx, key, []stages.Source{witness, held})
			require.ErrorIs(t, err, context.Canceled)
			assert.Equal(t, idle, poolUse(prover))
		})
	}

	t.Run("serves many goroutines and keys at every priority", func(t *testing.T) {
		otherKey, otherWitness := load(t, prover, fixture.Multiplier)
		var wg sync.WaitGroup
		var proofs sync.Map
		for i := range 18 {
			wg.Go(func() {
				key, witness := key, witness
				if i%2 == 0 {
					key, witness = otherKey, otherWitness
				}
				result, err := prover.Prove(t.Context(), key, witness, pipelines.WithPriority(stage.Priority(i%3-1)))
				assert.NoError(t, err)
				assert.True(t, result.Verified)
				_, repeated := proofs.LoadOrStore(result.Proof, i)
				assert.False(t, repeated, "r and s must be fresh")
			})
		}
		wg.Wait()
	})

	t.Run("keeps secrets out of spans and errors", func(t *testing.T) {
		spans := tracetest.NewSpanRecorder()
		traced := open(t, config, pipelines.WithBackend(prover.Backend()),
			pipelines.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))))
		const limb = 0x1234_5678_9abc_def1
		wrong, b := unsatisfying(t, key, fixture.Nested), groth16.NewBlinding(curve.BN254)
		wrong.Witness[len(wrong.Witness)-1] = curve.Scalar{limb, limb}
		_, err := traced.Prove(t.Context(), key, wrong, pipelines.WithBlinding(b), pipelines.WithPriority(stage.Urgent))
		require.ErrorIs(t, err, stages.ErrUnsatisfied)

		text := fmt.Sprintf("%v %+v", err, err)
		for _, span := range spans.Ended() {
			text += fmt.Sprintln(span.Name(), span.Status(), span.Events())
			for _, a := range span.Attributes() {
				text += fmt.Sprintf("%s=%v\n", a.Key, a.Value.AsInterface())
			}
		}
		require.Contains(t, text, schema.Priority+"=urgent")
		for _, secret := range []curve.Scalar{{limb, limb}, b.R, b.S} {
			for _, form := range []string{secret.Big().String(), fmt.Sprint(secret[0]), fmt.Sprintf("%x", secret[0])} {
				assert.NotContains(t, text, form)
			}
		}
	})
}

func TestSnarkjsAcceptsOurProofs(t *testing.T) {
	prover := open(t, onCPU)
	for _, c := range []fixture.Circuit{fixture.Chain, fixture.BitsBLS} {
		t.Run(string(c), func(t *testing.T) {
			key, witness := load(t, prover, c)
			result, err := prover.Prove(t.Context(), key, witness)
			require.NoError(t, err)
			proof, public := filepath.Join(t.TempDir(), "proof.json"), filepath.Join(t.TempDir(), "public.json")
			require.NoError(t, atomicfile.Write(t.Context(),
				atomicfile.File{Path: proof, Write: func(w io.Writer) error { return circom.WriteProof(w, result.Proof) }},
				atomicfile.File{Path: public, Write: func(w io.Writer) error { return circom.WritePublic(w, result.Public) }}))
			fixture.SnarkjsVerify(t, c.VerifyingKey(), public, proof)
		})
	}
}

func TestProver(t *testing.T) {
	const c = fixture.Multiplier
	t.Run("Close waits for a proof under way, and then refuses work", func(t *testing.T) {
		prover := open(t, onCPU)
		key, witness := load(t, prover, c)
		held, proved, closed := newGate(c), make(chan error), make(chan error)
		go func() { _, err := prover.Prove(t.Context(), key, held); proved <- err }()
		<-held.entered
		go func() { closed <- prover.Close() }()
		var err error
		for err == nil {
			_, err = prover.Prove(t.Context(), key, witness)
		}
		require.ErrorIs(t, err, graph.ErrClosed)
		close(held.opened)
		require.NoError(t, <-proved)
		require.NoError(t, <-closed)
		_, err = prover.LoadKey(t.Context(), c.Key())
		require.ErrorIs(t, err, device.ErrClosed)
	})
	t.Run("leaves a shared backend and its keys open", func(t *testing.T) {
		owner := open(t, onCPU)
		guest := open(t, pipelines.Config{}, pipelines.WithBackend(owner.Backend()))
		key, witness := load(t, guest, c)
		require.NoError(t, guest.Close())
		_, err := owner.Prove(t.Context(), key, witness)
		require.NoError(t, err)
		require.NoError(t, key.Close())
		_, err = owner.Prove(t.Context(), key, witness)
		require.ErrorIs(t, err, device.ErrClosed)
		assert.NotErrorIs(t, err, graph.ErrNeverFits)
	})
	t.Run("refuses what it cannot prove with", func(t *testing.T) {
		prover := open(t, onCPU)
		key, witness := load(t, prover, c)
		_, err := prover.Prove(t.Context(), nil, witness)
		assert.ErrorContains(t, err, "the key is nil")
		_, err = prover.Prove(t.Context(), key, nil)
		assert.ErrorContains(t, err, "needs both a key and a source")
		_, err = open(t, onCPU).Prove(t.Context(), key, witness)
		assert.ErrorContains(t, err, "another prover's backend")
		_, err = prover.ProveAll(t.Context(), key, []stages.Source{witness, witness}, pipelines.WithBlinding(groth16.Blinding{}))
		assert.ErrorContains(t, err, "1 blindings for 2 partitions")
		_, err = prover.LoadKey(t.Context(), c.Witness())
		assert.ErrorAs(t, err, new(*groth16.InputError))
		_, err = prover.Load(t.Context(), &groth16.ProvingKey{}, gpu.LoadOptions{})
		assert.ErrorAs(t, err, new(*groth16.InputError))
	})
	t.Run("sizes its pools from the resources", func(t *testing.T) {
		prover := open(t, pipelines.Config{Device: "cpu", Resources: pipelines.Resources{HostMemory: 64 * pipelines.MiB, GPUSlots: 3}})
		sizes := map[stage.Resource]int64{}
		for _, pool := range prover.Stats().Pools {
			sizes[pool.Resource] = pool.Size
		}
		assert.EqualValues(t, 64<<20, sizes[stage.HostMemory])
		assert.EqualValues(t, 3, sizes[stage.GPU])
	})
	t.Run("reads no environment", func(t *testing.T) {
		t.Setenv("PROVEGRAPH_PIPELINE", "nonsense")
		t.Setenv("PROVEGRAPH_CONFIG", "missing.yaml")
		assert.Len(t, open(t, onCPU).Stats().Stages, 9)
	})
}
