//go:build linux

package device_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/internal/standin"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// roomFor returns an arena that holds so many keys of the mixed circuit, without
// shifted copies, beside one partition.
func roomFor(t *testing.T, keys int64) int64 {
	r := newRig(t, anyCard(t), 32*kib)
	stats := r.load(mixed().key).Resident().Stats()
	require.NoError(t, r.Close())
	require.Zero(t, stats.Streamed+stats.Precomputed)
	return keys*stats.Resident + stats.Workspace*3/2
}

func TestResidency(t *testing.T) {
	t.Parallel()
	here := []string{"cuda:0"}
	t.Run("evicts the least recently used key, and reloads it right", func(t *testing.T) {
		r, c := newRig(t, anyCard(t), roomFor(t, 2)), mixed()
		p, a, b := r.wire(wiring{}), r.load(c.key), r.load(c.key)
		p.prove(c, a)
		third := r.load(c.key)
		assert.Equal(t, [][]string{here, nil, here}, [][]string{a.Resident().Holders(), b.Resident().Holders(), third.Resident().Holders()})
		p.prove(c, b)
		assert.Equal(t, [][]string{nil, here, here}, [][]string{a.Resident().Holders(), b.Resident().Holders(), third.Resident().Holders()})
	})

	t.Run("evicts no key for the sake of another's shifted copies", func(t *testing.T) {
		r, c := newRig(t, anyCard(t), roomFor(t, 12)), mixed()
		var keys []*gpu.Key
		for range 5 {
			keys = append(keys, r.load(c.key))
		}
		assert.Greater(t, keys[0].Resident().Stats().Precomputed, keys[4].Resident().Stats().Precomputed)
		for _, key := range keys {
			assert.Equal(t, here, key.Resident().Holders())
		}
	})

	t.Run("never evicts a key in use", func(t *testing.T) {
		r, c, g := newRig(t, anyCard(t), roomFor(t, 1)), mixed(), newGate(t)
		p, a := r.wire(wiring{hooks: hooks{"upload": g.after}}), r.load(c.key)
		first := p.start(c, a, c.values)
		<-g.reached
		b := r.load(c.key)
		second := p.start(c, b, c.values)
		r.awaitWaiters(stage.VRAM, 1)
		assert.Equal(t, [][]string{here, nil}, [][]string{a.Resident().Holders(), b.Resident().Holders()})
		g.open()
		require.NoError(t, errors.Join(<-first, <-second))
		assert.Equal(t, [][]string{nil, here}, [][]string{a.Resident().Holders(), b.Resident().Holders()})
	})

	t.Run("unloads a key once its proofs have ended, and later ones wait for that", func(t *testing.T) {
		r, c, g := newRig(t, anyCard(t), 0), mixed(), newGate(t)
		p, key := r.wire(wiring{hooks: hooks{"upload": g.after}}), r.load(c.key)
		first := p.start(c, key, c.values)
		<-g.reached
		key.Resident().Unload()
		second := p.start(c, key, c.values)
		r.awaitWaiters(stage.VRAM, 1)
		g.open()
		require.NoError(t, errors.Join(<-first, <-second))
		assert.Equal(t, 2, key.Resident().Loads())
	})

	t.Run("loads a key again after a reload failed", func(t *testing.T) {
		r, c := newRig(t, anyCard(t), roomFor(t, 1)), mixed()
		var failure error
		p, key := r.wire(wiring{}), r.load(c.withH(func() error { return failure }))
		r.load(c.key)
		failure = assert.AnError
		require.ErrorIs(t, p.try(c, key, c.values), assert.AnError)
		failure = nil
		p.prove(c, key)
	})
}

func TestWhatAPlugInFindsOnTheCard(t *testing.T) {
	t.Parallel()
	r, c := newRig(t, anyCard(t), 0), mixed()
	key := r.load(c.key)
	look := stage.Func(func(ctx context.Context, item stage.Item, _ stages.Uploaded) ([]byte, error) {
		slot := must(gpu.SlotOf(item))
		extra, last := slot.Extra(), make([]byte, 4)
		assert.EqualValues(t, 4*kib, extra.Size)
		return last, slot.Run(ctx, "look", func(s *cuda.Stream) {
			s.Fill(extra.Ptr, 7, extra.Size/4)
			s.CopyOut(last, extra.Ptr.Add(extra.Size-4))
		})
	}, stage.Fixed(stage.GPU, 1), stage.Fixed(stage.VRAM, 4*kib))
	in := graph.Input[stages.Partition]()
	uploaded := graph.Then(graph.Then(in, "synthesize", stages.Synthesize()), "upload", stages.PrestageUpload(false))
	g := must(must(graph.Wire(in, graph.Then(uploaded, "look", look))).Start(graph.Options{Pools: r.Pools()}))
	defer g.Close()

	last, err := g.Submit(t.Context(), stages.Partition{Key: key, Source: c.values})
	require.NoError(t, err)
	assert.Equal(t, []byte{7, 0, 0, 0}, last)
	r.wire(wiring{}).prove(c, key) // the extra buffer lay clear of the key
}

func TestSeveralCards(t *testing.T) {
	t.Parallel()
	two := standin.Config{Cards: 2, Memory: small.Memory}
	t.Run("a partition goes to the card that is free soonest", func(t *testing.T) {
		_, options := standIn(t, two)
		r, c, g := newRig(t, options, 0), bits(), newGate(t)
		p, key := r.wire(wiring{hooks: hooks{"ntt": g.after}}), r.load(c.key)
		assert.Equal(t, []string{"cuda:0", "cuda:1"}, key.Resident().Holders())
		first := p.start(c, key, c.values)
		<-g.reached
		p.prove(c, key) // while the first has its card's mutex
		p.prove(c, key)
		g.open()
		require.NoError(t, <-first)
		assert.Equal(t, []string{"cuda:0", "cuda:1", "cuda:1"}, r.attributes("transforms", schema.Device))
	})

	t.Run("a partition goes to the card that holds its key", func(t *testing.T) {
		_, options := standIn(t, two)
		r, c := newRig(t, options, roomFor(t, 1)), mixed()
		p, a, b := r.wire(wiring{}), r.load(c.key), r.load(c.key)
		assert.Equal(t, [][]string{{"cuda:1"}, {"cuda:0"}}, [][]string{a.Resident().Holders(), b.Resident().Holders()})
		p.prove(c, a)
		p.prove(c, b)
		assert.Equal(t, []string{"cuda:1", "cuda:0"}, r.attributes("transforms", schema.Device))
		assert.Empty(t, r.attributes("upload key", schema.Device))
	})

	t.Run("nothing waits for room that only a lost card has", func(t *testing.T) {
		s := standin.New(t, two)
		b := must(device.Open(device.Options{Device: "cuda", Driver: s.Path, VRAMMargin: mib}))
		defer func() { assert.ErrorIs(t, b.Close(), cuda.ErrLost) }()
		b.Devices()[1].SetRoom(64 * kib)
		partition := stages.Partition{Key: must(gpu.Load(t.Context(), b, mixed().key, gpu.LoadOptions{Off: whole}))}
		in := graph.Input[stages.Partition]()
		large := stage.Func(func(_ context.Context, _ stage.Item, p stages.Partition) (stages.Partition, error) { return p, nil },
			stage.Fixed(stage.VRAM, 128*kib))
		g := must(must(graph.Wire(in, graph.Then(in, "large", large))).Start(graph.Options{Pools: b.Pools()}))
		defer g.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		_, err := g.Submit(ctx, partition)
		require.NoError(t, err)

		s.Lose("cuMemGetInfo_v2", 1, 999)
		_, _, err = b.Devices()[0].Context().Memory()
		require.ErrorIs(t, err, cuda.ErrLost)
		_, err = g.Submit(ctx, partition)
		require.ErrorIs(t, err, graph.ErrNeverFits)
	})

	t.Run("both stream a key from one copy", func(t *testing.T) {
		_, options := standIn(t, two)
		r, c, g := newRig(t, options, 12*kib), mixed(), newGate(t)
		p, key := r.wire(wiring{hooks: hooks{"ntt": g.after}}), r.load(c.key)
		require.Positive(t, key.Resident().Stats().Streamed)
		first := p.start(c, key, c.values)
		<-g.reached
		p.prove(c, key)
		g.open()
		require.NoError(t, <-first)
		assert.Equal(t, []string{"cuda:0", "cuda:1"}, r.attributes("transforms", schema.Device))
	})
}
