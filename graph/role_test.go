package graph_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/topology"
	"github.com/provegraph/provegraph/stage"
)

func TestAStageWithoutARoleInheritsThatOfTheStageItReplaces(t *testing.T) {
	define := func(name string) stage.Factory {
		return stage.Define(name, "", stage.NoOptions{}, func(stage.NoOptions) (stage.Stage[int, int], error) {
			return stage.Func(func(_ context.Context, _ stage.Item, n int) (int, error) { return n, nil }), nil
		})
	}
	registry := new(stage.Registry)
	require.NoError(t, registry.Register(define("read").WithRole(stage.Source), define("check").WithRole(stage.Check), define("plain")))
	for node, want := range map[[2]string]string{
		{"read", ""}: "source false", {"read", "plain"}: "source true", {"read", "check"}: "check false", {"new", "plain"}: " false",
	} {
		plan, err := graph.Resolve[int, int](registry, graph.Spec{Nodes: []graph.Node{{Name: node[0], Use: node[1]}}})
		require.NoError(t, err)
		info := topology.Nodes(plan.Topology())[0]
		assert.Equal(t, want, fmt.Sprintf("%s %v", info.Role, info.Inherited), node)
	}
}
