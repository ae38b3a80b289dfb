package graph_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/topology"
	"github.com/provegraph/provegraph/stage"
)

var resources = []stage.Resource{stage.HostMemory, stage.PinnedMemory, stage.VRAM, stage.GPU}

// A visit is what a node of a random graph does with an item.
type visit func(ctx context.Context, item stage.Item, node int) error

// randomPlan draws topologies until one is legal, and returns it with the
// function that it computes.
func randomPlan(t *testing.T, rng *rand.Rand, used []stage.Resource, f visit) (*graph.Plan[int, int], func(int) int) {
	for {
		ports := []graph.Port[int]{graph.Input[int]()}
		evals := []func(int) int{func(n int) int { return n }}
		unread := []int{0}
		source := func(fork bool) int {
			p := rng.IntN(len(ports))
			if !fork && len(unread) > 0 {
				p = unread[rng.IntN(len(unread))]
			}
			unread = slices.DeleteFunc(unread, func(q int) bool { return q == p })
			return p
		}
		for size := 2 + rng.IntN(8); len(ports) < size || len(unread) > 1; {
			id, growing := len(ports), len(ports) < size
			var needs []stage.Need
			for k, r := range used {
				if rng.IntN(3) == 0 {
					need := stage.Sized(r, func(n int) int64 { return int64(n+id+k) % (3 - int64(r.Scope)) })
					need.Keep = r.Scope == stage.PerItem && rng.IntN(4) == 0
					needs = append(needs, need)
				}
			}
			sizes := []graph.NodeOption{graph.Workers(1 + rng.IntN(3)), queue(rng.IntN(3) / 2)}
			a := source(growing && rng.IntN(3) == 0)
			if growing && rng.IntN(4) > 0 {
				ports = append(ports, graph.Then(ports[a], fmt.Sprint(id), stage.Func(func(ctx context.Context, item stage.Item, n int) (int, error) {
					return 3*n + id, f(ctx, item, id)
				}, needs...), sizes...))
				evals = append(evals, func(n int) int { return 3*evals[a](n) + id })
			} else {
				b := source(false)
				ports = append(ports, graph.Join(ports[a], ports[b], fmt.Sprint(id), stage.JoinFunc(func(ctx context.Context, item stage.Item, x, y int) (int, error) {
					return 5*x + y, f(ctx, item, id)
				}, needs...), sizes...))
				evals = append(evals, func(n int) int { return 5*evals[a](n) + evals[b](n) })
			}
			unread = append(unread, id)
		}
		last := len(ports) - 1
		var groups []graph.Group
		for id := 1; id < last; id++ {
			if rng.IntN(5) == 0 {
				group := graph.Group{Name: fmt.Sprint("group", id)}
				for end := min(last, id+1+rng.IntN(3)); id <= end; id++ {
					group.Nodes = append(group.Nodes, fmt.Sprint(id))
				}
				groups = append(groups, group)
			}
		}
		plan, err := graph.Wire(ports[0], ports[last], groups...)
		if err == nil {
			return plan, evals[last]
		}
		require.Regexp(t, "token order|has the fork|leaves the group", err.Error())
	}
}

// A ledger counts what the stages see of their leases, apart from the pools.
type ledger struct {
	t     *testing.T
	sizes []int64
	mu    sync.Mutex
	held  []int64
	seen  map[stage.Lease]int64
}

func (l *ledger) note(k int, lease stage.Lease) {
	l.mu.Lock()
	_, known := l.seen[lease]
	amount := lease.Amount()
	if !known {
		l.seen[lease] = amount
		l.held[k] += amount
		assert.LessOrEqual(l.t, l.held[k], l.sizes[k], "%s is overdrawn", resources[k].Name)
	}
	l.mu.Unlock()
	if !known {
		lease.OnRelease(func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.held[k] -= l.seen[lease]
			delete(l.seen, lease)
		})
	}
}

func (l *ledger) returnOne(k int, lease stage.Lease) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.seen[lease] > 0 {
		l.seen[lease]--
		l.held[k]--
		assert.NoError(l.t, lease.Return(1))
	}
}

func TestRandomGraphsNeitherHangNorLeakNorOverdraw(t *testing.T) {
	const tick, never = 5 * time.Second, 1000 * time.Hour // so that priorities age
	var succeeded, failed, yielded atomic.Int64
	for seed := range uint64(120) {
		bubble(t, fmt.Sprint("seed=", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 1))
			book := &ledger{t: t, held: make([]int64, len(resources)), seen: map[stage.Lease]int64{}}
			var options graph.Options
			for _, r := range resources {
				o := graph.PoolOptions{Size: 4 + rng.Int64N(8), Reserve: rng.Int64N(3)}
				if r == stage.GPU {
					o.Size, o.Reserve = 1+rng.Int64N(2), 0
				}
				book.sizes, options.Pools = append(book.sizes, o.Size), append(options.Pools, newPool(t, r, o))
			}
			if seed%8 == 0 {
				options.TracerProvider = sdktrace.NewTracerProvider()
			}
			misbehave := func(ctx context.Context, item stage.Item, node int) error {
				n, _ := stage.InputOf[int](item)
				dice := rand.New(rand.NewPCG(uint64(n), uint64(node)))
				for k, r := range resources {
					book.note(k, item.Lease(r))
				}
				time.Sleep(tick * time.Duration(dice.IntN(4)))
				if gpu := item.Lease(stage.GPU); gpu.Contended() {
					yielded.Add(1)
					if err := gpu.Yield(ctx); err != nil {
						return err
					}
					book.note(len(resources)-1, gpu)
				}
				k := dice.IntN(3)
				switch roll := dice.IntN(150); {
				case roll == 0:
					return errBoom
				case roll == 1:
					panic("boom")
				case roll == 2:
					runtime.Goexit()
				case roll < 20:
					book.returnOne(k, item.Lease(resources[k]))
				}
				return nil
			}

			var jobs sync.WaitGroup
			var graphs []*graph.Graph[int, int]
			for range 1 + rng.IntN(2) {
				plan, eval := randomPlan(t, rng, resources, misbehave)
				options.MaxInFlight = rng.IntN(3) * rng.IntN(4)
				g, err := plan.Start(options)
				require.NoError(t, err)
				graphs = append(graphs, g)
				for range 12 {
					inputs, want := make([]int, 1+rng.IntN(4)), []int(nil)
					for i := range inputs {
						inputs[i] = rng.IntN(1 << 20)
						want = append(want, eval(inputs[i]))
					}
					delay, limit, priority := tick*time.Duration(rng.IntN(30)), never, stage.Priority(rng.IntN(3)-1)
					if rng.IntN(5) == 0 {
						limit = tick * time.Duration(rng.IntN(30))
					}
					jobs.Go(func() {
						time.Sleep(delay)
						ctx, cancel := context.WithTimeout(t.Context(), limit)
						defer cancel()
						got, err := g.SubmitAll(ctx, inputs, graph.WithPriority(priority))
						if errors.Is(err, context.DeadlineExceeded) {
							assert.NotEqual(t, never, limit, "the job hung")
						} else if err != nil {
							failed.Add(1)
							assert.Regexp(t, "^stage .*(boom|type string|Goexit|never fit)", err.Error())
						} else {
							succeeded.Add(1)
							assert.Equal(t, want, got)
						}
					})
				}
			}
			jobs.Wait()

			assert.Empty(t, book.seen, "hooks that never ran")
			for _, g := range graphs {
				stats := g.Stats()
				assert.Zero(t, stats.Backlog)
				for _, s := range stats.Stages {
					assert.Zero(t, s.Busy+s.Waiting, s.Name)
				}
				for _, p := range stats.Pools {
					assert.Zero(t, p.Used+int64(p.Waiters), p.Resource.Name)
					assert.LessOrEqual(t, p.Peak, p.Size)
				}
				g.Close()
			}
		})
	}
	t.Logf("%d jobs succeeded, %d failed, %d stages yielded", succeeded.Load(), failed.Load(), yielded.Load())
}

// The last node has a worker free only now and then, so the normal lane of
// every queue before it fills up.
func TestUrgentOvertakesWithEveryQueueFull(t *testing.T) {
	const urgent = 1000
	for seed := range uint64(60) {
		bubble(t, fmt.Sprint("seed=", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 2))
			gate, last := newGate(), ""
			plan, _ := randomPlan(t, rng, resources[:3], func(ctx context.Context, item stage.Item, node int) error {
				if n, _ := stage.InputOf[int](item); fmt.Sprint(node) == last {
					return gate.hold(ctx, item, n)
				}
				return nil
			})
			nodes := topology.Nodes(plan.Topology())
			last = nodes[len(nodes)-1].Name
			var options graph.Options
			for _, r := range resources[:3] {
				options.Pools = append(options.Pools, newPool(t, r, graph.PoolOptions{Size: 80 + rng.Int64N(60), Reserve: 40}))
			}
			g, err := plan.Start(options)
			require.NoError(t, err)
			defer g.Close()

			backlog := submit(t.Context(), g, stage.Normal, rng.Perm(60)...)
			require.Positive(t, g.Stats().Backlog)
			ahead := len(gate.order())
			done := submit(t.Context(), g, stage.Urgent, urgent)
			gate.one()
			assert.Equal(t, []int{urgent}, gate.order()[ahead:])
			gate.open()
			assert.NoError(t, <-done)
			assert.NoError(t, <-backlog)
		})
	}
}
