package timeline_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/otlp"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/internal/timeline"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/tracing"
)

const ms = time.Millisecond

// work is what a node does for an item. Its time is synctest's, so it is exact.
type work func(ctx context.Context, item int)

func sleep(d time.Duration) work { return func(context.Context, int) { time.Sleep(d) } }

func onCard(name string, d time.Duration, attributes ...attribute.KeyValue) work {
	return func(ctx context.Context, _ int) {
		_, span := trace.SpanFromContext(ctx).TracerProvider().Tracer(schema.Scope).Start(ctx, name,
			trace.WithAttributes(append(attributes, schema.Device.String("cuda:0"))...))
		time.Sleep(d)
		span.End()
	}
}

func namedKernel(name string, d time.Duration) work {
	return onCard(name, d, schema.Kind.String(schema.KindKernel))
}

func kernel(d time.Duration) work { return namedKernel("buckets", d) }

// upload copies at 5 GB/s, from pinned memory unless it is inside the mutex.
func upload(d time.Duration, inMutex bool) work {
	return onCard("upload", d, schema.Kind.String(schema.KindCopy), schema.Bytes.Int64(5*d.Nanoseconds()),
		schema.Direction.String(schema.ToDevice), schema.Content.String("witness"), schema.Pinned.Bool(!inMutex), schema.MutexHeld.Bool(inMutex))
}

func steps(all ...work) work {
	return func(ctx context.Context, item int) {
		for _, step := range all {
			step(ctx, item)
		}
	}
}

type node struct {
	name           string
	workers, queue int
	work           work
	takes          []stage.Resource // one token of each
}

// Run fails for a negative item.
func (n node) Run(ctx context.Context, _ stage.Item, in int) (int, error) {
	if n.work(ctx, in); in < 0 {
		return 0, errors.New("planted failure")
	}
	return in, nil
}

func (n node) Needs() (needs []stage.Need) {
	for _, r := range n.takes {
		needs = append(needs, stage.Fixed(r, 1))
	}
	return needs
}

func (n node) after(from graph.Port[int]) graph.Port[int] {
	return graph.Then(from, n.name, stage.Stage[int, int](n), graph.Workers(n.workers), func(spec *graph.Node) { spec.Queue = n.queue })
}

// rig describes a run: by default one job of 20 items, through a chain of nodes.
type rig struct {
	nodes       []node
	wire        func(in graph.Port[int]) graph.Port[int]
	groups      []graph.Group
	pools       map[stage.Resource]int64
	maxInFlight int
	submit      func(ctx context.Context, g *graph.Graph[int, int], provider trace.TracerProvider)
	file        string
}

func submitAll(ctx context.Context, g *graph.Graph[int, int], n int) {
	items := make([]int, n)
	for i := range items {
		items[i] = i
	}
	_, _ = g.SubmitAll(ctx, items) // a failure shows in the report
}

func (r rig) run(t *testing.T) (out *timeline.Trace) {
	t.Helper()
	t.Setenv("OTEL_TRACES_EXPORTER", "none")
	synctest.Test(t, func(t *testing.T) {
		session, err := tracing.Start(t.Context(), tracing.Options{Record: true, File: r.file})
		require.NoError(t, err)
		in := graph.Input[int]()
		last := in
		for _, n := range r.nodes {
			last = n.after(last)
		}
		if r.wire != nil {
			last = r.wire(last)
		}
		plan, err := graph.Wire(in, last, r.groups...)
		require.NoError(t, err)
		options := graph.Options{TracerProvider: session.Provider(), MaxInFlight: r.maxInFlight}
		for resource, size := range r.pools {
			pool, err := graph.NewPool(resource, graph.PoolOptions{Size: size})
			require.NoError(t, err)
			options.Pools = append(options.Pools, pool)
		}
		g, err := plan.Start(options)
		require.NoError(t, err)
		if r.submit == nil {
			submitAll(t.Context(), g, 20)
		} else {
			r.submit(t.Context(), g, session.Provider())
		}
		g.Close()
		require.NoError(t, session.Close())
		out, err = timeline.FromSpans(session.TakeSpans())
		require.NoError(t, err)
	})
	return out
}

var gpu = []stage.Resource{stage.GPU}

// twoJobs has a job of two items, 100 ms of nothing, and a job of one.
//
//	load     0-10 10-20         180-190
//	compute       10-40 40-70           190-220   5 ms of upload, then a kernel
//	finish              40-50 70-80             220-230
func twoJobs() rig {
	return rig{
		nodes: []node{
			{name: "load", work: sleep(10 * ms), takes: []stage.Resource{stage.HostMemory}},
			{name: "compute", workers: 2, work: steps(upload(5*ms, true), kernel(25*ms)), takes: gpu},
			{name: "finish", work: sleep(10 * ms)},
		},
		pools: map[stage.Resource]int64{stage.HostMemory: 8, stage.GPU: 1},
		submit: func(ctx context.Context, g *graph.Graph[int, int], provider trace.TracerProvider) {
			defer otlp.SampleCard(ctx, provider, "cuda:0", 3*ms, func() ([]attribute.KeyValue, error) {
				return []attribute.KeyValue{schema.Power.Float64(300), schema.Utilisation.Float64(50), schema.PCIeRx.Float64(-1)}, nil
			})()
			submitAll(ctx, g, 2)
			time.Sleep(100 * ms)
			submitAll(ctx, g, 1)
		},
	}
}

// chain has three stages. Each item holds a token of every memory from its first stage to its end.
func chain(load, compute, finish work) rig {
	return rig{
		nodes: []node{
			{name: "load", workers: 4, work: load, takes: memories},
			{name: "compute", workers: 4, work: compute, takes: gpu},
			{name: "finish", workers: 4, work: finish},
		},
		pools: map[stage.Resource]int64{stage.HostMemory: 6, stage.PinnedMemory: 6, stage.VRAM: 6, stage.GPU: 1},
	}
}

var memories = []stage.Resource{stage.HostMemory, stage.PinnedMemory, stage.VRAM}
