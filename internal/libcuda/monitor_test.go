//go:build linux && (amd64 || arm64)

package libcuda

import (
	"testing"

	"github.com/ebitengine/purego"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSample(t *testing.T) {
	const notSupported = 3
	missing := entry{name: "missing", addr: purego.NewCallback(func() uintptr { return notSupported })}
	reads := func(value uint32) entry {
		return entry{addr: purego.NewCallback(func(_ uintptr, out *uint32) uintptr {
			*out = value
			return 0
		})}
	}
	t.Run("tells a missing sensor from one that reads zero", func(t *testing.T) {
		sample, err := (&Monitor{power: reads(1500), utilisation: reads(0), pcie: missing, memory: missing}).Sample()
		require.NoError(t, err)
		assert.Equal(t, Sample{PowerWatts: 1.5, Utilisation: 0, PCIeRx: -1, PCIeTx: -1, MemoryUsed: -1}, sample)
	})
	t.Run("fails if every sensor is missing", func(t *testing.T) {
		_, err := (&Monitor{power: missing, utilisation: missing, pcie: missing, memory: missing}).Sample()
		assert.ErrorContains(t, err, "missing: error 3")
	})
}
