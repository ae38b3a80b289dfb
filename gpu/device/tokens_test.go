//go:build linux

package device_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

func TestScheduling(t *testing.T) {
	t.Parallel()
	// order notes the jobs, by their key, in the order of the hook's calls.
	type order struct {
		sync.Mutex
		keys []*gpu.Key
	}
	note := func(o *order, item stage.Item) {
		o.Lock()
		defer o.Unlock()
		o.keys = append(o.keys, item.Input().(stages.Partition).Key)
	}

	eachDevice(t, "serves an urgent job at the next stage, and then the oldest", func(t *testing.T, options device.Options) {
		options.Slots = 1
		r, c, g := newRig(t, options, 0), bits(), newGate(t)
		var o order
		p := r.wire(wiring{workers: 8, hooks: hooks{"ntt": func(item stage.Item, run func()) {
			note(&o, item)
			g.before(item, run)
		}}})
		var keys []*gpu.Key
		var jobs []<-chan error
		for i, priority := range []stage.Priority{stage.Normal, stage.Normal, stage.Normal, stage.Urgent} {
			keys = append(keys, r.load(c.key))
			jobs = append(jobs, p.start(c, keys[i], c.values, priority))
			<-g.reached
			await(t, func() bool { return p.waiting("ntt") == i })
		}
		g.open()
		for _, job := range jobs {
			require.NoError(t, <-job)
		}
		assert.True(t, slices.Equal([]*gpu.Key{keys[0], keys[3], keys[1], keys[2]}, o.keys))
	})

	t.Run("serves an urgent job between two batches of an MSM", func(t *testing.T) {
		r, g := newRig(t, anyCard(t), 128*kib), newGate(t)
		var o order
		long, short := r.load(mixed().key), r.load(bits().key)
		p := r.wire(wiring{hooks: hooks{
			"tail-msm": func(item stage.Item, run func()) {
				g.before(item, run)
				if item.Priority() != stage.Urgent {
					note(&o, item)
				}
			},
			"ntt": func(item stage.Item, run func()) {
				if run(); item.Priority() == stage.Urgent {
					note(&o, item)
				}
			},
		}})
		first := p.start(mixed(), long, mixed().values)
		<-g.reached
		urgent := p.start(bits(), short, bits().values, stage.Urgent)
		await(t, func() bool { return p.waiting("split-msm") == 1 })
		g.open()
		require.NoError(t, errors.Join(<-first, <-urgent))
		assert.True(t, slices.Equal([]*gpu.Key{short, long}, o.keys))
	})
}

func TestBudgets(t *testing.T) {
	t.Parallel()
	page := device.VectorBytes(1)
	t.Run("thirty syntheses queue for memory that fits three", func(t *testing.T) {
		options := anyCard(t)
		options.HostMemory = 3 * page
		r, c := newRig(t, options, 0), bits()
		var started, released atomic.Int64
		var buffers sync.Map
		all := make(chan struct{})
		p := r.wire(wiring{workers: 30, hooks: hooks{"synthesize": func(item stage.Item, run func()) {
			assert.LessOrEqual(t, started.Add(1), released.Load()+3, "a start without a release")
			item.Lease(stage.HostMemory).OnRelease(func() { released.Add(1) })
			select {
			case <-all:
			case <-t.Context().Done():
			}
			run()
		}}})
		key := r.load(c.key)
		var jobs []<-chan error
		for range 30 {
			jobs = append(jobs, p.start(c, key, c.pooled(func(dst stages.Values) { buffers.Store(&dst.Witness[0], true) })))
		}
		await(t, func() bool { return p.Stats().Backlog+p.Stats().Stages[0].Waiting == 27 && started.Load() == 3 })
		close(all)
		for _, job := range jobs {
			require.NoError(t, <-job)
		}
		assert.Equal(t, 3*page, r.pool(stage.HostMemory).Peak)
		distinct := 0
		for range buffers.Range {
			distinct++
		}
		assert.LessOrEqual(t, distinct, 3)
	})

	t.Run("a job that can never fit is refused with both sizes", func(t *testing.T) {
		options := anyCard(t)
		options.HostMemory = kib
		r, c := newRig(t, options, 64*kib), bits()
		key := r.load(c.key)
		err := r.wire(wiring{}).try(c, key, c.pooled(func(stages.Values) { t.Error("it was started") }))
		assert.ErrorIs(t, err, graph.ErrNeverFits)
		assert.Regexp(t, `it needs [\d.]+ KiB and the pool has 1.00 KiB`, err)

		in := graph.Input[stages.Partition]()
		greedy := stage.Func(func(context.Context, stage.Item, stages.Partition) (int, error) { return 0, nil }, stage.Fixed(stage.VRAM, mib))
		g := must(must(graph.Wire(in, graph.Then(in, "greedy", greedy))).Start(graph.Options{Pools: r.Pools()}))
		defer g.Close()
		_, err = g.Submit(t.Context(), stages.Partition{Key: key})
		assert.ErrorIs(t, err, graph.ErrNeverFits)
		assert.ErrorContains(t, err, "it needs 1.0 MiB with its points and tables, and the largest card has 64 KiB")
	})

	t.Run("a key that can never fit is refused with both sizes", func(t *testing.T) {
		for text, test := range map[string]struct {
			device     string
			room, host int64
		}{
			`needs [\d.]+ KiB of VRAM .* there is 1.0 KiB`:          {"cuda:0", kib, 0},
			`[\d.]+ KiB of host-memory .* there is 1.0 KiB`:         {"cuda:0", 12 * kib, kib},
			`needs [\d.]+ KiB of host memory, and there is 1.0 KiB`: {"cpu", 0, kib},
		} {
			t.Run(text, func(t *testing.T) {
				options := anyCard(t)
				options.Device, options.HostMemory = test.device, test.host
				r := newRig(t, options, test.room)
				_, err := r.LoadKey(t.Context(), mixed().key, nil)
				assert.ErrorIs(t, err, graph.ErrNeverFits)
				assert.Regexp(t, text, err)
				assert.Zero(t, r.Residents())
			})
		}
	})

	t.Run("pinning waits for the proofs that hold the memory", func(t *testing.T) {
		options := anyCard(t)
		options.HostMemory = 2 * page
		r, c, g := newRig(t, options, 0), bits(), newGate(t)
		p, key := r.wire(wiring{hooks: hooks{"upload": g.after}}), r.load(c.key)
		job := p.start(c, key, c.pooled(nil))
		<-g.reached
		pinning := background(func() error {
			block, err := r.Pin(2 * page)
			if err != nil {
				return err
			}
			assert.Zero(t, r.pool(stage.HostMemory).Used)
			return block.Close()
		})
		await(t, func() bool { return r.pool(stage.HostMemory).Size == 0 })
		g.open()
		require.NoError(t, errors.Join(<-job, <-pinning))
		assert.Equal(t, 2*page, r.pool(stage.PinnedMemory).Size)
	})

	t.Run("memory pinned in place is let go before its tokens are", func(t *testing.T) {
		_, options := standIn(t, small)
		r, c := newRig(t, options, 0), bits()
		values := c.cloned()
		var pinned []bool
		look := func() {
			_, is := r.Devices()[0].Context().Pinned(arith.Bytes(values.Witness))
			pinned = append(pinned, is)
		}
		p := r.wire(wiring{pin: true, hooks: hooks{
			"synthesize": func(item stage.Item, run func()) { item.Lease(stage.PinnedMemory).OnRelease(look); run() },
			"pin":        func(_ stage.Item, run func()) { run(); look() },
		}})
		require.NoError(t, p.try(c, r.load(c.key), values))
		assert.Equal(t, []bool{true, false}, pinned)
	})

	t.Run("pinning leaves the urgent reserve alone", func(t *testing.T) {
		r := newRig(t, device.Options{Device: "cpu", HostMemory: 4 * page, UrgentReserve: page}, 0)
		_, err := r.Pin(4 * page)
		assert.ErrorIs(t, err, graph.ErrNeverFits)
	})

	t.Run("points computed for the CPU count as host memory", func(t *testing.T) {
		r, c := newRig(t, device.Options{Device: "cpu", HostMemory: mib}, 0), bits()
		key := r.load(c.logs)
		assert.EqualValues(t, mib-(4+4+2*4+2+4)*64, r.pool(stage.HostMemory).Size)
		r.wire(wiring{}).prove(c, key)
		require.NoError(t, key.Close())
		assert.EqualValues(t, mib, r.pool(stage.HostMemory).Size)
	})
}
