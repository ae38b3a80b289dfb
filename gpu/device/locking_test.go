//go:build linux

package device_test

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/internal/standin"
	"github.com/provegraph/provegraph/stages"
)

func TestWhenMemoryCannotBeLocked(t *testing.T) {
	t.Parallel()
	// open returns a backend whose driver locks nothing beyond the rings.
	open := func(t *testing.T, room int64) (*standin.StandIn, *rig, *bytes.Buffer) {
		s, options := standIn(t, small)
		log := new(bytes.Buffer)
		options.Logger = slog.New(slog.NewTextHandler(log, nil))
		r := newRig(t, options, room)
		s.LimitLocking(1)
		return s, r, log
	}

	t.Run("witnesses go through the ring, with one warning", func(t *testing.T) {
		s, r, log := open(t, 0)
		c, before := bits(), s.Calls("cuMemHostRegister_v2")
		p, key := r.wire(wiring{pin: true}), r.load(c.key)
		block := must(r.Pin(kib))
		defer func() { assert.NoError(t, block.Close()) }()
		values := stages.Values{Witness: block.Scalars()[:copy(block.Scalars(), c.values.Witness)]}
		for _, source := range []stages.Source{c.pooled(nil), c.cloned(), values, c.pooled(nil)} {
			require.NoError(t, p.try(c, key, source))
		}
		assert.Equal(t, []string{"false", "false", "false", "false"}, r.attributes("upload witness", schema.Pinned))
		assert.Equal(t, 1, strings.Count(log.String(), "\n"))
		assert.Regexp(t, "WARN.*could not be page-locked.*WSL2", log)
		assert.Equal(t, 1, s.Calls("cuMemHostRegister_v2")-before, "a refusal is not tried again at once")
	})

	t.Run("streamed points go through the ring", func(t *testing.T) {
		_, r, log := open(t, 500*kib)
		key := r.load(porep().key)
		require.Positive(t, key.Resident().Stats().Streamed)
		r.wire(wiring{}).prove(porep(), key)
		assert.NotContains(t, r.attributes("upload key", schema.Pinned), "true")
		assert.Contains(t, r.attributes("upload key", schema.MutexHeld), "true")
		assert.Equal(t, 1, strings.Count(log.String(), "\n"))
	})

	t.Run("idle buffers give way to a vector that must be locked", func(t *testing.T) {
		s, options := standIn(t, small)
		r := newRig(t, options, 4*kib)
		s.LimitLocking(12 * mib) // of which the rings take a little over 4
		for _, size := range []int{6 * mib, 4 * mib} {
			spec := device.Spec{Curve: curve.BN254, Vectors: []device.VectorSpec{{Name: "x", Len: size / 32, Use: device.ReadOnly}}}
			assert.NoError(t, must(r.Load(t.Context(), spec, nil)).Do(t.Context(), "job", func(_ context.Context, slot *device.Slot) error {
				_, err := slot.Vector("x")
				return err
			}))
		}
	})

	t.Run("a witness that must stay on the host fails with the cause", func(t *testing.T) {
		s, r, _ := open(t, 180*kib)
		p, key := r.wire(wiring{}), r.load(porep().key)
		assert.Regexp(t, "does not fit on the card, and cannot be page-locked .*WSL2", p.try(porep(), key, porep().cloned()))
		s.LimitLocking(0)
		assert.NoError(t, p.try(porep(), key, porep().cloned()))
	})
}
