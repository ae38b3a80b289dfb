package graph_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/stage"
)

var errBoom = errors.New("boom")

func TestSubmit(t *testing.T) {
	bubble(t, "gathers outputs in order whatever order they finish in", func(t *testing.T) {
		in := graph.Input[int]()
		g := start(t, in, graph.Then(in, "a", step(func(_ context.Context, _ stage.Item, n int) error {
			time.Sleep(time.Duration(n))
			return nil
		}), graph.Workers(3)), graph.Options{})
		out, err := g.SubmitAll(t.Context(), []int{30, 20, 10})
		require.NoError(t, err)
		assert.Equal(t, []int{30, 20, 10}, out)
	})
	bubble(t, "returns nothing for an empty job", func(t *testing.T) {
		out, err := chain(t, graph.Options{}, step(nil)).SubmitAll(t.Context(), nil)
		require.NoError(t, err)
		assert.Empty(t, out)
	})
	bubble(t, "refuses an unknown priority", func(t *testing.T) {
		assert.ErrorContains(t, <-submit(t.Context(), chain(t, graph.Options{}, step(nil)), 7, 1), "unknown priority(7)")
	})
	bubble(t, "keeps to the limit on items in flight", func(t *testing.T) {
		first, last := newGate(), newGate()
		g := chain(t, graph.Options{MaxInFlight: 1}, step(first.note), step(last.hold))
		done := submit(t.Context(), g, stage.Normal, 1, 2, 3)
		assert.Equal(t, []int{1}, first.order())
		assert.Equal(t, graph.Stats{Backlog: 2, Stages: []graph.StageStats{
			{Name: "a", Workers: 1, Done: 1},
			{Name: "b", Workers: 1, Busy: 1},
		}}, g.Stats())
		last.open()
		assert.NoError(t, <-done)
	})
	bubble(t, "stops a stage whose next queue is full without tying up its worker", func(t *testing.T) {
		first, last := newGate(), newGate()
		in := graph.Input[int]()
		g := start(t, in, graph.Then(graph.Then(in, "a", step(first.note)), "b", step(last.hold), queue(2)), graph.Options{})
		submit(t.Context(), g, stage.Normal, 1, 2, 3, 4, 5, 6)
		assert.Equal(t, []int{1, 2, 3, 4}, first.order())
		assert.Zero(t, g.Stats().Stages[0].Busy)
		last.open()
	})
	bubble(t, "lets one branch run ahead of the other at a join", func(t *testing.T) {
		fast, slow := newGate(), newGate()
		done := submit(t.Context(), diamond(t, graph.Options{}, step(nil), step(fast.note), step(slow.hold)), stage.Normal, 1, 2, 3, 4)
		assert.Equal(t, []int{1, 2}, fast.order())
		slow.open()
		assert.NoError(t, <-done)
	})
	bubble(t, "drains on close and then refuses jobs", func(t *testing.T) {
		gate := newGate()
		g := chain(t, graph.Options{}, step(gate.hold))
		done := submit(t.Context(), g, stage.Normal, 1, 2, 3)
		closed := make(chan bool, 1)
		go func() { g.Close(); closed <- true }()
		synctest.Wait()
		assert.Empty(t, closed)
		assert.ErrorIs(t, <-submit(t.Context(), g, stage.Urgent, 4), graph.ErrClosed)
		gate.open()
		assert.NoError(t, <-done)
		assert.Len(t, closed, 1)
	})
}

func TestPriority(t *testing.T) {
	bubble(t, "serves by class, then job, then index", func(t *testing.T) {
		gate := newGate()
		g := chain(t, graph.Options{}, step(gate.hold))
		submit(t.Context(), g, stage.Normal, 1)
		submit(t.Context(), g, stage.Low, 7)
		submit(t.Context(), g, stage.Normal, 3, 4, 5)
		submit(t.Context(), g, stage.Normal, 6)
		submit(t.Context(), g, stage.Urgent, 2)
		gate.open()
		assert.Equal(t, []int{1, 2, 3, 4, 5, 6, 7}, gate.order())
	})
	bubble(t, "puts a job with precedence first in its own class only", func(t *testing.T) {
		gate := newGate()
		g := chain(t, graph.Options{}, step(gate.hold))
		submit(t.Context(), g, stage.Normal, 1, 3, 6) // the first two are admitted at once
		submit(t.Context(), g, stage.Urgent, 2)
		for _, n := range []int{4, 5} {
			go func() {
				_, err := g.Submit(t.Context(), n, graph.WithPrecedence())
				assert.NoError(t, err)
			}()
			synctest.Wait()
		}
		gate.open()
		assert.Equal(t, []int{1, 2, 3, 4, 5, 6}, gate.order())
	})
	bubble(t, "gives a passed-over class one turn", func(t *testing.T) {
		gate := newGate()
		g := chain(t, graph.Options{}, step(gate.hold))
		submit(t.Context(), g, stage.Low, 1, 2, 3)
		submit(t.Context(), g, stage.Normal, 10, 11, 12)
		gate.one()
		time.Sleep(30 * time.Second)
		gate.open()
		assert.Equal(t, []int{1, 10, 2, 11, 12, 3}, gate.order())
	})
	bubble(t, "lets an urgent job past a backlog of any age", func(t *testing.T) {
		gate := newGate()
		g := chain(t, graph.Options{}, step(gate.hold))
		submit(t.Context(), g, stage.Normal, 1, 2, 3)
		time.Sleep(time.Hour)
		submit(t.Context(), g, stage.Urgent, 9)
		gate.open()
		assert.Equal(t, []int{1, 9, 2, 3}, gate.order())
	})
}

func TestFailure(t *testing.T) {
	for name, c := range map[string]struct {
		fail func() error
		want string
	}{
		"an error":        {func() error { return errBoom }, "boom"},
		"a panic":         {func() error { panic("secret") }, "panic with a value of type string"},
		"a runtime panic": {func() error { _ = *errorPointer(); return nil }, "panic: runtime error: invalid memory address or nil pointer dereference"},
		"Goexit":          {func() error { runtime.Goexit(); return nil }, "called runtime.Goexit"},
	} {
		bubble(t, name+" names the stage, cancels the sibling and spares other jobs", func(t *testing.T) {
			memory, sibling := counting(t, stage.HostMemory, 5), newGate()
			g := diamond(t, pools(memory), step(nil, stage.Fixed(stage.HostMemory, 5)), step(sibling.hold),
				step(func(_ context.Context, _ stage.Item, n int) error {
					if n == 13 {
						return c.fail()
					}
					return nil
				}))
			_, err := g.SubmitAll(t.Context(), []int{13, 1, 2})
			var failure *graph.StageError
			require.ErrorAs(t, err, &failure)
			assert.Equal(t, "right", failure.Stage)
			assert.EqualError(t, err, "stage right, item 0: "+c.want)
			assert.Zero(t, memory.Stats().Used)

			sibling.open()
			out, err := g.Submit(t.Context(), 4)
			require.NoError(t, err)
			assert.Equal(t, 8, out)
		})
	}
	bubble(t, "cleans up only when the sibling has stopped", func(t *testing.T) {
		memory, slow := counting(t, stage.HostMemory, 5), newGate()
		usedInHook := make(chan int64, 1)
		g := diamond(t, pools(memory),
			step(func(_ context.Context, item stage.Item, _ int) error {
				item.Lease(stage.HostMemory).OnRelease(func() { usedInHook <- memory.Stats().Used })
				return nil
			}, stage.Fixed(stage.HostMemory, 5)),
			step(func(ctx context.Context, item stage.Item, n int) error {
				<-ctx.Done()
				item.Lease(stage.HostMemory).Release()
				return slow.hold(context.WithoutCancel(ctx), item, n)
			}),
			step(func(context.Context, stage.Item, int) error { time.Sleep(time.Millisecond); return errBoom }))
		done := submit(t.Context(), g, stage.Normal, 1)
		time.Sleep(time.Second)
		assert.Empty(t, usedInHook)
		assert.Empty(t, done)
		slow.open()
		assert.ErrorIs(t, <-done, errBoom)
		assert.EqualValues(t, 5, <-usedInHook)
		assert.Zero(t, memory.Stats().Used)
	})
	bubble(t, "a panicking hook fails the job and the other hooks still run", func(t *testing.T) {
		memory, ran := counting(t, stage.HostMemory, 1), false
		g := chain(t, pools(memory), step(func(_ context.Context, item stage.Item, _ int) error {
			item.Lease(stage.HostMemory).OnRelease(func() { ran = true })
			item.Lease(stage.HostMemory).OnRelease(func() { panic(errBoom) })
			return nil
		}, asInput(stage.HostMemory)))
		_, err := g.Submit(t.Context(), 1)
		var p *graph.PanicError
		require.ErrorAs(t, err, &p)
		assert.Equal(t, errBoom, p.Value)
		assert.True(t, ran)
		assert.Zero(t, memory.Stats().Used)
	})
	bubble(t, "cancelling frees a waiting job at once and reports the cause", func(t *testing.T) {
		gate := newGate()
		g := chain(t, graph.Options{}, step(gate.hold))
		submit(t.Context(), g, stage.Normal, 1)
		ctx, cancel := context.WithCancelCause(t.Context())
		done := submit(ctx, g, stage.Normal, 2, 3, 4)
		cancel(errBoom)
		err := <-done
		assert.ErrorIs(t, err, context.Canceled)
		assert.ErrorIs(t, err, errBoom)
		gate.open()
		assert.Equal(t, []int{1}, gate.order())
	})
}

func errorPointer() *error { return nil }

// BenchmarkHop reports the cost of moving one item through one stage, with the
// job's own cost spread over the eight stages.
func BenchmarkHop(b *testing.B) {
	const stages = 8
	for _, c := range []struct {
		name  string
		needs []stage.Need
	}{{"plain", nil}, {"locked", []stage.Need{stage.Fixed(stage.GPU, 1)}}} {
		for _, items := range []int{1, 64} {
			b.Run(fmt.Sprintf("%s/items=%d", c.name, items), func(b *testing.B) {
				all := make([]stage.Stage[int, int], stages)
				for i := range all {
					all[i] = step(nil, c.needs...)
				}
				g, inputs := chain(b, pools(counting(b, stage.GPU, 1)), all...), make([]int, items)
				b.ReportAllocs()
				for b.Loop() {
					if _, err := g.SubmitAll(context.Background(), inputs); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*items*stages), "ns/hop")
			})
		}
	}
}
