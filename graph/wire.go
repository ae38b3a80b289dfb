package graph

import (
	"time"

	"github.com/provegraph/provegraph/internal/erased"
	"github.com/provegraph/provegraph/internal/topology"
	"github.com/provegraph/provegraph/stage"
)

// A Port is a source of values of type T: the graph's input or a stage's
// output. Using a port twice makes a fork.
type Port[T any] struct {
	_      [0]*T // keeps ports of different types from being converted
	wiring *wiring
	name   string
}

// wiring collects the nodes that descend from one input.
type wiring struct {
	nodes []node
	err   error
}

// Input starts the wiring of a graph in Go. Mistakes that the compiler cannot
// see are reported by [Wire].
func Input[T any]() Port[T] { return Port[T]{wiring: new(wiring), name: topology.Input} }

// A NodeOption sizes a node.
type NodeOption func(*Node)

// Workers sets [Node.Workers].
func Workers(n int) NodeOption { return func(nd *Node) { nd.Workers = n } }

// Batch sets [Node.Batch] and [Node.BatchWait].
func Batch(size int, wait time.Duration) NodeOption {
	return func(nd *Node) { nd.Batch, nd.BatchWait = size, wait }
}

// Then adds a stage that reads from a port, and returns its output.
func Then[In, Out any](from Port[In], name string, s stage.Stage[In, Out], options ...NodeOption) Port[Out] {
	given := func(stage.NoOptions) (stage.Stage[In, Out], error) { return s, nil }
	from.wiring.add(Node{Name: name, After: []string{from.name}}, stage.Define(name, "", stage.NoOptions{}, given), options)
	return Port[Out]{wiring: from.wiring, name: name}
}

// Join adds a stage that reads an item's values from two ports, and returns its
// output.
func Join[A, B, Out any](a Port[A], b Port[B], name string, j stage.Join[A, B, Out], options ...NodeOption) Port[Out] {
	if a.wiring != nil && a.wiring != b.wiring {
		a.wiring.err = nodeError(name, "after[1]", "the port belongs to another graph")
	}
	given := func(stage.NoOptions) (stage.Join[A, B, Out], error) { return j, nil }
	a.wiring.add(Node{Name: name, After: []string{a.name, b.name}}, stage.DefineJoin(name, "", stage.NoOptions{}, given), options)
	return Port[Out]{wiring: a.wiring, name: name}
}

func (w *wiring) add(n Node, f stage.Factory, options []NodeOption) {
	if w == nil {
		return
	}
	for _, set := range options {
		set(&n)
	}
	w.nodes = append(w.nodes, node{Node: n, factory: erased.Of(f)})
}

// Wire checks the stages between in, which came from [Input], and out. Its
// error is a [*ValidationError].
func Wire[In, Out any](in Port[In], out Port[Out], groups ...Group) (*Plan[In, Out], error) {
	switch {
	case in.wiring == nil || in.name != topology.Input:
		return nil, nodeError("", "", "the first port does not come from Input")
	case out.wiring != in.wiring:
		return nil, nodeError("", "", "the output port belongs to another graph")
	case in.wiring.err != nil:
		return nil, in.wiring.err
	}
	nodes := make([]*node, len(in.wiring.nodes))
	for i, n := range in.wiring.nodes {
		nodes[i] = &n
	}
	return newPlan[In, Out](nodes, groups, out.name)
}
