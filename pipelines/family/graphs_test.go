package family_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/pipelines/family"
)

type ownGraph struct{ closed bool }

func (*ownGraph) Stats() graph.Stats { return graph.Stats{Stages: []graph.StageStats{{Name: "own"}}} }

func (g *ownGraph) Close() error {
	g.closed = true
	return nil
}

func TestAFamilysGraphStartsOnceAndClosesWithTheRest(t *testing.T) {
	g, err := family.Start(pipelines.Config{Device: "cpu"}, nil)
	require.NoError(t, err)
	refusal := errors.New("it cannot start")
	_, err = family.Own(g, func() (*ownGraph, error) { return nil, refusal })
	require.ErrorIs(t, err, refusal)

	start := func() (*ownGraph, error) { return new(ownGraph), nil }
	first, err := family.Own(g, start)
	require.NoError(t, err)
	second, err := family.Own(g, start)
	require.NoError(t, err)
	assert.Same(t, first, second)
	assert.Equal(t, append(g.Standard.Stats().Stages, graph.StageStats{Name: "own"}), g.Stages())

	require.NoError(t, g.Close())
	assert.True(t, first.closed)
}
