//go:build linux

package device_test

import (
	"cmp"
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.uber.org/goleak"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/standin"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	kib = 1 << 10
	mib = 1 << 20
)

// small is the memory of a stand-in's card.
var small = standin.Config{Memory: 8 * mib}

// anyCard returns the options of a real card, or else of a stand-in.
func anyCard(t *testing.T) device.Options {
	return device.Options{Device: "cuda:0", Driver: standin.Driver(t, small), VRAM: 1024 * mib, VRAMMargin: mib}
}

// standIn returns a stand-in, which must have nothing left when the test ends.
func standIn(t *testing.T, config standin.Config) (*standin.StandIn, device.Options) {
	s := standin.New(t, config)
	t.Cleanup(func() { assert.Zero(t, s.Live(), "driver objects left") })
	return s, device.Options{Device: "cuda", Driver: s.Path, VRAMMargin: mib}
}

// eachDevice runs a test on the CPU and on a card.
func eachDevice(t *testing.T, name string, test func(t *testing.T, options device.Options)) {
	t.Run(name+" on the CPU", func(t *testing.T) { test(t, device.Options{Device: "cpu"}) })
	t.Run(name+" on a card", func(t *testing.T) { test(t, anyCard(t)) })
}

// rig is a backend, which must have everything back when the test ends.
type rig struct {
	*device.Backend
	t     *testing.T
	spans *tracetest.SpanRecorder
}

// newRig opens a backend. Unless room is zero, its arenas have that size.
func newRig(t *testing.T, options device.Options, room int64) *rig {
	backend, err := device.Open(options)
	require.NoError(t, err)
	if room > 0 && backend.OnCard() {
		backend.SetRoom(room)
	}
	r := &rig{backend, t, tracetest.NewSpanRecorder()}
	t.Cleanup(func() {
		r.checkIdle()
		assert.NoError(t, backend.Close())
	})
	return r
}

func (r *rig) checkIdle() {
	for _, p := range r.Pools() {
		assert.Zero(r.t, p.Stats().Used, p.Stats().Resource.Name)
	}
	assert.Zero(r.t, r.Held())
}

func (r *rig) pool(resource stage.Resource) (stats graph.PoolStats) {
	for _, p := range r.Pools() {
		if s := p.Stats(); s.Resource == resource {
			stats = s
		}
	}
	return stats
}

// whole keeps B1, so that all five queries are laid out.
var whole = gpu.Reasons{gpu.SkippedB1: "the test gives r and s"}

func (r *rig) LoadKey(ctx context.Context, key *groth16.ProvingKey, progress device.Progress) (*gpu.Key, error) {
	return gpu.Load(ctx, r.Backend, key, gpu.LoadOptions{Off: whole, Progress: progress})
}

func (r *rig) keep(key *groth16.ProvingKey) *gpu.Key {
	return must(gpu.Load(r.t.Context(), r.Backend, key, gpu.LoadOptions{Off: whole, Keep: true}))
}

func (r *rig) load(key *groth16.ProvingKey) *gpu.Key {
	r.t.Helper()
	loaded, err := r.LoadKey(r.t.Context(), key, nil)
	require.NoError(r.t, err)
	return loaded
}

func (r *rig) tracer() *sdktrace.TracerProvider {
	return sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(r.spans))
}

// attributes returns one attribute of each ended span of that name.
func (r *rig) attributes(span string, key attribute.Key) (values []string) {
	for _, s := range r.spans.Ended() {
		set := attribute.NewSet(s.Attributes()...)
		if value, ok := set.Value(key); ok && s.Name() == span {
			values = append(values, value.String())
		}
	}
	return values
}

// prover opens a built-in pipeline on the backend.
func (r *rig) prover(config pipelines.Config, options ...pipelines.Option) *pipelines.Prover {
	p, err := pipelines.Open(config, append(options, pipelines.WithBackend(r.Backend))...)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { assert.NoError(r.t, p.Close()) })
	return p
}

// hooks stand round the stages that they are named after, and call run once.
type hooks map[string]func(item stage.Item, run func())

// wiring is what may differ from the prestage pipeline.
type wiring struct {
	hooks   hooks
	pin     bool
	workers int
}

type prover struct {
	*graph.Graph[stages.Partition, stages.Result]
	t *testing.T
}

func then[In, Out any](w wiring, from graph.Port[In], name string, s stage.Stage[In, Out]) graph.Port[Out] {
	if hook, inner := w.hooks[name], s; hook != nil {
		s = stage.Func(func(ctx context.Context, item stage.Item, in In) (out Out, err error) {
			hook(item, func() { out, err = inner.Run(ctx, item, in) })
			return out, err
		}, inner.(stage.Needer).Needs()...)
	}
	return graph.Then(from, name, s, graph.Workers(cmp.Or(w.workers, 4)))
}

// wire starts a traced graph on the backend.
func (r *rig) wire(w wiring) prover {
	in := graph.Input[stages.Partition]()
	pinned := then(w, then(w, in, "synthesize", stages.Synthesize()), "pin", stages.Pin(w.pin))
	uploaded := then(w, pinned, "upload", stages.PrestageUpload(false))
	h := then(w, then(w, uploaded, "ntt", stages.NTT()), "h-msm", stages.HMSM())
	tail := must(stages.TailMSM(stages.TailOptions{Queries: []string{"a", "b1", "b2", "l"}}))
	sums := then(w, then(w, uploaded, "split-msm", stages.SplitMSM()), "tail-msm", tail)
	plan := must(graph.Wire(in, graph.Join(h, sums, "assemble", stages.Assemble())))
	g := must(plan.Start(graph.Options{Pools: r.Pools(), TracerProvider: r.tracer()}))
	r.t.Cleanup(g.Close)
	return prover{g, r.t}
}

// try proves, and checks the proof if there is one.
func (p prover) try(c *circuit, key *gpu.Key, source stages.Source, priority ...stage.Priority) error {
	partition := stages.Partition{Key: key, Source: source, Blinding: &blinding}
	result, err := p.Submit(p.t.Context(), partition, graph.WithPriority(cmp.Or(priority...)))
	if err == nil {
		assert.Equal(p.t, c.proof, result.Proof)
	}
	return err
}

func (p prover) prove(c *circuit, key *gpu.Key) {
	p.t.Helper()
	require.NoError(p.t, p.try(c, key, c.values))
}

// waiting counts the items that wait to run a stage.
func (p prover) waiting(name string) (n int) {
	for _, s := range p.Stats().Stages {
		if s.Name == name {
			n = s.Waiting
		}
	}
	return n
}

// start is try in the background.
func (p prover) start(c *circuit, key *gpu.Key, source stages.Source, priority ...stage.Priority) <-chan error {
	return background(func() error { return p.try(c, key, source, priority...) })
}

func background(f func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- f() }()
	return done
}

// gate holds up whoever passes it first, until it is opened or the test ends.
type gate struct {
	reached, opened chan struct{}
	first           chan struct{}
	open            func()
}

func newGate(t *testing.T) *gate {
	g := &gate{reached: make(chan struct{}), opened: make(chan struct{}), first: make(chan struct{}, 1)}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	context.AfterFunc(t.Context(), g.open)
	return g
}

func (g *gate) pass() {
	select {
	case g.first <- struct{}{}:
		close(g.reached)
		<-g.opened
	default:
	}
}

func (g *gate) before(_ stage.Item, run func()) { g.pass(); run() }
func (g *gate) after(_ stage.Item, run func())  { run(); g.pass() }
func (g *gate) during(stages.Values)            { g.pass() }

// await waits for a state that the test has set in motion.
func await(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 20*time.Second, time.Millisecond)
}

func (r *rig) awaitWaiters(resource stage.Resource, n int) {
	r.t.Helper()
	await(r.t, func() bool { return r.pool(resource).Waiters == n })
}
