// Package topology is the inside of graph.Topology, for the packages that reason about a checked graph.
package topology

import (
	"fmt"
	"reflect"

	"github.com/provegraph/provegraph/stage"
)

// A Node describes one stage of a checked graph.
type Node struct {
	Name, Use, Group string
	After            []string // in the order of the stage's inputs
	Inputs           []reflect.Type
	Output           reflect.Type
	Workers, Queue   int
	// Batch is the most items that the node may take together, or zero if it cannot gather any.
	Batch int
	// Needs lists the resources that the stage has declared.
	Needs []stage.Resource
	// Takes lists the resources that are taken just ahead of the node. Those
	// that a fork of the input itself needs are listed at each of its branches.
	Takes []stage.Resource
	// Role is what the stage is for. Inherited says that its factory declares no
	// role, and that this is the role of the stage that it replaces.
	Role         stage.Role
	Inherited    bool
	Capabilities []fmt.Stringer
}

// A Handle has the structure of a graph.Topology.
type Handle struct{ nodes []Node }

// New hides the nodes in a handle.
func New(nodes []Node) Handle { return Handle{nodes} }

// Nodes returns those of a graph.Topology, each after those that feed it. The last is the output.
func Nodes[H ~struct{ nodes []Node }](h H) []Node { return Handle(h).nodes }

// Input stands for the graph's input in [Node.After]. No node may have that name.
const Input = "input"
