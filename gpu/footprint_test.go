//go:build linux

package gpu_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/internal/standin"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

func TestFootprint(t *testing.T) {
	key, err := circom.OpenKey(fixture.Chain.Key())
	require.NoError(t, err)
	defer func() { require.NoError(t, key.Close()) }()
	needs, err := layout.FootprintOf(key)
	require.NoError(t, err)

	prove := func(t *testing.T, options device.Options) (device.Stats, error) {
		backend, err := device.Open(options)
		require.NoError(t, err)
		defer func() { require.NoError(t, backend.Close()) }()
		prover, err := pipelines.Open(pipelines.Config{}, pipelines.WithBackend(backend))
		require.NoError(t, err)
		defer func() { require.NoError(t, prover.Close()) }()
		loaded, err := prover.Load(t.Context(), key, gpu.LoadOptions{})
		if err != nil {
			return device.Stats{}, err
		}
		_, err = prover.Prove(t.Context(), loaded, stages.WitnessFile(fixture.Chain.Witness()))
		return loaded.Resident().Stats(), err
	}
	t.Run("is exactly what the CPU needs", func(t *testing.T) {
		_, err := prove(t, device.Options{Device: "cpu", HostMemory: needs.HostOnCPU})
		require.NoError(t, err)
		_, err = prove(t, device.Options{Device: "cpu", HostMemory: needs.HostOnCPU - 1})
		assert.ErrorIs(t, err, graph.ErrNeverFits)
	})
	// A stand-in's context takes nothing, so its whole card is what remains beside one.
	const context = 640 << 20
	onCard := func(t *testing.T, vram, host int64) device.Stats {
		stats, err := prove(t, device.Options{Device: "cuda", Driver: standin.New(t, standin.Config{Memory: vram - context}).Path, HostMemory: host})
		require.NoError(t, err)
		return stats
	}
	t.Run("keeps the key resident on a card", func(t *testing.T) {
		assert.Zero(t, onCard(t, needs.VRAM, needs.HostOnCard).Streamed)
	})
	t.Run("proves on the least card", func(t *testing.T) {
		assert.LessOrEqual(t, onCard(t, needs.LeastVRAM, needs.HostStreamed).Streamed, needs.HostStreamed-needs.HostOnCard)
	})
}
