//go:build linux

package device_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/internal/standin"
	"github.com/provegraph/provegraph/stage"
)

const outOfMemory, launchRefused = 2, 701 // CUresults

// failEach runs try with its first driver call failing, then its second, and so
// on until it makes no more. After each run it calls check.
func failEach(t *testing.T, s *standin.StandIn, try func() error, check func()) {
	failures := 0
	for nth, fired := 1, true; fired && !t.Failed(); nth++ {
		code := []int{outOfMemory, launchRefused}[nth%2]
		s.Fail("", nth, code)
		err := try()
		if fired = !s.Disarm(); err != nil {
			var cause *libcuda.Error
			require.ErrorAs(t, err, &cause, "call %d", nth)
			require.Equal(t, code, cause.Code)
			failures++
		}
		check()
	}
	assert.Greater(t, failures, 10)
}

func TestDriverFailures(t *testing.T) {
	t.Parallel()
	t.Run("leave nothing behind when opening", func(t *testing.T) {
		t.Parallel()
		s, options := standIn(t, small)
		var backend *device.Backend
		failEach(t, s, func() (err error) {
			backend, err = device.Open(options)
			return err
		}, func() {
			if backend != nil {
				require.NoError(t, backend.Close())
			}
			require.Zero(t, s.Live())
		})
	})

	t.Run("leave nothing behind when loading a key", func(t *testing.T) {
		t.Parallel()
		s, options := standIn(t, small)
		c := bits()
		var r *rig
		reopen := func() {
			if r != nil {
				require.NoError(t, r.Close())
				require.Zero(t, s.Live())
			}
			r = newRig(t, options, 5*kib) // with no kernels loaded yet
		}
		reopen()
		host := r.pool(stage.HostMemory).Size
		var key *gpu.Key
		failEach(t, s, func() (err error) {
			key, err = r.LoadKey(t.Context(), c.key, nil)
			return err
		}, func() {
			if key == nil {
				require.Zero(t, r.Residents())
				require.Equal(t, host, r.pool(stage.HostMemory).Size)
				key = r.load(c.key)
			}
			require.Positive(t, key.Resident().Stats().Streamed)
			r.wire(wiring{}).prove(c, key)
			r.checkIdle()
			reopen()
		})
	})

	t.Run("cost one job when proving", func(t *testing.T) {
		t.Parallel()
		s, options := standIn(t, small)
		r, c := newRig(t, options, 0), bits()
		p, key := r.wire(wiring{}), r.load(c.key)
		failEach(t, s, func() error { return p.try(c, key, c.pooled(nil)) }, func() {
			r.checkIdle()
			p.prove(c, key)
			r.spans.Reset()
		})
	})
}
