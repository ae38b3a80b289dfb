package graph

import (
	"reflect"
	"slices"
	"time"

	"github.com/provegraph/provegraph/stage"
)

// InputName stands for the graph's input in [Node.After]. No node may have it.
const InputName = "input"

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
	// Options decodes the implementation's options. Nil keeps the defaults.
	Options stage.Decoder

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
	if registry == nil {
		registry = stage.Default
	}
	nodes := make([]*node, len(spec.Nodes))
	for i, s := range spec.Nodes {
		n := &node{
			name: s.Name, use: s.Use, after: slices.Clone(s.After), workers: s.Workers, queue: s.Queue,
			batch: s.Batch, batchWait: s.BatchWait, smallWorkers: s.SmallWorkers,
		}
		if n.use == "" {
			n.use = n.name
		}
		factory, err := registry.Lookup(n.use)
		if err != nil {
			return nil, &ValidationError{Node: n.name, Field: "use", Err: err}
		}
		if n.Instance, err = build(factory, s.Options); err != nil {
			return nil, &ValidationError{Node: n.name, Field: "options", Err: err}
		}
		n.role, n.inherited = registry.RoleOf(n.name, factory)
		n.capabilities = factory.Capabilities()
		nodes[i] = n
	}
	l, err := newLayout(nodes, spec.Groups, "", reflect.TypeFor[In](), reflect.TypeFor[Out]())
	if err != nil {
		return nil, err
	}
	return &Plan[In, Out]{l}, nil
}

func build(f stage.Factory, decode stage.Decoder) (_ stage.Instance, err error) {
	defer catch(&err)
	return f.New(decode)
}
