//go:build linux

package device_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/gpu/device/internal/arena"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/internal/standin"
	"github.com/provegraph/provegraph/stage"
)

func TestOpen(t *testing.T) {
	t.Parallel()
	two := standin.Config{Cards: 2, Memory: small.Memory}
	// occupy is another program, which takes memory on a card.
	occupy := func(t *testing.T, s *standin.StandIn, card int, size int64) {
		other := must(must(libcuda.Load(s.Path)).Open(card))
		memory := must(other.Alloc(size))
		t.Cleanup(func() { assert.NoError(t, errors.Join(other.Free(memory), other.Close())) })
	}

	t.Run("cuda:N takes that card alone", func(t *testing.T) {
		_, options := standIn(t, two)
		options.Device = "cuda:1"
		r := newRig(t, options, 0)
		assert.Equal(t, "cuda:1 (host stand-in)", r.String())
		r.wire(wiring{}).prove(bits(), r.load(bits().key))
		options.Device = "cuda:2"
		_, err := device.Open(options)
		assert.ErrorContains(t, err, "there is no card 2: the driver finds 2")
	})

	t.Run("a list takes those cards", func(t *testing.T) {
		_, options := standIn(t, standin.Config{Cards: 3, Memory: small.Memory})
		options.Device = "cuda:0, 2,0"
		assert.Equal(t, "cuda:0 (host stand-in), cuda:2 (host stand-in)", newRig(t, options, 0).String())
		options.Device = "cuda:1,5"
		assert.Regexp(t, `^cuda:1 \(host stand-in\): card 5 is unusable`, newRig(t, options, 0).String())
	})

	t.Run("takes a Turing card under a CUDA 12 driver", func(t *testing.T) {
		_, options := standIn(t, standin.Config{Memory: small.Memory, Version: 12000, Capability: 75})
		r := newRig(t, options, 0)
		r.wire(wiring{}).prove(bits(), r.load(bits().key))
	})

	t.Run("leaves an unusable card out and says why", func(t *testing.T) {
		s, options := standIn(t, two)
		occupy(t, s, 0, 7*mib)
		r := newRig(t, options, 0)
		assert.Regexp(t, `^cuda:1 \(host stand-in\): card 0 is unusable: .*1.0 MiB is free`, r.String())
		r.wire(wiring{}).prove(bits(), r.load(bits().key))
	})

	for name, test := range map[string]struct {
		config standin.Config
		why    string
	}{
		"there is no card":   {standin.Config{Cards: -1}, "CUDA_ERROR_NO_DEVICE"},
		"the card is full":   {standin.Config{Memory: 2 * mib}, "card 0 is unusable"},
		"the driver is old":  {standin.Config{Version: 11080}, "supports CUDA 11.8, and the kernels need 12.0; install version 525"},
		"the card is old":    {standin.Config{Capability: 70}, "compute capability 7.0, and the kernels need 7.5"},
		"there is no driver": {why: libcuda.ErrNoDriver.Error()},
	} {
		t.Run("auto explains itself and cuda fails if "+name, func(t *testing.T) {
			_, options := standIn(t, test.config)
			if test.why == libcuda.ErrNoDriver.Error() {
				options.Driver += ".missing"
			}
			_, err := device.Open(options)
			assert.ErrorContains(t, err, test.why)
			options.Device = "auto"
			r := newRig(t, options, 0)
			assert.False(t, r.OnCard())
			assert.Contains(t, r.Why(), test.why)
		})
	}

	t.Run("auto keeps one small proof on the CPU, and cuda sizes a card for it", func(t *testing.T) {
		s, options := standIn(t, standin.Config{Cards: 2})
		options = layout.ForOneProof(bits().key, options)
		options.Device = "auto"
		assert.Contains(t, newRig(t, options, 0).Why(), "one small proof")
		assert.Zero(t, s.Calls("cuInit"))
		options.Device = "cuda"
		r := newRig(t, options, 0)
		assert.Len(t, r.Devices(), 1)
		assert.Less(t, r.pool(stage.VRAM).Size, int64(17*mib))
		r.wire(wiring{}).prove(bits(), r.load(bits().key))
	})

	t.Run("auto does not speak of a card's start where there is no driver", func(t *testing.T) {
		if _, err := libcuda.Load(""); !errors.Is(err, libcuda.ErrNoDriver) {
			t.Skip("this machine has a driver")
		}
		assert.Equal(t, "no NVIDIA driver found", newRig(t, device.Options{Brief: true}, 0).Why())
	})

	t.Run("makes a smaller arena beside another program", func(t *testing.T) {
		s, options := standIn(t, standin.Config{Memory: 64 * mib})
		occupy(t, s, 0, 57*mib)
		s.Fail("cuMemAlloc_v2", 1, outOfMemory) // it takes more between the question and the allocation
		r := newRig(t, options, 0)
		assert.EqualValues(t, mib, r.pool(stage.VRAM).Size)
		r.wire(wiring{}).prove(bits(), r.load(bits().key))
	})

	t.Run("keeps to the VRAM that it is given", func(t *testing.T) {
		_, options := standIn(t, standin.Config{Memory: 64 * mib})
		options.VRAM = 10 * mib
		free, total, err := newRig(t, options, 0).Devices()[0].Context().Memory()
		require.NoError(t, err)
		const notes = 32 << 10 // The lane's notes come out of the margin of 1 MiB.
		assert.InDelta(t, 9*mib+notes, total-free, arena.Alignment)
	})

	t.Run("budgets memory that a card shares with the host once", func(t *testing.T) {
		usable := hostmem.Limit() / 10 * 9
		_, options := standIn(t, standin.Config{Memory: 64 * mib, Capability: 121})
		options.HostMemory = 0
		assert.Equal(t, usable-64*mib, newRig(t, options, 0).pool(stage.HostMemory).Size)

		_, options = standIn(t, standin.Config{Memory: 64 * mib, Capability: 121})
		options.HostMemory = usable - 10*mib
		assert.Less(t, newRig(t, options, 0).pool(stage.VRAM).Size, int64(10*mib))
	})

	t.Run("refuses settings that make no sense", func(t *testing.T) {
		for _, options := range []device.Options{
			{Device: "gpu"}, {Device: "cuda:-1"}, {Device: "cuda:0,"}, {Device: "cuda:0,cuda:1"}, {Slots: -1}, {Device: "cpu", HostMemory: mib, UrgentReserve: 2 * mib},
		} {
			_, err := device.Open(options)
			assert.ErrorIs(t, err, device.ErrBadOptions, "%+v", options)
		}
	})
}
