package graph

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/provegraph/provegraph/graph/internal/dag"
	"github.com/provegraph/provegraph/internal/suggest"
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

// A node is one stage, or the graph's input, which has no Run.
type node struct {
	stage.Instance
	name, use           string
	role                stage.Role
	inherited           bool
	capabilities        []stage.Capability
	after               []string
	workers, queue      int
	batch, smallWorkers int
	batchWait           time.Duration

	index   int
	inputs  []*node // in the order of Instance.Inputs
	readers []*node
	group   string
	unit    *unit
}

// newLayout checks nodes and takes them over. output names the last node, or
// is empty if that is to be found.
func newLayout(nodes []*node, groups []Group, output string, in, out reflect.Type) (*layout, error) {
	if len(nodes) == 0 {
		return nil, nodeError("", "", "it has no stages")
	}
	input := &node{name: InputName, workers: 1, Instance: stage.Instance{Output: in}}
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
		func() error { return l.checkOutput(output, out) },
		func() error { return l.fuse(groups) },
		l.planClaims,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return l, nil
}

func (l *layout) add(n *node) error {
	switch {
	case n.name == "":
		return nodeError("", "", "a stage has no name")
	case n.name == InputName:
		return nodeError(n.name, "", "the name is reserved for the graph's input")
	case slices.Contains(names(l.nodes), n.name):
		return nodeError(n.name, "", "two stages have this name")
	case n.batch < 0 || n.batch > place:
		return nodeError(n.name, "batch", "%d is not between 0 and %d", n.batch, place)
	case n.batchWait < 0:
		return nodeError(n.name, "batch-wait", "it is negative")
	case n.Gathering == nil && (n.batch > 1 || n.batchWait > 0):
		return nodeError(n.name, "batch", "this stage takes its items one at a time")
	case n.Run == nil:
		return nodeError(n.name, "use", "the stage is nil")
	case n.workers < 0 || n.workers > maxSize:
		return nodeError(n.name, "workers", "%d is not between 1 and %d", n.workers, maxSize)
	case n.queue < 0 || n.queue > maxSize:
		return nodeError(n.name, "queue", "%d is not between 0 and %d", n.queue, maxSize)
	}
	n.workers = max(n.workers, 1)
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
		after := n.after
		if len(after) == 0 {
			after = []string{InputName}
		}
		for i, name := range after {
			from := l.find(name)
			if from == nil {
				return nodeError(n.name, indexed("after", i), "unknown stage %q%s", name, suggest.Hint(name, names(l.nodes)))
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
		at := slices.Index(n.after, path[len(path)-2])
		return nodeError(n.name, indexed("after", at), "cycle: %s", strings.Join(path, " → "))
	}
	l.nodes = pick(l.nodes, order)
	for i, n := range l.nodes {
		n.index = i
	}
	return nil
}

func (l *layout) matchTypes() error {
	for _, n := range l.nodes[1:] {
		if len(n.inputs) != len(n.Inputs) {
			return nodeError(n.name, "after", "it takes %d input(s) %v but comes after %d stage(s)", len(n.Inputs), n.Inputs, len(n.after))
		}
		// score counts the inputs that fit when they are rotated by shift.
		score := func(shift int) (fit int) {
			for i, from := range n.inputs {
				if fits(from.Output, n.Inputs[(i+shift)%len(n.Inputs)]) {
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
			if want := n.Inputs[(i+shift)%len(n.Inputs)]; !fits(from.Output, want) {
				field := "after"
				if len(n.after) > 0 {
					field = indexed(field, i)
				}
				return nodeError(n.name, field, "type mismatch: %s gives %v, but %s takes %v", from.name, from.Output, n.name, want)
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
			if fits(n.Output, want) {
				last = n
			}
		}
	}
	for _, n := range ends {
		if n != last {
			return nodeError(n.name, "", "dangling: no stage comes after it, and the graph's output is %s", last.name)
		}
	}
	if !fits(last.Output, want) {
		return nodeError(last.name, "", "type mismatch: it is the last stage and gives %v, but the graph's output is %v", last.Output, want)
	}
	return nil
}

func names(nodes []*node) []string {
	out := make([]string, len(nodes))
	for i, n := range nodes {
		out[i] = n.name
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
