package graph_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/stage"
)

var errUnlucky = errors.New("unlucky")

// gatherer takes up to three numbers of the same hundred together, and fails on 13.
type gatherer struct {
	*gate
	needs  []stage.Need
	mu     sync.Mutex
	calls  [][]int
	leader stage.Item // of the latest call
}

func (g *gatherer) Needs() []stage.Need { return g.needs }

func (*gatherer) Batch(item stage.Item) stage.Batch {
	return stage.Batch{Key: item.Input().(int) / 100, Size: 3}
}

func (g *gatherer) Run(ctx context.Context, item stage.Item, n int) (int, error) {
	r := g.RunAll(ctx, []stage.Item{item}, []int{n})[0]
	return r.Value, r.Err
}

func (g *gatherer) RunAll(ctx context.Context, items []stage.Item, in []int) (results []stage.Result[int]) {
	g.mu.Lock()
	g.calls, g.leader = append(g.calls, in), items[0]
	g.mu.Unlock()
	err := g.hold(ctx, items[0], in[0])
	for _, n := range in {
		switch n {
		case 13:
			results = append(results, stage.Result[int]{Err: errUnlucky})
		case 66:
			panic("a fault")
		default:
			results = append(results, stage.Result[int]{Value: -n, Err: err})
		}
	}
	return results
}

func (g *gatherer) batches() [][]int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.calls)
}

// joinGatherer gives a gatherer the differences of its inputs.
type joinGatherer struct{ *gatherer }

func (j joinGatherer) Run(ctx context.Context, item stage.Item, a, b int) (int, error) {
	return j.gatherer.Run(ctx, item, a-b)
}

func (j joinGatherer) RunAll(ctx context.Context, items []stage.Item, a, b []int) []stage.Result[int] {
	for i := range a {
		a[i] -= b[i]
	}
	return j.gatherer.RunAll(ctx, items, a)
}

// gathering starts first → together.
func gathering(t *testing.T, options graph.Options, first body, together *gatherer, o ...graph.NodeOption) *graph.Graph[int, int] {
	in := graph.Input[int]()
	return start(t, in, graph.Then(graph.Then(in, "first", step(first), graph.Workers(4)), "together", together, o...), options)
}

func TestGathering(t *testing.T) {
	each := func(t *testing.T, g *graph.Graph[int, int], inputs ...int) (done []<-chan error) {
		for _, n := range inputs {
			done = append(done, submit(t.Context(), g, stage.Normal, n))
		}
		return done
	}
	bubble(t, "takes what is waiting, by key and priority, under one lock", func(t *testing.T) {
		s := &gatherer{gate: newGate(), needs: []stage.Need{stage.Fixed(stage.GPU, 1)}}
		g := gathering(t, pools(counting(t, stage.GPU, 1)), nil, s, graph.Workers(2))
		done := each(t, g, 0, 1, 101, 2, 102, 3, 4)
		done = append(done, submit(t.Context(), g, stage.Urgent, 5))
		s.open()
		for _, d := range done {
			require.NoError(t, <-d)
		}
		assert.Equal(t, [][]int{{0}, {5}, {1, 2, 3}, {101, 102}, {4}}, s.batches())
		assert.Zero(t, g.Stats().Pools[0].Used)
	})
	bubble(t, "keeps a batch whole across a stage on its edge, and does not hold up a lone item", func(t *testing.T) {
		first, second, in := &gatherer{gate: newGate()}, &gatherer{gate: newGate()}, graph.Input[int]()
		second.open()
		edge := graph.Then(graph.Then(graph.Then(in, "wide", step(nil), graph.Workers(4)), "first", first), "edge", stage.Func(
			func(_ context.Context, _ stage.Item, n int) (int, error) {
				time.Sleep(100 * time.Microsecond)
				return -n, nil
			}))
		g := start(t, in, graph.Then(edge, "second", second), graph.Options{})
		done := each(t, g, 100, 1, 2, 3)
		began := time.Now()
		first.open()
		for _, d := range done {
			require.NoError(t, <-d)
		}
		assert.Equal(t, 400*time.Microsecond, time.Since(began))
		require.Len(t, second.batches(), 2)
		assert.ElementsMatch(t, []int{1, 2, 3}, second.batches()[1])
	})
	bubble(t, "fails only the item whose stage on an edge calls Goexit", func(t *testing.T) {
		first, in := &gatherer{gate: newGate()}, graph.Input[int]()
		g := start(t, in, graph.Then(graph.Then(graph.Then(in, "wide", step(nil), graph.Workers(4)), "first", first), "edge", stage.Func(
			func(_ context.Context, _ stage.Item, n int) (int, error) {
				if n == -1 {
					runtime.Goexit()
				}
				return n, nil
			})), graph.Options{})
		done := each(t, g, 100, 1, 2, 3)
		first.open()
		for i, d := range done {
			assert.Equal(t, i == 1, <-d != nil, i)
		}
	})
	bubble(t, "does not yield in a batch, so that a cancelled job fails no other", func(t *testing.T) {
		s := &gatherer{gate: newGate(), needs: []stage.Need{stage.Fixed(stage.GPU, 1)}}
		mutex, err := graph.NewPool(stage.GPU, graph.PoolOptions{Size: 1})
		require.NoError(t, err)
		g := gathering(t, graph.Options{Pools: []*graph.Pool{mutex}}, nil, s, graph.Workers(2))
		done := each(t, g, 100, 1, 2)
		s.one()
		done = append(done, submit(t.Context(), g, stage.Urgent, 200))
		synctest.Wait()
		require.Equal(t, [][]int{{100}, {1, 2}}, s.batches())
		assert.False(t, s.leader.Lease(stage.GPU).Contended())
		s.open()
		for _, d := range done {
			require.NoError(t, <-d)
		}
	})
	bubble(t, "gives each item its own result", func(t *testing.T) {
		s := &gatherer{gate: newGate()}
		g := gathering(t, graph.Options{}, nil, s)
		each(t, g, 0)
		bad := each(t, g, 13)[0]
		time.AfterFunc(time.Second, func() { close(s.pass) })
		got, err := g.SubmitAll(t.Context(), []int{1, 2})
		require.NoError(t, err)
		assert.Equal(t, []int{-1, -2}, got)
		assert.ErrorIs(t, <-bad, errUnlucky)
		assert.ElementsMatch(t, []int{13, 1, 2}, s.batches()[1])
	})
	bubble(t, "stops a batch only when all its jobs are cancelled", func(t *testing.T) {
		s := &gatherer{gate: newGate()}
		g := gathering(t, graph.Options{}, nil, s)
		each(t, g, 0)
		one, cancelOne := context.WithCancel(t.Context())
		all, cancelAll := context.WithCancel(t.Context())
		cancelled, kept := submit(one, g, stage.Normal, 1), each(t, g, 2)[0]
		both := submit(all, g, stage.Normal, 101, 102)
		s.one()
		cancelOne()
		synctest.Wait()
		s.one()
		require.NoError(t, <-kept)
		require.ErrorIs(t, <-cancelled, context.Canceled)
		require.Len(t, s.batches()[2], 2)
		cancelAll()
		assert.ErrorIs(t, <-both, context.Canceled)
	})
	bubble(t, "fails a batch that panics, and goes on", func(t *testing.T) {
		s := &gatherer{gate: newGate()}
		g := gathering(t, graph.Options{}, nil, s)
		done := each(t, g, 0, 1, 66, 101)
		s.open()
		assert.ErrorAs(t, <-done[1], new(*graph.PanicError))
		assert.ErrorAs(t, <-done[2], new(*graph.PanicError))
		assert.NoError(t, <-done[3])
	})
	bubble(t, "can be turned off", func(t *testing.T) {
		s := &gatherer{gate: newGate()}
		each(t, gathering(t, graph.Options{}, nil, s, graph.Batch(1, 0)), 0, 1, 2)
		s.open()
		assert.Equal(t, [][]int{{0}, {1}, {2}}, s.batches())
	})
	bubble(t, "waits only for items that are on their way, and never with an urgent one", func(t *testing.T) {
		s := &gatherer{gate: newGate()}
		s.open()
		sleep := func(_ context.Context, _ stage.Item, n int) error {
			time.Sleep(time.Duration(n) * time.Second)
			return nil
		}
		g := gathering(t, graph.Options{}, sleep, s, graph.Batch(0, 10*time.Second))
		firstTakes := func(p stage.Priority, a, b int) time.Duration {
			began := time.Now()
			first, second := submit(t.Context(), g, p, a), submit(t.Context(), g, p, b)
			require.NoError(t, <-first)
			took := time.Since(began)
			require.NoError(t, <-second)
			return took
		}
		assert.Equal(t, 3*time.Second, firstTakes(stage.Normal, 1, 3))
		assert.Equal(t, 11*time.Second, firstTakes(stage.Normal, 1, 50))
		assert.Equal(t, time.Second, firstTakes(stage.Urgent, 1, 3))
		assert.Equal(t, [][]int{{1, 3}, {1}, {50}, {1}, {3}}, s.batches())
	})
	bubble(t, "starts a second worker for half a batch, a third for a whole one, and any for an urgent item", func(t *testing.T) {
		s := &gatherer{gate: newGate()}
		g := gathering(t, graph.Options{}, nil, s, graph.Workers(4))
		each(t, g, 0, 1, 2, 3, 4, 5, 6)
		assert.Equal(t, [][]int{{0}, {1, 2}, {3, 4, 5}}, s.batches())
		submit(t.Context(), g, stage.Urgent, 7)
		assert.Equal(t, []int{7}, s.batches()[3])
		s.open()
		assert.Equal(t, []int{6}, s.batches()[4])
	})
	bubble(t, "gives a join both inputs of each item", func(t *testing.T) {
		s, in := &gatherer{gate: newGate()}, graph.Input[int]()
		tenfold := stage.Func(func(_ context.Context, _ stage.Item, n int) (int, error) { return 10 * n, nil })
		g := start(t, in, graph.Join(graph.Then(in, "left", tenfold), graph.Then(in, "right", step(nil)), "join", joinGatherer{s}), graph.Options{})
		done := each(t, g, 0, 1, 2, 3)
		s.open()
		for _, d := range done {
			require.NoError(t, <-d)
		}
		assert.Equal(t, [][]int{{0}, {9, 18, 27}}, s.batches())
	})
	bubble(t, "links each item's span to that of the shared work", func(t *testing.T) {
		r, options := traced()
		s := &gatherer{gate: newGate()}
		each(t, gathering(t, options, nil, s), 0, 1, 2)
		s.open()
		shared, linked := r.named(t, "batch together"), 0
		for _, span := range r.Ended() {
			if links := span.Links(); len(links) > 0 {
				linked++
				assert.Equal(t, shared.SpanContext().SpanID(), links[0].SpanContext.SpanID())
				assert.Contains(t, span.Attributes(), schema.BatchSize.Int(2))
			}
		}
		assert.Equal(t, 2, linked)
	})
	t.Run("is refused for a stage that cannot gather", func(t *testing.T) {
		in := graph.Input[int]()
		_, err := graph.Wire(in, graph.Then(in, "a", step(nil), graph.Batch(4, 0)))
		assert.ErrorContains(t, err, "one at a time")
	})
}

// light is an input that is small if it is above 1.
type light int

func (l light) Share() int { return int(l) }

func TestLightItemsGetTheWorkersForSmallOnes(t *testing.T) {
	for input, want := range map[light]int64{1: 2, 4: 6} {
		synctest.Test(t, func(t *testing.T) {
			var running atomic.Int64
			release, registry := make(chan struct{}), new(stage.Registry)
			require.NoError(t, registry.Register(stage.Define("hold", "", struct{}{}, func(struct{}) (stage.Stage[light, light], error) {
				return stage.Func(func(_ context.Context, _ stage.Item, in light) (light, error) {
					running.Add(1)
					<-release
					return in, nil
				}), nil
			})))
			plan, err := graph.Resolve[light, light](registry, graph.Spec{Nodes: []graph.Node{{Name: "hold", Workers: 2, SmallWorkers: 6}}})
			require.NoError(t, err)
			g, err := plan.Start(graph.Options{})
			require.NoError(t, err)
			defer g.Close()
			defer close(release)
			for range 10 {
				go func() { _, _ = g.Submit(t.Context(), input) }()
			}
			synctest.Wait()
			assert.Equal(t, want, running.Load())
		})
	}
}
