//go:build linux

package device_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/stage"
)

func TestClose(t *testing.T) {
	t.Parallel()
	t.Run("of a key fails its waiters at once, and waits for its users", func(t *testing.T) {
		r, c, g := newRig(t, anyCard(t), roomFor(t, 1)), mixed(), newGate(t)
		p, key := r.wire(wiring{hooks: hooks{"upload": g.after}}), r.load(c.key)
		user := p.start(c, key, c.values)
		<-g.reached
		waiter := p.start(c, key, c.values)
		r.awaitWaiters(stage.VRAM, 1)
		first, second := background(key.Close), background(key.Close)
		assert.ErrorIs(t, <-waiter, device.ErrClosed)
		assert.Zero(t, len(first)+len(second))
		g.open()
		assert.NoError(t, errors.Join(<-user, <-first, <-second))
		assert.Empty(t, key.Resident().Holders())
		assert.ErrorIs(t, p.try(c, key, c.values), device.ErrClosed)
	})

	t.Run("of the backend waits for a proof on the card and for a synthesis", func(t *testing.T) {
		_, options := standIn(t, small)
		r, c, onCard, synthesis := newRig(t, options, 0), bits(), newGate(t), newGate(t)
		p, key := r.wire(wiring{hooks: hooks{"ntt": onCard.before}}), r.load(c.key)
		proving := p.start(c, key, c.pooled(nil))
		<-onCard.reached
		late := p.start(c, key, c.pooled(synthesis.during))
		<-synthesis.reached
		closed := background(r.Close)
		await(t, key.Resident().Closing)
		onCard.open()
		require.NoError(t, <-proving)
		await(t, func() bool { return r.Residents() == 0 })
		assert.Empty(t, closed)
		synthesis.open()
		assert.ErrorIs(t, <-late, device.ErrClosed)
		assert.NoError(t, <-closed)
	})

	t.Run("of the backend stops a key that is loading", func(t *testing.T) {
		_, options := standIn(t, small)
		r, g := newRig(t, options, 12*kib), newGate(t)
		other := r.load(bits().key)
		loading := background(func() error {
			_, err := r.LoadKey(t.Context(), mixed().withH(func() error { g.pass(); return nil }), nil)
			return err
		})
		<-g.reached
		closed := background(r.Close)
		await(t, other.Resident().Closing)
		assert.Empty(t, closed)
		g.open()
		assert.ErrorIs(t, <-loading, device.ErrClosed)
		assert.NoError(t, <-closed)
	})

	t.Run("of the backend refuses later use, and leaves pinned memory readable", func(t *testing.T) {
		s, options := standIn(t, small)
		r := newRig(t, options, 0)
		block := must(r.Pin(kib))
		require.NoError(t, r.Close())
		assert.Zero(t, s.Live())
		clear(arith.Bytes(block.Scalars()))
		assert.NoError(t, block.Close())

		_, err := r.LoadKey(t.Context(), bits().key, nil)
		assert.ErrorIs(t, err, device.ErrClosed)
		_, err = r.Pin(kib)
		assert.ErrorIs(t, err, device.ErrClosed)
		_, err = r.Devices()[0].Kernel(&device.Program{Kernel: "index_list"})
		assert.ErrorIs(t, err, device.ErrClosed)
	})
}

func TestLoadKey(t *testing.T) {
	t.Parallel()
	eachDevice(t, "leaves nothing after an error, a cancellation or a panic", func(t *testing.T, options device.Options) {
		r, c := newRig(t, options, 12*kib), mixed()
		host := r.pool(stage.HostMemory).Size
		_, err := r.LoadKey(t.Context(), c.withH(func() error { return assert.AnError }), nil)
		assert.ErrorIs(t, err, assert.AnError)
		ctx, cancel := context.WithCancel(t.Context())
		_, err = r.LoadKey(ctx, c.withH(func() error { cancel(); return nil }), nil)
		assert.ErrorIs(t, err, context.Canceled)
		assert.Panics(t, func() { _, _ = r.LoadKey(t.Context(), c.withH(func() error { panic("source") }), nil) })
		assert.Zero(t, r.Residents())
		assert.Equal(t, host, r.pool(stage.HostMemory).Size)
		r.wire(wiring{}).prove(c, r.load(c.key))
	})

	t.Run("does not remember a failure to compute points", func(t *testing.T) {
		s, options := standIn(t, small)
		key := newRig(t, options, 0).load(bits().logs)
		s.Fail("cuLaunchKernel", 1, outOfMemory)
		_, err := key.Points(gpu.H)
		require.ErrorIs(t, err, libcuda.ErrOutOfMemory)
		assert.Equal(t, bits().key.H, must(key.Points(gpu.H)))
	})
}
