//go:build linux

package gnark

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/commit"
	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
)

// tighten leaves host memory for exactly one proof, all of which its solver holds.
func (r rig) tighten(t *testing.T) {
	r.proveAll(t, gnarktest.Root(9))
	host := r.prover.Backend().Pools()[0]
	require.NoError(t, host.Grow(host.Stats().Peak-1-host.Stats().Size))
	_, err := r.prover.Prove(t.Context(), r.key, r.Witness(t, gnarktest.Root(9)), WithVerifyingKey(r.VK))
	require.ErrorIs(t, err, graph.ErrNeverFits)
	require.NoError(t, host.Grow(1))
}

func TestCommitmentsOnATightBudget(t *testing.T) {
	defer func(least int) { commit.LeastOnCard = least }(commit.LeastOnCard)
	commit.LeastOnCard = 3 // the first commitment, and not the second
	onCard := func(t *testing.T) pipelines.Config {
		return pipelines.Config{
			Device: "cuda:0", Driver: cudatest.Driver(t, cudatest.Config{}),
			Resources: pipelines.Resources{VRAM: 2 * pipelines.GiB, VRAMMargin: pipelines.MiB},
		}
	}
	setup := gnarktest.New(t, curve.BN254, new(gnarktest.Committed))

	t.Run("finish on the CPU", func(t *testing.T) {
		r := newRig(t, onCPU, setup)
		r.tighten(t)
		r.proveAll(t, roots(6)...)
	})
	for _, c := range curves {
		t.Run("go to the card as items of their own, if large, on "+c.String(), func(t *testing.T) {
			r := newRig(t, onCard(t), gnarktest.New(t, c, new(gnarktest.Committed)))
			r.tighten(t)
			r.proveAll(t, roots(2)...)
			require.Len(t, r.named("commit-tail-msm"), 3)
		})
	}
	t.Run("have their proof's priority", func(t *testing.T) {
		r := newRig(t, onCard(t), setup)
		_, err := r.prover.ProveAt(t.Context(), stage.Urgent, r.key, r.Witness(t, gnarktest.Root(9)), WithVerifyingKey(r.VK))
		require.NoError(t, err)
		jobs := r.named("job")
		require.Len(t, jobs, 2)
		for _, job := range jobs {
			require.Contains(t, job.Attributes(), schema.Priority.String("urgent"))
		}
	})
	t.Run("stay on the CPU if the solver holds the mutex", func(t *testing.T) {
		config := onCard(t)
		config.HoldGPU = map[string][]string{"all": {"synthesize", "pin", "prestage-upload", "ntt", "h-msm", "split-msm", "tail-msm"}}
		r := newRig(t, config, setup)
		r.proveAll(t, roots(2)...)
		require.Empty(t, r.named("commit-tail-msm"))
	})
}
