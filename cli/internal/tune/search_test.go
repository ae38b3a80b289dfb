package tune

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/pipelines"
)

// model is a machine on which the slowest stage sets the rate, with 2% of noise either way.
type model struct {
	seconds map[string]float64 // of each stage's work
	random  *rand.Rand
	left    int
	fail    error
}

const ceiling = 100 // of the card

func (m *model) slowest(c pipelines.Config) (setting string, rate float64) {
	rate = ceiling
	for name, seconds := range m.seconds {
		if own := float64(max(c.Stages[name].Workers, 1)) / seconds; own < rate {
			setting, rate = "stages."+name+".workers", own
		}
	}
	if c.MaxInFlight == 1 {
		return "pipeline", min(rate, 10)
	}
	return setting, rate
}

func (m *model) Rate(_ context.Context, c pipelines.Config) (float64, error) {
	if m.left--; c.Resources.GPUSlots > 2 {
		return 0, m.fail
	}
	_, rate := m.slowest(c)
	return rate * (0.98 + 0.04*m.random.Float64()), nil
}

func (m *model) Advice(_ context.Context, c pipelines.Config) (string, error) {
	m.left--
	setting, _ := m.slowest(c)
	return setting, nil
}

func (m *model) RunsLeft() int { return m.left }

func run(t *testing.T, m *model, seed uint64, set ...string) (*Report, error) {
	load := func(more ...string) (pipelines.Config, error) {
		return pipelines.Load(pipelines.Sources{Set: append(set[:len(set):len(set)], more...)})
	}
	start, err := load()
	require.NoError(t, err)
	m.random = rand.New(rand.NewPCG(seed, 15))
	space := Space{Cores: 16, Cards: 1, BatchSize: 8, Load: func(name string) (pipelines.Config, error) { return load("pipeline=" + name) }}
	return Search(t.Context(), m, space, start)
}

func TestSearchUndoesBadSettingsAndFollowsTheAdvice(t *testing.T) {
	m := &model{seconds: map[string]float64{"synthesize": 0.3, "verify": 0.03}, left: 200, fail: graph.ErrNeverFits}
	r, err := run(t, m, 1, "pipeline=sequential", "stages.synthesize.workers=1", "stages.verify.workers=1")
	require.NoError(t, err)
	_, rate := m.slowest(r.Config)
	assert.EqualValues(t, ceiling, rate)
	assert.InEpsilon(t, 1/0.3, r.Before, 0.02)
	assert.InEpsilon(t, ceiling, r.After, 0.02)
	assert.True(t, r.Complete)
	assert.Contains(t, r.Trials, Trial{Change: "resources.gpu-slots=4"})
}

func TestSearchProposesNothingWithinTheNoise(t *testing.T) {
	for seed := range uint64(10) {
		r, err := run(t, &model{left: 200, fail: graph.ErrNeverFits}, seed)
		require.NoError(t, err)
		assert.Empty(t, r.Changes)
		assert.Equal(t, r.Before, r.After)
	}
}

func TestSearchKeepsToItsTime(t *testing.T) {
	m := &model{seconds: map[string]float64{"synthesize": 0.3}, left: 16, fail: graph.ErrNeverFits}
	r, err := run(t, m, 1)
	require.NoError(t, err)
	assert.Equal(t, []string{"stages.synthesize.workers=16"}, r.Changes)
	assert.False(t, r.Complete)
	assert.GreaterOrEqual(t, m.left, 0)
}

func TestSearchStopsAtAWrongProof(t *testing.T) {
	wrong := errors.New("a wrong proof")
	_, err := run(t, &model{left: 200, fail: wrong}, 1)
	assert.ErrorIs(t, err, wrong)
}
