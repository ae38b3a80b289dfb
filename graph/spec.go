package graph

import (
	"cmp"
	"time"

	"github.com/provegraph/provegraph/internal/erased"
	"github.com/provegraph/provegraph/stage"
)

// A Spec is a topology by name, as a configuration file gives it. Its output is
// that of the one node which no other reads.
type Spec struct {
	Nodes  []Node // in any order
	Groups []Group
}

// A Node is one stage of a [Spec].
type Node struct {
	Name string
	// Use names the implementation in the registry. The default is Name.
	Use string
	// After names the node that feeds this one, or both for a join. The default
	// is the graph's input. A join's two are matched to its inputs by type, and
	// in order if they fit either way.
	After []string
	// Workers is how many items the stage works on at once. Zero means 1.
	Workers int
	// Queue is how many items of each priority may wait for the stage, beyond
	// one for each worker that feeds it. Zero is like an unbuffered channel.
	Queue int
	// Options fills in a pointer to the implementation's options struct, which already holds the
	// defaults. It should refuse keys that match no field's `option` tag. Nil keeps the defaults.
	Options func(options any) error

	// Batch limits how many items a [stage.Gatherer] takes together. Zero leaves that to
	// the stage, and 1 turns gathering off.
	Batch int
	// BatchWait is the longest that an item waits for its batch to fill. It waits only
	// while other items are on their way to the stage, and never if it is urgent.
	BatchWait time.Duration
	// SmallWorkers, if it is above Workers, is how many items the stage works on at once
	// as long as no more than Workers are large. An item is small if some stage may gather it,
	// or if it is [stage.Light].
	SmallWorkers int
}

// A Group fuses nodes: one worker runs them one after another, and holds their
// [stage.PerStage] tokens throughout. It has the largest Workers and Queue of
// its nodes. No path may leave a group and come back, and a group with a fork
// must have all of its branches up to their join.
type Group struct {
	Name  string
	Nodes []string
}

// Resolve builds the stages that spec names and checks their wiring. A nil
// registry means [stage.Default]. Its error is a [*ValidationError].
func Resolve[In, Out any](registry *stage.Registry, spec Spec) (*Plan[In, Out], error) {
	factories := (*erased.Registry)(cmp.Or(registry, stage.Default))
	nodes := make([]*node, len(spec.Nodes))
	for i, s := range spec.Nodes {
		s.Use = cmp.Or(s.Use, s.Name)
		factory, err := factories.Lookup(s.Use)
		if err != nil {
			return nil, &ValidationError{Node: s.Name, Field: "use", Err: err}
		}
		nodes[i] = &node{Node: s, factory: factory}
		nodes[i].role, nodes[i].inherited = factories.RoleOf(s.Name, factory)
	}
	return newPlan[In, Out](nodes, spec.Groups, "")
}

// build makes the node's stage.
func (n *node) build() (err error) {
	defer catch(&err)
	built, err := n.factory.New(n.Options)
	n.stage, _ = built.(stage.Stage[any, any])
	n.join, _ = built.(stage.Join[any, any, any])
	n.gatherer, _ = built.(gatherer)
	if needer, ok := built.(stage.Needer); ok {
		n.needs = needer.Needs()
	}
	return err
}
