//go:build linux

package plonk

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/consensys/gnark/backend"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/commit"
	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/internal/standin"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	rounds "github.com/provegraph/provegraph/stages/plonk"
)

// valuesOf lists the random values of a blinding, each with the first point of the proof that it must change.
func valuesOf(b *rounds.Blinding) map[*curve.Scalar]func(rounds.Proof) curve.Point {
	all := map[*curve.Scalar]func(rounds.Proof) curve.Point{}
	for j := range 3 {
		all[&b.Z[j]] = func(p rounds.Proof) curve.Point { return p.Z }
		for i := range 2 {
			all[&b.LRO[j][i]] = func(p rounds.Proof) curve.Point { return p.LRO[j] }
		}
	}
	for i := range 2 {
		all[&b.Quotient[i]] = func(p rounds.Proof) curve.Point { return p.H[i] }
		for k := range b.Commitments {
			all[&b.Commitments[k][i]] = func(p rounds.Proof) curve.Point { return p.Commitments[k] }
		}
	}
	return all
}

func TestEveryBlindingValueIsFreshAndReachesTheProof(t *testing.T) {
	var jobs []rounds.Job
	config, spy := onEdge(onCPU, "solve", func(_ context.Context, item stage.Item, a rounds.Assignment) (rounds.Assignment, error) {
		job, err := stage.InputOf[rounds.Job](item)
		jobs = append(jobs, job)
		return a, err
	})
	r, s := newRig(t, config, spy), gnarktest.NewPlonk(t, curve.BN254, new(gnarktest.Committed))
	key, seen := r.load(t, s), map[curve.Scalar]bool{{}: true}
	for i := range 2 {
		r.proveAll(t, s, key, roots(3), backend.WithStatisticalZeroKnowledge())
		for value := range valuesOf(&jobs[i].Blinding) {
			require.False(t, seen[*value] || value[3] == 0)
			seen[*value] = true
		}
	}
	require.Len(t, seen, 1+2*(6+3+2+4))
	r.proveAll(t, s, key, roots(3))
	assert.Zero(t, jobs[2].Blinding.Quotient)

	job := jobs[0]
	prove := func() rounds.Proof { return must(r.Submit(t.Context(), job))(t).Proof }
	whole := prove()
	require.Equal(t, whole, prove())
	for value, pointOf := range valuesOf(&job.Blinding) {
		kept := *value
		*value = curve.Scalar{}
		assert.NotEqual(t, pointOf(whole), pointOf(prove()))
		*value = kept
	}
}

func TestASmallCardComputesWhatItCannotKeep(t *testing.T) {
	defer func(least int) { commit.LeastOnCard = least }(commit.LeastOnCard)
	commit.LeastOnCard = 3
	s := ofRows(t, curve.BN254, 1<<8)
	var kept []int64
	for _, memory := range []pipelines.Size{5<<20 + 380<<10, 5<<20 + 600<<10, 64 << 20} {
		config := pipelines.Config{Device: "cuda", Driver: standin.New(t, standin.Config{Memory: int64(memory)}).Path, Resources: pipelines.Resources{VRAMMargin: 256 << 10}}
		r := newRig(t, config)
		key := r.load(t, s)
		r.proveAll(t, s, key, roots(2, 3))
		kept = append(kept, key.loaded.Resident().Stats().Derived/(32<<8))
	}
	assert.True(t, slices.IsSorted(kept) && kept[0] < 8 && kept[1] > 8 && kept[1] < 29, kept)
	assert.EqualValues(t, 8+7*3, kept[2])

	for name, group := range map[string][]string{"the card": nil, "the host, if the solver holds the card": {"solve", "upload", "gather"}} {
		config, committed := onCard(t), gnarktest.NewPlonk(t, curve.BN254, new(gnarktest.Committed))
		config.Graphs = map[string]pipelines.Graph{"plonk": {HoldGPU: map[string][]string{"early": group}}}
		r := newRig(t, config)
		r.proveAll(t, committed, r.load(t, committed), roots(1, 2, 3))
		assert.Equal(t, group == nil, r.count("commit-tail-msm") > 0, "commitments go to "+name)
	}
}

func TestAJobThatCannotFitIsRefused(t *testing.T) {
	config := onCPU
	config.Resources.HostMemory = pipelines.MiB
	s := ofRows(t, curve.BN254, 1<<12)
	_, err := newRig(t, config).LoadKey(t.Context(), s.System, s.PK)
	assert.ErrorIs(t, err, graph.ErrNeverFits)
}

func TestWhatTheCPUKeepsForOneKeyTakesNoRoomFromAnother(t *testing.T) {
	large, small := ofRows(t, curve.BN254, 1<<12), ofRows(t, curve.BN254, 1<<10)
	for _, order := range [][]gnarktest.Plonk{{large, small, small}, {small, small, large}} {
		config := onCPU
		config.Resources.HostMemory = 4 * pipelines.MiB
		r := newRig(t, config)
		var keys []*Key
		for _, s := range order {
			keys = append(keys, must(r.LoadKey(t.Context(), s.System, s.PK))(t))
			for i, key := range keys {
				w := order[i].Witness(t, gnarktest.Root(5))
				require.NoError(t, order[i].Verify(must(r.Prove(t.Context(), key, w))(t), w))
			}
		}
	}
}

func TestAPlugInMayPassVectorsOnThroughTheHost(t *testing.T) {
	config, plugIn := onEdge(onCard(t), "quotient", func(ctx context.Context, item stage.Item, q rounds.Quotient) (rounds.Quotient, error) {
		w := must(device.WorkspaceOf(item))(t)
		for _, v := range []*device.Vector{&q.H[1], &q.Z, &q.Pi[0]} {
			values := must(w.Read(ctx, *v))(t)
			require.NoError(t, w.Write(ctx, *v, make([]curve.Scalar, v.Len)))
			*v = device.VectorOf(values)
		}
		return q, nil
	})
	r, s := newRig(t, config, plugIn), gnarktest.NewPlonk(t, curve.BLS12381, new(gnarktest.Committed))
	r.proveAll(t, s, r.load(t, s), roots(1, 2))
}

func TestAWrongProofNeverLeaves(t *testing.T) {
	s := gnarktest.NewPlonk(t, curve.BN254, new(gnarktest.Committed))
	w := s.Witness(t, gnarktest.Root(7))
	// spoil changes each proof by the next of some amounts.
	spoil := func(config pipelines.Config, after string, amounts ...uint64) (pipelines.Config, stage.Factory) {
		var calls atomic.Int64
		return onEdge(config, after, func(_ context.Context, _ stage.Item, r rounds.Result) (rounds.Result, error) {
			r.Proof.Shifted[0] ^= amounts[calls.Add(1)-1]
			return r, nil
		})
	}
	failure := func(config pipelines.Config, plugIn stage.Factory) error {
		r := newRig(t, config, plugIn)
		_, err := r.Prove(t.Context(), r.load(t, s), w)
		return err
	}
	assert.ErrorIs(t, failure(spoil(onCPU, "open", 1)), groth16.ErrInvalidProof)
	assert.ErrorIs(t, failure(spoil(onCPU, "verify", 1)), groth16.ErrInvalidProof)
	unchecked, plugIn := spoil(onCPU, "open", 1)
	unchecked.Stages["verify"] = pipelines.Stage{Remove: true}
	assert.ErrorIs(t, failure(unchecked, plugIn), groth16.ErrInvalidProof)

	assert.NoError(t, failure(spoil(onCard(t), "open", 1, 0)))
	assert.ErrorIs(t, failure(spoil(onCard(t), "open", 1, 2)), pipelines.ErrDeviceFault)
	twice := failure(spoil(onCard(t), "open", 1, 1))
	assert.ErrorIs(t, twice, groth16.ErrInvalidProof)
	assert.NotErrorIs(t, twice, pipelines.ErrDeviceFault)
}

func TestABitThatFlipsInAKeptTableIsMended(t *testing.T) {
	card, s := standin.New(t, standin.Config{}), ofRows(t, curve.BN254, 8)
	r := newRig(t, pipelines.Config{Device: "cuda", Driver: card.Path, Resources: pipelines.Resources{VRAMMargin: pipelines.MiB}})
	card.Flip(2, 0) // in the first table, after that of the domain
	key := r.load(t, s)
	require.False(t, card.Disarm())
	r.proveAll(t, s, key, roots(3))
	r.proveAll(t, s, key, roots(4))
	assert.Equal(t, 3, r.count("solve"))
}
