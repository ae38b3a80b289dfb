//go:build linux

package device_test

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/standin"
	"github.com/provegraph/provegraph/stage"
)

func TestSlotsFollowTheKeys(t *testing.T) {
	t.Parallel()
	// start returns a prover whose stages report their scratch area, and hold their slot until they are let go.
	start := func(t *testing.T, slots int) (_ *rig, _ prover, areas <-chan device.Buffer, letGo chan struct{}) {
		_, options := standIn(t, standin.Config{Memory: 512 * mib})
		options.Slots = slots
		r, reports, letGo := newRig(t, options, 0), make(chan device.Buffer, 100), make(chan struct{})
		hold := func(item stage.Item, run func()) {
			reports <- must(device.SlotOf(item)).Scratch()
			select {
			case <-letGo:
			case <-t.Context().Done():
			}
			run()
		}
		return r, r.wire(wiring{hooks: hooks{"ntt": hold, "split-msm": hold}}), reports, letGo
	}
	c := bits()
	fixed, p, areas, letGo := start(t, 1)
	job := p.start(c, fixed.load(c.key), c.values)
	all := <-areas
	fixed.awaitWaiters(stage.GPU, 1) // one slot that the user has asked for is not divided
	close(letGo)
	require.NoError(t, <-job)

	r, p, areas, letGo := start(t, 0)
	assert.Equal(t, fixed.Devices()[0].Room(), r.Devices()[0].Room(), "the parts take no room from keys")
	alone := gpu.Reasons{gpu.SkippedB1: "no", gpu.Batches: "no"}
	little, large := r.load(c.key), must(gpu.Load(t.Context(), r.Backend, c.key, gpu.LoadOptions{Off: alone}))
	urgent := must(gpu.Load(t.Context(), r.Backend, c.key, gpu.LoadOptions{Off: alone, Keep: true}))
	jobs := []<-chan error{p.start(c, little, c.values), p.start(c, little, c.values)}
	parts := []device.Buffer{<-areas, <-areas, <-areas, <-areas}
	slices.SortFunc(parts, func(a, b device.Buffer) int { return cmp.Compare(a.Ptr, b.Ptr) })
	for i := range parts[1:] {
		assert.LessOrEqual(t, parts[i].Ptr.Add(parts[i].Size), parts[i+1].Ptr)
	}
	assert.EqualValues(t, 4, r.pool(stage.GPU).Size)

	// Each size of slot waits until the last is idle, and later items wait for it.
	for i, key := range []*gpu.Key{large, urgent, little} {
		jobs = append(jobs, p.start(c, key, c.values))
		r.awaitWaiters(stage.GPU, 2*(i+1))
	}
	endAll := func(running int) {
		for range running - 1 {
			letGo <- struct{}{}
		}
		await(t, func() bool { return r.pool(stage.GPU).Used == 1 })
		assert.Empty(t, areas)
		letGo <- struct{}{}
	}
	endAll(4)
	half := device.Buffer{Ptr: parts[0].Ptr, Size: all.Size / 2 &^ 255}
	assert.ElementsMatch(t, []device.Buffer{half, {Ptr: half.Ptr.Add(half.Size), Size: half.Size}}, []device.Buffer{<-areas, <-areas})
	assert.EqualValues(t, 2, r.pool(stage.GPU).Size)
	endAll(2)
	assert.Equal(t, device.Buffer{Ptr: parts[0].Ptr, Size: all.Size}, <-areas)
	assert.LessOrEqual(t, parts[3].Ptr.Add(parts[3].Size), parts[0].Ptr.Add(all.Size))
	assert.EqualValues(t, 1, r.pool(stage.GPU).Size)
	close(letGo)
	for _, job := range jobs {
		require.NoError(t, <-job)
	}
}

func TestASlotIsHalvedOnlyForDataThatRunsAsFastInHalf(t *testing.T) {
	t.Parallel()
	_, options := standIn(t, standin.Config{Memory: 512 * mib})
	r := newRig(t, options, 0)
	scratchOf := func(overlap bool, length, stack int) (size int64) {
		spec := device.Spec{Curve: curve.BN254, Overlap: overlap, Stack: stack, Vectors: []device.VectorSpec{{Name: "v", Len: length}}}
		data := must(r.Load(t.Context(), spec, nil))
		require.NoError(t, data.Do(t.Context(), "measure", func(_ context.Context, s *device.Slot) error {
			size = s.Scratch().Size
			return nil
		}))
		return size
	}
	all := scratchOf(false, 1<<10, 1)
	assert.InDelta(t, all/2, scratchOf(true, 1<<10, 1), 256)
	assert.Equal(t, all, scratchOf(true, 1<<20, 1), "its MSM would need smaller batches")
	assert.Equal(t, all, scratchOf(true, 1<<10, 1000), "its stacks would be smaller")
}

func TestTheCPURunsSmallItemsOnEveryCoreAndBesideLargeOnes(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	for slots, want := range map[int]int{0: 2 + 5, 3: 3} {
		r, letGo := newRig(t, device.Options{Device: "cpu", Slots: slots}, 0), make(chan struct{})
		var jobs []<-chan error
		for _, length := range []int{1<<16 + 1, 1<<16 + 1, 8, 8, 8, 8, 8, 1 << 16} {
			data := must(r.Load(t.Context(), device.Spec{Curve: curve.BN254, Vectors: []device.VectorSpec{{Name: "v", Len: length}}}, nil))
			jobs = append(jobs, background(func() error {
				return data.Do(t.Context(), "hold", func(context.Context, *device.Slot) error {
					<-letGo
					return nil
				})
			}))
			await(t, func() bool { return int(r.pool(stage.GPU).Used)+r.pool(stage.GPU).Waiters == len(jobs) })
		}
		assert.EqualValues(t, want, r.pool(stage.GPU).Used)
		close(letGo)
		for _, job := range jobs {
			require.NoError(t, <-job)
		}
	}
}
