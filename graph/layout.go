package graph

import (
	"reflect"
	"slices"
	"strings"

	"github.com/provegraph/provegraph/graph/internal/dag"
	"github.com/provegraph/provegraph/internal/erased"
	"github.com/provegraph/provegraph/internal/suggest"
	"github.com/provegraph/provegraph/internal/topology"
	"github.com/provegraph/provegraph/stage"
)

// maxSize bounds workers and queues, so that their sums cannot overflow.
const maxSize = 1 << 20

// A layout is a checked topology. It does not change once built.
type layout struct {
	nodes  []*node // sorted: the input first and the output last
	units  []*unit // sorted likewise
	entry  *unit   // where an admitted item starts
	claims []*claim
}

// A node is one stage, or the graph's input, which has neither a stage nor a join.
type node struct {
	Node      // with its defaults filled in
	factory   erased.Factory
	role      string
	inherited bool
	stage     stage.Stage[any, any]
	join      stage.Join[any, any, any]
	gatherer  gatherer // the stage or the join, if it is one
	needs     []stage.Need

	index   int
	inputs  []*node // in the order of factory.Inputs
	readers []*node
	group   string
	unit    *unit
}

// newPlan builds and checks nodes, and takes them over. output names the last node, or
// is empty if that is to be found.
func newPlan[In, Out any](nodes []*node, groups []Group, output string) (*Plan[In, Out], error) {
	if len(nodes) == 0 {
		return nil, nodeError("", "", "it has no stages")
	}
	input := &node{Node: Node{Name: topology.Input, Workers: 1}, factory: erased.Factory{Output: reflect.TypeFor[In]()}}
	l := &layout{nodes: []*node{input}}
	for _, n := range nodes {
		if err := l.add(n); err != nil {
			return nil, err
		}
	}
	for _, step := range []func() error{
		l.link,
		l.sort,
		l.matchTypes,
		func() error { return l.checkOutput(output, reflect.TypeFor[Out]()) },
		func() error { return l.fuse(groups) },
		l.planClaims,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return &Plan[In, Out]{l}, nil
}

func (l *layout) add(n *node) error {
	if err := n.build(); err != nil {
		return &ValidationError{Node: n.Name, Field: "options", Err: err}
	}
	switch {
	case n.Name == "":
		return nodeError("", "", "a stage has no name")
	case n.Name == topology.Input:
		return nodeError(n.Name, "", "the name is reserved for the graph's input")
	case slices.Contains(names(l.nodes), n.Name):
		return nodeError(n.Name, "", "two stages have this name")
	case n.Batch < 0 || n.Batch > place:
		return nodeError(n.Name, "batch", "%d is not between 0 and %d", n.Batch, place)
	case n.BatchWait < 0:
		return nodeError(n.Name, "batch-wait", "it is negative")
	case n.gatherer == nil && (n.Batch > 1 || n.BatchWait > 0):
		return nodeError(n.Name, "batch", "this stage takes its items one at a time")
	case n.stage == nil && n.join == nil:
		return nodeError(n.Name, "use", "the stage is nil")
	case n.Workers < 0 || n.Workers > maxSize:
		return nodeError(n.Name, "workers", "%d is not between 1 and %d", n.Workers, maxSize)
	case n.Queue < 0 || n.Queue > maxSize:
		return nodeError(n.Name, "queue", "%d is not between 0 and %d", n.Queue, maxSize)
	}
	n.Workers = max(n.Workers, 1)
	n.index = len(l.nodes)
	l.nodes = append(l.nodes, n)
	return nil
}

func (l *layout) find(name string) *node {
	if i := slices.Index(names(l.nodes), name); i >= 0 {
		return l.nodes[i]
	}
	return nil
}

func (l *layout) link() error {
	for _, n := range l.nodes[1:] {
		after := n.After
		if len(after) == 0 {
			after = []string{topology.Input}
		}
		for i, name := range after {
			from := l.find(name)
			if from == nil {
				return nodeError(n.Name, indexed("after", i), "unknown stage %q%s", name, suggest.Hint(name, names(l.nodes)))
			}
			n.inputs = append(n.inputs, from)
			if !slices.Contains(from.readers, n) {
				from.readers = append(from.readers, n)
			}
		}
	}
	return nil
}

func (l *layout) edges() [][]int {
	preds := make([][]int, len(l.nodes))
	for i, n := range l.nodes {
		for _, from := range n.inputs {
			preds[i] = append(preds[i], from.index)
		}
	}
	return preds
}

func (l *layout) sort() error {
	order, cycle := dag.Sort(l.edges())
	if cycle != nil {
		path := names(pick(l.nodes, cycle))
		n := l.nodes[cycle[0]]
		at := slices.Index(n.After, path[len(path)-2])
		return nodeError(n.Name, indexed("after", at), "cycle: %s", strings.Join(path, " → "))
	}
	l.nodes = pick(l.nodes, order)
	for i, n := range l.nodes {
		n.index = i
	}
	return nil
}

func (l *layout) matchTypes() error {
	for _, n := range l.nodes[1:] {
		if len(n.inputs) != len(n.factory.Inputs) {
			return nodeError(n.Name, "after", "it takes %d input(s) %v but comes after %d stage(s)", len(n.factory.Inputs), n.factory.Inputs, len(n.After))
		}
		// score counts the inputs that fit when they are rotated by shift.
		score := func(shift int) (fit int) {
			for i, from := range n.inputs {
				if fits(from.factory.Output, n.factory.Inputs[(i+shift)%len(n.factory.Inputs)]) {
					fit++
				}
			}
			return fit
		}
		shift := 0
		if score(1) > score(0) {
			shift = 1
		}
		for i, from := range n.inputs {
			if want := n.factory.Inputs[(i+shift)%len(n.factory.Inputs)]; !fits(from.factory.Output, want) {
				field := "after"
				if len(n.After) > 0 {
					field = indexed(field, i)
				}
				return nodeError(n.Name, field, "type mismatch: %s gives %v, but %s takes %v", from.Name, from.factory.Output, n.Name, want)
			}
		}
		if shift == 1 {
			slices.Reverse(n.inputs)
		}
	}
	return nil
}

func fits(have, want reflect.Type) bool {
	return have == want || want.Kind() == reflect.Interface && have.Implements(want)
}

func (l *layout) checkOutput(name string, want reflect.Type) error {
	ends := slices.DeleteFunc(slices.Clone(l.nodes), func(n *node) bool { return len(n.readers) > 0 })
	last := l.find(name)
	if last == nil {
		// Of several ends, the latest of the right type is likeliest to be meant.
		last = ends[len(ends)-1]
		for _, n := range ends {
			if fits(n.factory.Output, want) {
				last = n
			}
		}
	}
	for _, n := range ends {
		if n != last {
			return nodeError(n.Name, "", "dangling: no stage comes after it, and the graph's output is %s", last.Name)
		}
	}
	if !fits(last.factory.Output, want) {
		return nodeError(last.Name, "", "type mismatch: it is the last stage and gives %v, but the graph's output is %v", last.factory.Output, want)
	}
	return nil
}

func names(nodes []*node) []string {
	out := make([]string, len(nodes))
	for i, n := range nodes {
		out[i] = n.Name
	}
	return out
}

func pick[T any](from []T, indices []int) []T {
	out := make([]T, len(indices))
	for i, index := range indices {
		out[i] = from[index]
	}
	return out
}
