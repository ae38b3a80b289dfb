package graph_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/stage"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// bubble runs a subtest in which synctest.Wait lets the graph come to rest, and
// a hang is a failure.
func bubble(t *testing.T, name string, f func(t *testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

type body = func(ctx context.Context, item stage.Item, n int) error

// step is a stage that passes its input on.
func step(f body, needs ...stage.Need) stage.Stage[int, int] {
	return stage.Func(func(ctx context.Context, item stage.Item, n int) (int, error) {
		if f == nil {
			return n, nil
		}
		return n, f(ctx, item, n)
	}, needs...)
}

var sum = stage.JoinFunc(func(_ context.Context, _ stage.Item, a, b int) (int, error) { return a + b, nil })

// asInput needs as many tokens as the submitted number.
func asInput(r stage.Resource) stage.Need {
	return stage.Sized(r, func(n int) int64 { return int64(n) })
}

func newPool(t testing.TB, r stage.Resource, options graph.PoolOptions) *graph.Pool {
	p, err := graph.NewPool(r, options)
	require.NoError(t, err)
	return p
}

func counting(t testing.TB, r stage.Resource, size int64) *graph.Pool {
	return newPool(t, r, graph.PoolOptions{Size: size})
}

func queue(n int) graph.NodeOption { return func(node *graph.Node) { node.Queue = n } }

func pools(p ...*graph.Pool) graph.Options { return graph.Options{Pools: p} }

func start(t testing.TB, in, out graph.Port[int], options graph.Options, groups ...graph.Group) *graph.Graph[int, int] {
	plan, err := graph.Wire(in, out, groups...)
	require.NoError(t, err)
	g, err := plan.Start(options)
	require.NoError(t, err)
	t.Cleanup(g.Close)
	return g
}

// chain starts a graph of stages named a, b, c and so on.
func chain(t testing.TB, options graph.Options, stages ...stage.Stage[int, int]) *graph.Graph[int, int] {
	in := graph.Input[int]()
	out := in
	for i, s := range stages {
		out = graph.Then(out, string(rune('a'+i)), s)
	}
	return start(t, in, out, options)
}

// diamond starts fork → {left, right} → join.
func diamond(t testing.TB, options graph.Options, fork, left, right stage.Stage[int, int], groups ...graph.Group) *graph.Graph[int, int] {
	in := graph.Input[int]()
	f := graph.Then(in, "fork", fork)
	return start(t, in, graph.Join(graph.Then(f, "left", left), graph.Then(f, "right", right), "join", sum), options, groups...)
}

// submit starts a job and lets the graph come to rest.
func submit(ctx context.Context, g *graph.Graph[int, int], p stage.Priority, inputs ...int) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := g.SubmitAll(ctx, inputs, graph.WithPriority(p))
		done <- err
	}()
	synctest.Wait()
	return done
}

// A gate holds each stage that reaches it, and records their order.
type gate struct {
	pass chan struct{}
	mu   sync.Mutex
	seen []int
}

func newGate() *gate { return &gate{pass: make(chan struct{})} }

func (g *gate) note(_ context.Context, _ stage.Item, n int) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.seen = append(g.seen, n)
	return nil
}

func (g *gate) hold(ctx context.Context, item stage.Item, n int) error {
	_ = g.note(ctx, item, n)
	select {
	case <-g.pass:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g *gate) one()  { g.pass <- struct{}{}; synctest.Wait() }
func (g *gate) open() { close(g.pass); synctest.Wait() }

func (g *gate) order() []int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.seen)
}
