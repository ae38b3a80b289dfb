//go:build linux

package device_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/internal/standin"
	"github.com/provegraph/provegraph/stage"
)

func TestEachCardHasItsOwnLayout(t *testing.T) {
	t.Parallel()
	open := func(t *testing.T, host int64, rooms ...int64) *rig {
		_, options := standIn(t, standin.Config{Cards: len(rooms), Memory: small.Memory})
		options.HostMemory = host
		r := newRig(t, options, 0)
		for i, d := range r.Devices() {
			d.SetRoom(rooms[i])
		}
		return r
	}
	// proveOnAll keeps each card busy in turn, so that the next proof goes to another.
	proveOnAll := func(r *rig, c *circuit, key *gpu.Key, cards int) []string {
		var gates []*gate
		var jobs []<-chan error
		for range cards {
			g := newGate(r.t)
			gates, jobs = append(gates, g), append(jobs, r.wire(wiring{hooks: hooks{"ntt": g.after}}).start(c, key, c.values))
			<-g.reached
		}
		for i, g := range gates {
			g.open()
			require.NoError(r.t, <-jobs[i])
		}
		return r.attributes("transforms", schema.Device)
	}

	t.Run("small cards stream different amounts from one copy, and a large one nothing", func(t *testing.T) {
		r, c := open(t, 0, 800*kib, 500*kib, 224*kib), porep()
		host := r.pool(stage.HostMemory).Size
		key := r.load(c.key)
		var streamed []int64
		for _, d := range r.Devices() {
			stats, usable := key.Resident().StatsOn(d)
			require.True(t, usable)
			streamed = append(streamed, stats.Streamed)
		}
		assert.Zero(t, streamed[0])
		assert.Positive(t, streamed[1])
		assert.Less(t, streamed[1], streamed[2])
		assert.Equal(t, hostmem.Round(streamed[2]), host-r.pool(stage.HostMemory).Size)
		assert.Equal(t, []string{"cuda:0", "cuda:1", "cuda:2"}, proveOnAll(r, c, key, 3))
	})

	t.Run("an idle card that holds the points is preferred to one that streams them", func(t *testing.T) {
		r := open(t, 0, 12*kib, 128*kib)
		assert.Equal(t, []string{"cuda:1", "cuda:0"}, proveOnAll(r, mixed(), r.load(mixed().key), 2))
	})

	t.Run("a card without room for the witness is left out if another has it", func(t *testing.T) {
		key := open(t, 0, 180*kib, 224*kib).load(porep().key)
		assert.False(t, key.Resident().Stats().PinnedVectors > 0)
	})

	t.Run("losing the only card with room is not mistaken for a job that is too large", func(t *testing.T) {
		s := standin.New(t, standin.Config{Cards: 2, Memory: small.Memory})
		b := must(device.Open(device.Options{Device: "cuda", Driver: s.Path, VRAMMargin: mib}))
		defer func() { assert.ErrorIs(t, b.Close(), cuda.ErrLost) }()
		b.Devices()[0].SetRoom(kib)
		key := must(gpu.Load(t.Context(), b, mixed().key, gpu.LoadOptions{Off: whole}))
		s.Lose("cuMemGetInfo_v2", 1, 999)
		_, _, err := b.Devices()[1].Context().Memory()
		require.ErrorIs(t, err, cuda.ErrLost)

		_, errLoad := gpu.Load(t.Context(), b, mixed().key, gpu.LoadOptions{Off: whole})
		for _, err := range []error{errLoad, key.Resident().Do(t.Context(), "job", nil)} {
			assert.ErrorIs(t, err, device.ErrNoWorkingCard)
			assert.ErrorIs(t, err, cuda.ErrLost)
			assert.NotErrorIs(t, err, graph.ErrNeverFits)
		}
	})

	for name, test := range map[string]struct{ host, room int64 }{
		"is too small": {0, kib}, "would stream more than the host has": {kib, 12 * kib},
	} {
		t.Run("a card that "+name+" is left out for that key", func(t *testing.T) {
			r, c := open(t, test.host, test.room, 128*kib), mixed()
			key := r.load(c.key)
			_, usable := key.Resident().StatsOn(r.Devices()[0])
			assert.False(t, usable)
			assert.Zero(t, key.Resident().Stats().Streamed)
			assert.Equal(t, []string{"cuda:1"}, proveOnAll(r, c, key, 1))
		})
	}
}
