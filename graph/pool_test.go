package graph_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/stage"
)

// wide starts one stage with workers to spare, so that only its pool limits it.
func wide(t *testing.T, pool *graph.Pool, s stage.Stage[int, int]) *graph.Graph[int, int] {
	in := graph.Input[int]()
	return start(t, in, graph.Then(in, "a", s, graph.Workers(8), queue(8)), pools(pool))
}

func TestMemory(t *testing.T) {
	host := func(n int64) stage.Need { return stage.Fixed(stage.HostMemory, n) }
	for name, c := range map[string]struct {
		fork, left, right stage.Need
		want              int64
	}{
		"branches add up":             {host(4), host(2), host(3), 5},
		"stages in a row reuse":       {host(9), host(2), host(3), 9},
		"kept memory comes on top":    {host(4).Kept(), host(2), host(3), 9},
		"a branch's need is the fork": {host(0), host(0), host(3), 3},
		"zero takes nothing":          {host(0), host(0), host(0), 0},
	} {
		bubble(t, "peak: "+name, func(t *testing.T) {
			memory := counting(t, stage.HostMemory, c.want)
			g := diamond(t, pools(memory), step(func(_ context.Context, item stage.Item, _ int) error {
				assert.Equal(t, c.want, item.Lease(stage.HostMemory).Amount())
				assert.Equal(t, 2, item.Fanout())
				return nil
			}, c.fork), step(nil, c.left), step(nil, c.right))
			require.NoError(t, <-submit(t.Context(), g, stage.Normal, 1))
			assert.Equal(t, graph.PoolStats{Resource: stage.HostMemory, Size: c.want, Peak: c.want}, memory.Stats())
		})
	}
	bubble(t, "a part returned by a later stage lets the next item in", func(t *testing.T) {
		first, last := newGate(), newGate()
		g := chain(t, pools(counting(t, stage.HostMemory, 10)), step(first.note, host(6)),
			step(func(ctx context.Context, item stage.Item, n int) error {
				lease := item.Lease(stage.HostMemory)
				assert.ErrorContains(t, lease.Return(7), "the lease holds 6")
				assert.NoError(t, lease.Return(2))
				return last.hold(ctx, item, n)
			}))
		submit(t.Context(), g, stage.Normal, 1, 2, 3)
		assert.Equal(t, []int{1, 2}, first.order())
		last.open()
	})
	bubble(t, "a small need does not overtake a large one, even from another graph", func(t *testing.T) {
		gate, memory := newGate(), counting(t, stage.HostMemory, 10)
		s := step(gate.hold, asInput(stage.HostMemory))
		one, other := wide(t, memory, s), wide(t, memory, s)
		submit(t.Context(), one, stage.Normal, 5, 10)
		submit(t.Context(), other, stage.Normal, 1)
		assert.Equal(t, 2, memory.Stats().Waiters)
		assert.Equal(t, 1, one.Stats().Stages[0].Busy)
		gate.open()
		assert.Equal(t, []int{5, 10, 1}, gate.order())
	})
	bubble(t, "the reserve is for urgent jobs, even behind an aged waiter", func(t *testing.T) {
		gate := newGate()
		g := wide(t, newPool(t, stage.HostMemory, graph.PoolOptions{Size: 10, Reserve: 3}), step(gate.hold, asInput(stage.HostMemory)))
		assert.ErrorContains(t, <-submit(t.Context(), g, stage.Normal, 8), "3 bytes are reserved")
		submit(t.Context(), g, stage.Normal, 7, 1)
		submit(t.Context(), g, stage.Urgent, 2)
		time.Sleep(time.Hour)
		submit(t.Context(), g, stage.Urgent, 1)
		assert.Equal(t, []int{7, 2, 1}, gate.order())
		assert.Equal(t, 1, g.Stats().Pools[0].Waiters)
		gate.open()
	})
	bubble(t, "a need that can never fit refuses the whole job before any work", func(t *testing.T) {
		gate := newGate()
		g := chain(t, pools(counting(t, stage.HostMemory, 1<<20)), step(gate.note), step(nil, asInput(stage.HostMemory)))
		err := <-submit(t.Context(), g, stage.Normal, 1, 3<<20)
		assert.ErrorIs(t, err, graph.ErrNeverFits)
		assert.EqualError(t, err, "stage b, item 1: its need of host-memory can never fit: it needs 3.00 MiB and the pool has 1.00 MiB")
		assert.ErrorContains(t, <-submit(t.Context(), g, stage.Normal, -1), "the amount -1 is out of range")
		assert.Empty(t, gate.order())
	})
	bubble(t, "resizing fails hopeless waiters and admits those that now fit", func(t *testing.T) {
		gate, memory := newGate(), counting(t, stage.HostMemory, 10)
		g := wide(t, memory, step(gate.hold, asInput(stage.HostMemory)))
		submit(t.Context(), g, stage.Normal, 6, 5)
		large := submit(t.Context(), g, stage.Normal, 9)
		require.NoError(t, memory.Grow(-2))
		assert.ErrorIs(t, <-large, graph.ErrNeverFits)
		require.NoError(t, memory.Grow(3))
		synctest.Wait()
		assert.Equal(t, []int{6, 5}, gate.order())
		assert.ErrorContains(t, memory.Grow(-12), "cannot shrink")
		gate.open()
	})
}

func TestLock(t *testing.T) {
	gpu := stage.Fixed(stage.GPU, 1)
	bubble(t, "is not held while waiting for memory or room", func(t *testing.T) {
		gate, lock := newGate(), counting(t, stage.GPU, 1)
		g := chain(t, pools(lock, counting(t, stage.VRAM, 3)), step(nil, gpu, asInput(stage.VRAM)), step(gate.hold))
		submit(t.Context(), g, stage.Normal, 1, 1, 1)
		submit(t.Context(), g, stage.Urgent, 1)
		assert.Zero(t, lock.Stats().Used)
		gate.open()
	})
	for name, c := range map[string]struct {
		groups []graph.Group
		want   []int
	}{
		"passes to an urgent item between stages": {nil, []int{1, 2, 2, 1}},
		"is kept through a fused group":           {[]graph.Group{{Name: "both", Nodes: []string{"a", "b"}}}, []int{1, 1, 2, 2}},
	} {
		bubble(t, name, func(t *testing.T) {
			gate, in := newGate(), graph.Input[int]()
			out := graph.Then(graph.Then(in, "a", step(gate.hold, gpu), graph.Workers(2)), "b", step(gate.hold, gpu))
			g := start(t, in, out, pools(counting(t, stage.GPU, 1)), c.groups...)
			submit(t.Context(), g, stage.Normal, 1)
			submit(t.Context(), g, stage.Urgent, 2)
			gate.open()
			assert.Equal(t, c.want, gate.order())
		})
	}
	batches := func(gate *gate) stage.Stage[int, int] {
		return step(func(ctx context.Context, item stage.Item, n int) error {
			for range 2 {
				if err := item.Lease(stage.GPU).Yield(ctx); err != nil {
					return err
				}
				assert.EqualValues(t, 1, item.Lease(stage.GPU).Amount())
				if err := gate.hold(ctx, item, n); err != nil {
					return err
				}
			}
			return nil
		}, gpu)
	}
	bubble(t, "is yielded, with the only worker, to a higher class alone", func(t *testing.T) {
		gate := newGate()
		g := chain(t, pools(counting(t, stage.GPU, 1)), batches(gate))
		submit(t.Context(), g, stage.Normal, 1, 2)
		submit(t.Context(), g, stage.Urgent, 9)
		gate.open()
		assert.Equal(t, []int{1, 9, 9, 1, 2, 2}, gate.order())
	})
	bubble(t, "stops waiting to come back when the job is cancelled", func(t *testing.T) {
		gate := newGate()
		g := chain(t, pools(counting(t, stage.GPU, 1)), batches(gate))
		ctx, cancel := context.WithCancel(t.Context())
		yielder := submit(ctx, g, stage.Low, 1)
		urgent := submit(t.Context(), g, stage.Urgent, 9)
		gate.one()
		cancel()
		assert.ErrorIs(t, <-yielder, context.Canceled)
		gate.open()
		assert.NoError(t, <-urgent)
		assert.Equal(t, []int{1, 9, 9}, gate.order())
	})
}

func TestBadSettings(t *testing.T) {
	for want, options := range map[string]graph.PoolOptions{
		"size is negative":         {Size: -1},
		"reserve of 2":             {Size: 1, Reserve: 2},
		"both a size and an alloc": {Size: 1, Allocator: new(cards)},
	} {
		_, err := graph.NewPool(stage.VRAM, options)
		assert.ErrorContains(t, err, want)
	}
	in := graph.Input[int]()
	plan, err := graph.Wire(in, graph.Then(in, "a", step(nil, asInput(stage.VRAM))))
	require.NoError(t, err)
	for want, options := range map[string]graph.Options{
		"needs vram, but there is no such pool": {},
		"two pools of vram":                     pools(counting(t, stage.VRAM, 1), counting(t, stage.VRAM, 1)),
		"define resource vram differently":      pools(counting(t, stage.Resource{Name: "vram", Scope: stage.PerStage}, 1)),
		"in flight is negative":                 {MaxInFlight: -1},
	} {
		_, err := plan.Start(options)
		assert.ErrorContains(t, err, want)
	}
}
