package graph_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/stage"
)

// cards is the memory of two cards. An item goes to the card that is its
// input's parity.
type cards struct {
	mu     sync.Mutex
	free   [2]int64
	broken atomic.Bool
}

type extent struct {
	cards    *cards
	card     int
	size     int64
	returned func(int64)
}

func (c *cards) Size() int64 { return 20 }

func (c *cards) Check(graph.Request) error {
	if c.broken.Load() {
		return errBoom
	}
	return nil
}

func (c *cards) TryAcquire(req graph.Request) (stage.Grant, error) {
	n, err := stage.InputOf[int](req.Item)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil || c.free[n%2] < req.Amount {
		return nil, err
	}
	c.free[n%2] -= req.Amount
	return &extent{c, n % 2, req.Amount, req.Returned}, nil
}

func (e *extent) Release() { e.trim(e.size) }

func (e *extent) trim(n int64) {
	e.cards.mu.Lock()
	defer e.cards.mu.Unlock()
	e.size -= n
	e.cards.free[e.card] += n
	e.returned(n)
}

// mutexes has one slot for each card, chosen by the item's memory.
type mutexes struct{ held [2]bool }

type slot struct{ held *bool }

func (s slot) Release() { *s.held = false }

func (m *mutexes) Size() int64               { return 2 }
func (m *mutexes) Check(graph.Request) error { return nil }

func (m *mutexes) Shard(req graph.Request) int {
	e, _ := stage.GrantOf[*extent](req.Item, stage.VRAM)
	return e.card
}

func (m *mutexes) TryAcquire(req graph.Request) (stage.Grant, error) {
	if m.held[req.Shard] {
		return nil, nil
	}
	m.held[req.Shard] = true
	return slot{&m.held[req.Shard]}, nil
}

func TestAllocator(t *testing.T) {
	bubble(t, "a waiter for one card holds up nobody on the other", func(t *testing.T) {
		gate, in := newGate(), graph.Input[int]()
		out := graph.Then(in, "a", step(gate.hold, stage.Fixed(stage.VRAM, 1), stage.Fixed(stage.GPU, 1)), graph.Workers(2), queue(2))
		g := start(t, in, out, pools(
			newPool(t, stage.VRAM, graph.PoolOptions{Allocator: &cards{free: [2]int64{10, 10}}}),
			newPool(t, stage.GPU, graph.PoolOptions{Allocator: new(mutexes)})))
		done := submit(t.Context(), g, stage.Normal, 0, 2, 1)
		assert.ElementsMatch(t, []int{0, 1}, gate.order())
		gate.open()
		assert.NoError(t, <-done)
	})
	bubble(t, "freeing a part of a grant shrinks the lease and wakes a waiter", func(t *testing.T) {
		gate, memory := newGate(), &cards{free: [2]int64{10, 10}}
		pool := newPool(t, stage.VRAM, graph.PoolOptions{Allocator: memory})
		g := wide(t, pool, step(func(ctx context.Context, item stage.Item, n int) error {
			assert.ErrorContains(t, item.Lease(stage.VRAM).Return(1), "free a part of its grant")
			e, _ := stage.GrantOf[*extent](item, stage.VRAM)
			e.trim(2)
			assert.EqualValues(t, 4, item.Lease(stage.VRAM).Amount())
			return gate.hold(ctx, item, n)
		}, stage.Fixed(stage.VRAM, 6)))
		submit(t.Context(), g, stage.Normal, 0, 2, 4)
		assert.ElementsMatch(t, []int{0, 2}, gate.order())
		assert.EqualValues(t, 8, pool.Stats().Used)
		gate.open()
		assert.Zero(t, pool.Stats().Used)
		assert.Equal(t, [2]int64{10, 10}, memory.free)
	})
	bubble(t, "waking retries the waiters and fails the hopeless", func(t *testing.T) {
		gate, memory := newGate(), new(cards)
		pool := newPool(t, stage.VRAM, graph.PoolOptions{Allocator: memory})
		g := wide(t, pool, step(gate.hold, stage.Fixed(stage.VRAM, 6)))
		first, second := submit(t.Context(), g, stage.Normal, 0), submit(t.Context(), g, stage.Normal, 1)
		memory.mu.Lock()
		memory.free[0] = 6
		pool.Wake()
		memory.mu.Unlock()
		synctest.Wait()
		assert.Equal(t, []int{0}, gate.order())
		memory.broken.Store(true)
		pool.Wake()
		err := <-second
		assert.ErrorIs(t, err, errBoom)
		assert.NotErrorIs(t, err, graph.ErrNeverFits)
		gate.open()
		assert.NoError(t, <-first)
		assert.ErrorContains(t, pool.Grow(1), "its allocator decides")
	})
	bubble(t, "a panic in the allocator fails only the item", func(t *testing.T) {
		g := wide(t, newPool(t, stage.VRAM, graph.PoolOptions{Allocator: &cards{free: [2]int64{1, 1}}}), step(nil, stage.Fixed(stage.VRAM, 1)))
		assert.ErrorContains(t, <-submit(t.Context(), g, stage.Normal, -1), "index out of range")
		assert.NoError(t, <-submit(t.Context(), g, stage.Normal, 1))
	})
}
