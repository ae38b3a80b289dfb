package pipelines

import (
	"slices"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// shortcuts returns those that every stage which they affect knows of. A plug-in is not
// affected if it leads to the built-in upload, or follows the built-in assembly.
func (w wiring) shortcuts(registry *stage.Registry) gpu.Shortcuts {
	isBuiltIn := func(n graph.NodeInfo) bool {
		factory, err := registry.Lookup(n.Use)
		return err == nil && slices.ContainsFunc(stages.Factories(), factory.Is)
	}
	early, late := map[string]bool{}, map[string]bool{}
	for _, n := range slices.Backward(w.Nodes) {
		if early[n.Name] || isBuiltIn(n) && n.Role == stages.RoleUpload {
			for _, from := range n.After {
				early[from] = true
			}
		}
	}
	s := gpu.Shortcuts{Prepared: true, Packed: true}
	for _, n := range w.Nodes {
		follows := len(n.After) > 0 && !slices.ContainsFunc(n.After, func(from string) bool { return !late[from] })
		switch late[n.Name] = follows; {
		case follows:
		case !isBuiltIn(n) && !early[n.Name]:
			return gpu.Shortcuts{}
		case !isBuiltIn(n) || n.Use == "tail-msm/cpu":
			s.Packed = false // it may read the witness in host memory
		case n.Role == stages.RoleAssemble:
			late[n.Name] = true
		}
		if tail := w.tails[n.Name]; tail != nil && finishes(tail, gpu.A) && finishes(tail, gpu.B1) {
			s.NoB1 = true
		}
	}
	return s
}

func finishes(tail *stages.TailOptions, query gpu.Query) bool {
	return slices.ContainsFunc(tail.Queries, func(name string) bool {
		q, _ := gpu.ParseQuery(name) // the stage was built with it
		return q == query
	})
}
