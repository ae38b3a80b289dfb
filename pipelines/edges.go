package pipelines

import (
	"slices"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/topology"
)

// edges is a graph with some stages that give the type that they take, and so can stand on an edge.
type edges struct {
	*graph.Spec
	stages []string
}

// splice puts each of those stages between its input and that input's other readers, if it leads nowhere yet.
// In a proof it does so in any case, so that no branch of a fork goes round a check.
func (e edges) splice(isProof bool) {
	isOther := func(n *graph.Node) bool { return !slices.Contains(e.stages, n.Name) }
	for _, name := range slices.DeleteFunc(slices.Clone(e.stages), func(name string) bool { return e.leadsTo(name, isOther, len(e.stages)) }) {
		e.redirect(name, func(*graph.Node) bool { return true })
	}
	if isProof {
		for range e.stages { // once for each link of the longest chain
			for _, name := range e.stages {
				e.redirect(name, isOther)
			}
		}
	}
	for _, name := range e.stages {
		e.joinGroup(name)
	}
}

// redirect lets the chosen readers of a stage's input read the stage.
func (e edges) redirect(name string, chosen func(*graph.Node) bool) {
	from := e.inputOf(name)
	for _, reader := range e.readers(from) {
		if reader.Name != name && !slices.Contains(reader.After, name) && chosen(reader) {
			reader.After = slices.Clone(inputsOf(reader))
			reader.After[slices.Index(reader.After, from)] = name
		}
	}
}

// joinGroup adds a stage to the group that has both ends of its edge.
func (e edges) joinGroup(name string) {
	for i, group := range e.Groups {
		isMember := func(n *graph.Node) bool { return slices.Contains(group.Nodes, n.Name) }
		if slices.Contains(group.Nodes, e.inputOf(name)) && !slices.Contains(group.Nodes, name) && e.leadsTo(name, isMember, len(e.stages)) {
			e.Groups[i].Nodes = append(group.Nodes, name)
			for _, reader := range e.readers(name) {
				if slices.Contains(e.stages, reader.Name) {
					e.joinGroup(reader.Name)
				}
			}
		}
	}
}

// leadsTo reports whether a wanted node reads a stage, directly or through at most so many stages on the edge.
func (e edges) leadsTo(name string, wanted func(*graph.Node) bool, through int) bool {
	return slices.ContainsFunc(e.readers(name), func(reader *graph.Node) bool {
		return wanted(reader) || through > 0 && slices.Contains(e.stages, reader.Name) && e.leadsTo(reader.Name, wanted, through-1)
	})
}

func (e edges) inputOf(name string) string {
	return inputsOf(&e.Nodes[slices.IndexFunc(e.Nodes, func(n graph.Node) bool { return n.Name == name })])[0]
}

func (e edges) readers(name string) (readers []*graph.Node) {
	for i := range e.Nodes {
		if slices.Contains(inputsOf(&e.Nodes[i]), name) {
			readers = append(readers, &e.Nodes[i])
		}
	}
	return readers
}

func inputsOf(n *graph.Node) []string {
	if len(n.After) == 0 {
		return []string{topology.Input}
	}
	return n.After
}
