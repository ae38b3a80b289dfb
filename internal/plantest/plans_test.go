//go:build linux

package plantest

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/pipelines"
)

var fastPaths = []gpu.FastPath{gpu.PreparedPoints, gpu.PackedWitness, gpu.SkippedB1, gpu.Batches}

// rig holds what the trials share.
type rig struct {
	fixed     atomic.Bool
	reference map[string][][3]string // by family and by whether B1 is skipped, which decides the blinding's formula
	reached   map[string]int
}

func TestEveryPlanGivesTheSameProofs(t *testing.T) {
	first, trials := 0, 80
	_, _ = fmt.Sscan(os.Getenv("PROVEGRAPH_TEST_SEED"), &first)
	if fixture.IsSlow() {
		trials = 600
	} else if testing.Short() {
		trials = 10
	}
	all, r := families(t), &rig{reference: map[string][][3]string{}, reached: map[string]int{}}
	for seed := first; seed < first+trials; seed++ {
		f := all[seed%len(all)]
		t.Run(fmt.Sprint("seed ", seed, ", ", f.name), func(t *testing.T) { r.trial(t, f, rand.New(rand.NewPCG(uint64(seed), 0))) })
	}
	t.Log(r.reached)
	if first == 0 && !testing.Short() && r.reached["a card"] > 0 && !cudatest.OnCard() {
		for _, what := range []string{
			"the CPU", "prepared points", "packed witness", "skipped B in G1", "B in G1", "a batch", "shared sums over ones", "streamed points",
			"prepared as it loads, a zkey", "prepared as it loads, tiles", "prepared as it loads, gnark on bn254",
		} {
			assert.Positive(t, r.reached[what], what)
		}
	}
}

// drawGraph returns the settings of a graph, and the fast paths that its replacements turn off.
func drawGraph(random *rand.Rand) (set []string, off []gpu.FastPath) {
	names := append(slices.DeleteFunc(pipelines.Builtins(), func(name string) bool { return name == "plonk" }), "prestage", "prestage", "prestage")
	pipeline := names[random.IntN(len(names))]
	set = []string{"pipeline=" + pipeline, "stages.blinding={}"}
	for _, after := range slices.Sorted(maps.Keys(onEdges)) {
		for i := range random.IntN(3) {
			use := onEdges[after][random.IntN(len(onEdges[after]))]
			set = append(set, fmt.Sprintf("stages.edge-%d-%s={use: %s, after: [%s]}", i, after, use, after))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(turnsOff)) {
		odds := 12
		if turnsOff[name] == nil {
			odds = 4
		}
		if random.IntN(odds) == 0 && (name != "tail-msm" || pipeline != "hybrid") && (name != "prestage-upload" || pipeline != "interlock") {
			set, off = append(set, fmt.Sprintf("stages.%s.use=%[1]s/own", name)), append(off, turnsOff[name]...)
		}
	}
	return set, off
}

func (r *rig) trial(t *testing.T, f family, random *rand.Rand) {
	ctx, spans := t.Context(), tracetest.NewSpanRecorder()
	set, off := drawGraph(random)
	options := gpu.LoadOptions{LeastPrepared: random.IntN(2), Off: gpu.Reasons{}}
	if path := random.IntN(4 * len(fastPaths)); path < len(fastPaths) {
		options.Off[fastPaths[path]] = "the trial has drawn that"
	}
	backend := r.drawBackend(t, f, options, random)
	t.Log(backend, options, strings.Join(set, "\n"))
	open := func(set []string) *pipelines.Prover {
		prover, err := pipelines.Open(must(pipelines.Load(pipelines.Sources{Set: set})), pipelines.WithBackend(backend),
			pipelines.WithRegistry(newRegistry(&r.fixed)), pipelines.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))))
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, prover.Close()) })
		return prover
	}

	// A plug-in must cost no fast path, except those that it had to declare.
	builtIn, _, err := f.load(ctx, open(nil), options)
	require.NoError(t, err)
	require.NoError(t, builtIn.Close())
	prover := open(set)
	key, prove, err := f.load(ctx, prover, options)
	if errors.Is(err, graph.ErrNeverFits) && off != nil {
		t.Skip("the budget has room only for the fast paths")
	}
	require.NoError(t, err)
	plan := key.Plan()
	for _, path := range fastPaths {
		if path != gpu.Batches || off == nil {
			require.Equal(t, builtIn.Plan().Takes(path) && !slices.Contains(off, path), plan.Takes(path), plan.String())
		}
	}

	r.fixed.Store(true)
	proofs, err := prove(ctx, prover)
	require.NoError(t, err, plan.String())
	if !f.masked {
		require.Equal(t, r.referenceOf(t, f, plan.Takes(gpu.SkippedB1)), proofs, plan.String())
	}
	r.count(f, key, spans.Ended())

	if random.IntN(3) == 0 {
		r.fixed.Store(false)
		requireBlinded(t, slices.Concat(must(prove(ctx, prover)), must(prove(ctx, prover))))
	}
	for _, pool := range prover.Stats().Pools {
		assert.Zero(t, pool.Used, pool.Resource.Name)
	}
	for _, span := range spans.Ended() {
		for _, event := range span.Events() {
			assert.NotContains(t, event.Name, "made again")
		}
	}
}

// requireBlinded takes each input's proof twice. By default r and s are both drawn afresh, and without either some point would repeat.
func requireBlinded(t *testing.T, proofs [][3]string) {
	seen := map[string]bool{}
	for _, proof := range proofs {
		for _, point := range proof {
			require.False(t, seen[point], "a point repeats")
			seen[point] = true
		}
	}
}

// drawBackend opens the CPU or a card. It leaves a card either all of its memory, or too little for all of the key.
func (r *rig) drawBackend(t *testing.T, f family, options gpu.LoadOptions, random *rand.Rand) *device.Backend {
	settings := device.Options{Device: "cpu", Slots: 1 + random.IntN(2)}
	if random.IntN(5) > 0 {
		settings.Device, settings.Driver, settings.VRAM, settings.VRAMMargin = "cuda:0", cudatest.Driver(t, cudatest.Config{}), 2<<30, 1<<20
	}
	backend := must(device.Open(settings))
	if backend.OnCard() && random.IntN(3) == 0 {
		prover := must(pipelines.Open(pipelines.Config{}, pipelines.WithBackend(backend)))
		options.Keep = true // so that it has no precomputed multiples
		key, _, err := f.load(t.Context(), prover, options)
		require.NoError(t, err)
		needs := key.Resident().Stats()
		settings.UrgentReserve = backend.Devices()[0].Room() - needs.Workspace - needs.Resident*int64(80+random.IntN(20))/100
		require.NoError(t, errors.Join(prover.Close(), backend.Close()))
		backend = must(device.Open(settings))
	}
	t.Cleanup(func() { assert.NoError(t, backend.Close()) })
	return backend
}

// referenceOf proves on the CPU, one input at a time and without prepared points.
func (r *rig) referenceOf(t *testing.T, f family, skipsB1 bool) [][3]string {
	name := fmt.Sprint(f.name, skipsB1)
	if r.reference[name] == nil {
		config := pipelines.Config{Pipeline: "sequential", Device: "cpu", Stages: map[string]pipelines.Stage{"blinding": {}}}
		prover := must(pipelines.Open(config, pipelines.WithRegistry(newRegistry(&r.fixed))))
		defer func() { assert.NoError(t, prover.Close()) }()
		off := gpu.Reasons{gpu.PreparedPoints: "this is the reference"}
		if !skipsB1 {
			off[gpu.SkippedB1] = "so does the trial"
		}
		_, prove, err := f.load(t.Context(), prover, gpu.LoadOptions{Off: off})
		require.NoError(t, err)
		r.reference[name] = must(prove(t.Context(), prover))
	}
	return r.reference[name]
}

func (r *rig) count(f family, key *gpu.Key, spans []sdktrace.ReadOnlySpan) {
	plan, onCard := key.Plan(), key.Backend().OnCard()
	splits, sums := 0, 0
	for _, span := range spans {
		if span.Name() == "split" {
			splits++
		}
		if span.Name() == "split-msm" && !slices.ContainsFunc(spans, func(child sdktrace.ReadOnlySpan) bool {
			return child.Parent().SpanID() == span.SpanContext().SpanID() && strings.HasPrefix(child.Name(), "accumulate")
		}) {
			sums++
		}
	}
	for what, reached := range map[string]bool{
		"the CPU": !onCard, "a card": onCard, "B in G1": !plan.Takes(gpu.SkippedB1), "streamed points": key.Resident().Stats().Streamed > 0,
		"prepared points": plan.Takes(gpu.PreparedPoints), "packed witness": plan.Takes(gpu.PackedWitness), "skipped B in G1": plan.Takes(gpu.SkippedB1),
		"prepared as it loads, " + f.name: plan.Takes(gpu.PreparedPoints) && !strings.Contains(f.name, "prepared"),
		"shared sums over ones":           f.name == "tiles" && plan.Takes(gpu.PackedWitness) && splits == inputs && sums > 0,
		"a batch":                         slices.ContainsFunc(spans, func(s sdktrace.ReadOnlySpan) bool { return s.Name() == schema.KindBatch+" h-msm" }),
	} {
		if reached {
			r.reached[what]++
		}
	}
}
