package pipelines

import (
	"reflect"
	"slices"
	"strings"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/internal/topology"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// wiring is a well-typed graph, to be checked for what the built-in stages ask
// of each other and types cannot say.
type wiring struct {
	nodes []topology.Node
	tails map[string]*stages.TailOptions // by node
}

func (w wiring) check() error {
	for _, n := range w.nodes {
		var err error
		switch declared(n) {
		case stages.RoleUpload, stages.RoleQuotient, stages.RoleSplit:
			err = w.checkSole(n)
		case stages.RoleAssemble:
			if err = w.checkQueries(n); err == nil {
				err = w.checkReaders(n)
			}
		}
		if err != nil {
			return err
		}
	}
	return w.checkRuns()
}

// declared returns a stage's role, unless that is only inherited. A plug-in that
// declares no role has not promised to treat memory as the built-in stage does.
func declared(n topology.Node) stage.Role {
	if n.Inherited {
		return ""
	}
	return n.Role
}

// checkRuns finds a run of hold-gpu that would hold nothing.
func (w wiring) checkRuns() error {
	holds := map[string]bool{}
	for _, n := range w.nodes {
		holds[n.Group] = holds[n.Group] || slices.Contains(n.Takes, stage.GPU)
	}
	for _, n := range w.nodes {
		if n.Group != "" && !holds[n.Group] {
			return errorAt("hold-gpu."+n.Group, "none of its stages takes the GPU mutex, so it would not be held: add one that does")
		}
	}
	return nil
}

// checkSole is for a stage that overwrites buffers of which a partition has one set. Of two, it blames one that sets use.
func (w wiring) checkSole(n topology.Node) error {
	for _, other := range w.nodes {
		if declared(other) == declared(n) && other.Name != n.Name && (other.Use != other.Name || n.Use == n.Name) {
			return errorAt("stages."+other.Name+".use", "it would write the same buffers as the stage %s: read that stage's output instead", n.Name)
		}
	}
	return nil
}

// checkQueries finds a sum that would reach assemble twice or never. What a
// plug-in gives is not known, so that is left to the stages when they run.
func (w wiring) checkQueries(assemble topology.Node) error {
	finishedBy := map[string]string{}
	var tails []string
	seen, plugIn := map[string]bool{}, false
	for pending := slices.Clone(assemble.After[min(1, len(assemble.After)):]); len(pending) > 0; pending = pending[1:] {
		n := w.node(pending[0])
		if seen[n.Name] {
			return errorAt("stages."+n.Name, "its sums would reach %s twice", assemble.Name)
		}
		seen[n.Name] = true
		switch options := w.tails[n.Name]; {
		case declared(n) == stages.RoleAddSums:
			pending = append(pending, n.After...)
		case options != nil && declared(n) == stages.RoleTail:
			tails = append(tails, n.Name)
			for _, name := range options.Queries {
				q := strings.ToLower(name)
				if first, twice := finishedBy[q]; twice {
					return errorAt("stages."+n.Name+".options.queries", "%v is also in stages.%s.options.queries, and only one stage may finish it", q, first)
				}
				finishedBy[q] = n.Name
			}
		default:
			plugIn = true
		}
	}
	var missing []string
	for _, q := range gpu.WitnessQueries() {
		if finishedBy[q.String()] == "" {
			missing = append(missing, q.String())
		}
	}
	if plugIn || len(missing) == 0 || len(tails) == 0 {
		return nil
	}
	return errorAt("stages."+tails[0]+".options.queries", "no stage finishes %s, which %s needs", strings.Join(missing, ", "), assemble.Name)
}

// inItemMemory are the values that point into a partition's leases.
var inItemMemory = []reflect.Type{assignmentType, uploadedType, quotientType, splitType}

// checkReaders finds a stage that could read a partition's memory after
// assemble has returned it.
func (w wiring) checkReaders(assemble topology.Node) error {
	before := map[string]bool{assemble.Name: true}
	for _, n := range slices.Backward(w.nodes) {
		for _, from := range n.After {
			if before[n.Name] {
				before[from] = true
			} else if value := w.node(from).Output; slices.Contains(inItemMemory, value) {
				return errorAt("stages."+n.Name+".after", "it reads %v from %s, but %s returns that memory and does not wait for it: let it lead to %[3]s", value, from, assemble.Name)
			}
		}
	}
	return nil
}

// node returns the zero node for the graph's input.
func (w wiring) node(name string) topology.Node {
	if i := slices.IndexFunc(w.nodes, func(n topology.Node) bool { return n.Name == name }); i >= 0 {
		return w.nodes[i]
	}
	return topology.Node{}
}
