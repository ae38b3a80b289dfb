//go:build linux

package device_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/gpu/device/internal/arena"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

func TestProofs(t *testing.T) {
	t.Parallel()
	const vector, witness = 64 * kib, 42 * kib // of the PoRep
	var points int64
	for _, source := range sourcesOf(porep().key) {
		points += int64(len((*source).(curve.Points).Data))
	}
	for _, test := range []struct {
		name   string
		room   int64
		key    *groth16.ProvingKey
		source stages.Source
		check  func(t *testing.T, s device.Stats)
	}{
		{"a resident key", 800 * kib, porep().key, porep().pooled(nil), func(t *testing.T, s device.Stats) { assert.Zero(t, s.Streamed) }},
		{"a partly streamed key of logarithms", 500 * kib, porep().logs, porep().values, func(t *testing.T, s device.Stats) {
			assert.Positive(t, s.Streamed)
			assert.Less(t, s.Streamed, points)
		}},
		{"a wholly streamed key", 224 * kib, porep().key, porep().pooled(nil), func(t *testing.T, s device.Stats) {
			assert.Equal(t, points, s.Streamed)
			assert.Greater(t, s.Workspace, int64(2*vector+witness))
		}},
		{"a witness that stays in host memory", 180 * kib, porep().key, porep().cloned(), func(t *testing.T, s device.Stats) {
			assert.Less(t, s.Workspace, int64(2*vector+witness))
		}},
	} {
		t.Run("are the CPU's with "+test.name, func(t *testing.T) {
			r, c := newRig(t, anyCard(t), test.room), porep()
			host := r.pool(stage.HostMemory).Size
			var done, total int64
			key, err := r.LoadKey(t.Context(), test.key, func(d, of int64) { done, total = d, of })
			require.NoError(t, err)
			assert.Equal(t, [2]int64{points, points}, [2]int64{done, total})
			test.check(t, key.Resident().Stats())
			assert.Equal(t, hostmem.Round(key.Resident().Stats().Streamed), host-r.pool(stage.HostMemory).Size)

			p := r.wire(wiring{})
			assert.NoError(t, p.try(c, key, test.source))
			require.NoError(t, key.Close())
			assert.Equal(t, host, r.pool(stage.HostMemory).Size)
		})
	}

	t.Run("split a witness of bits, and not a dense one", func(t *testing.T) {
		r := newRig(t, anyCard(t), 128*kib)
		p := r.wire(wiring{})
		// Only the sums under the ones are accumulated in the split stage.
		accumulations := func(c *circuit) int {
			r.spans.Reset()
			p.prove(c, r.load(c.key))
			return len(r.attributes("accumulate a", schema.Device))
		}
		assert.Equal(t, 2, accumulations(mixed()))
		assert.Equal(t, 1, accumulations(dense()))
	})

	t.Run("are the CPU's when a zkey's queries are mostly infinity", func(t *testing.T) {
		c := *mixed()
		key := *c.key
		key.VerifyingKey, c.key = nil, &key
		var want int64
		for q, source := range sourcesOf(&key) {
			points := (*source).(curve.Points)
			points.Data = slices.Clone(points.Data)
			for i := range points.Len() {
				if point := points.Slice(i, i+1).Data; q == gpu.B1 || q != gpu.H && i%4 != int(q) {
					clear(point)
				} else if !bytes.Equal(point, make([]byte, len(point))) {
					want += int64(len(point))
				}
			}
			*source = points
		}
		c.proof = c.proveOnCPU()
		r := newRig(t, anyCard(t), 128*kib)
		var loaded int64
		onCard, err := r.LoadKey(t.Context(), &key, func(_, total int64) { loaded = total })
		require.NoError(t, err)
		assert.Equal(t, want, loaded)
		r.wire(wiring{}).prove(&c, onCard)
	})

	t.Run("are the CPU's from a key whose points the card accelerates", func(t *testing.T) {
		r, c := newRig(t, anyCard(t), 0), tiny()
		key := *c.logs
		key.H = r.Accelerate(key.Curve, curve.G1, key.H)
		r.wire(wiring{}).prove(c, r.load(&key))

		got := make([]byte, len(c.key.H.(curve.Points).Data))
		require.NoError(t, key.H.ReadPoints(got, 0))
		assert.Equal(t, c.key.H.(curve.Points).Data, got)
		assert.Error(t, key.H.ReadPoints(got, 1))
		require.NoError(t, r.Close())
		assert.ErrorIs(t, key.H.ReadPoints(got, 0), device.ErrClosed)
	})

	eachDevice(t, "give b and c back right after the NTT", func(t *testing.T, options device.Options) {
		r, c := newRig(t, options, 0), tiny()
		// On a card, so small a c lives in the scratch area.
		resource, want, returned := stage.HostMemory, 2*device.VectorBytes(4), int64(0)
		if r.OnCard() {
			resource, want = stage.VRAM, arena.Alignment
		}
		r.wire(wiring{hooks: hooks{"ntt": func(item stage.Item, run func()) {
			before := r.pool(resource).Used
			run()
			returned = before - r.pool(resource).Used
		}}}).prove(c, r.load(c.key))
		assert.Equal(t, want, returned)
	})
}
