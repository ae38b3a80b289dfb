package pipelines

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/erased"
	"github.com/provegraph/provegraph/internal/suggest"
	"github.com/provegraph/provegraph/internal/topology"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// maxStages keeps the checking of a graph, which is quadratic, instant.
const maxStages = 256

// Topology checks all the graphs and describes the configuration's own, without touching a device. A nil
// registry means [stage.Default]. Its error is a [*ConfigError].
func (c Config) Topology(registry *stage.Registry) (graph.Topology, error) {
	c, err := c.complete()
	if err != nil {
		return graph.Topology{}, err
	}
	own, err := c.system(registry).topology(c, registry)
	return own, cmp.Or(err, c.checkOthers(registry))
}

// resolve builds and checks the graph of a complete Config.
func resolve[In, Out any](c Config, registry *stage.Registry) (*graph.Plan[In, Out], error) {
	if len(c.Stages) > maxStages {
		return nil, errorAt("stages", "there are %d, and the limit is %d", len(c.Stages), maxStages)
	}
	factories := (*erased.Registry)(cmp.Or(registry, stage.Default))
	_, isProof := systemFor(reflect.TypeFor[In]())
	var spec graph.Spec
	var onEdges, checks []string // a check, with what follows it, comes after the other stages on its edge
	tails := map[string]*stages.TailOptions{}
	for _, name := range c.stageNames() {
		s := c.Stages[name]
		if err := c.checkName(name, factories); err != nil {
			return nil, err
		}
		if s.Remove {
			continue
		}
		after, err := c.inputs(name)
		if err != nil {
			return nil, err
		}
		node := graph.Node{
			Name: name, Use: s.Use, After: after, Workers: s.Workers, Queue: s.Queue, Batch: s.Batch, BatchWait: s.BatchWait,
			Options: func(options any) error {
				tails[name], _ = options.(*stages.TailOptions)
				return decode(givenOptions(s), options, "option")
			},
		}
		factory, _ := factories.Lookup(cmp.Or(s.Use, name)) // graph.Resolve reports an unknown one
		role, _ := factories.RoleOf(name, factory)
		switch {
		case !isProof || s.Workers != 0:
		case slices.Contains(onHostCores, stage.Role(role)):
			node.Workers, node.SmallWorkers = stages.HostWorkers, runtime.GOMAXPROCS(0)
		case slices.Contains(onDevice, name) && c.Pipeline != "none":
			node.Workers, node.SmallWorkers = 2, runtime.GOMAXPROCS(0)
		}
		switch {
		case !slices.Equal(factory.Inputs, []reflect.Type{factory.Output}):
		case stage.Role(role) == stage.Check || len(after) == 1 && slices.Contains(checks, after[0]):
			checks = append(checks, name)
		default:
			onEdges = append(onEdges, name)
		}
		spec.Nodes = append(spec.Nodes, node)
	}
	for _, name := range slices.Sorted(maps.Keys(c.HoldGPU)) {
		nodes := slices.DeleteFunc(slices.Clone(c.HoldGPU[name]), func(n string) bool { return c.Stages[n].Remove })
		if len(nodes) > 0 {
			spec.Groups = append(spec.Groups, graph.Group{Name: name, Nodes: nodes})
		}
	}
	edges{&spec, append(onEdges, checks...)}.splice(isProof)
	p, err := graph.Resolve[In, Out](registry, spec)
	if err != nil {
		return nil, c.graphError(err)
	}
	return p, wiring{topology.Nodes(p.Topology()), tails}.check()
}

// onHostCores are the roles of the stages that compute on one core for each partition.
var onHostCores = []stage.Role{stage.Source, stages.RoleCalculate, stages.RoleAssemble}

// onDevice are the built-in pipelines' stages that the GPU mutex limits. Large partitions have few workers there, since each lengthens the next queue.
var onDevice = []string{"ntt", "h-msm", "split-msm", "tail-msm"}

func givenOptions(s Stage) settings {
	given := maps.Clone(s.Options)
	maps.DeleteFunc(given, func(_ string, value any) bool { return value == nil })
	return given
}

// checkName catches a misspelt stage, which would otherwise be taken for a new one.
func (c Config) checkName(name string, registry *erased.Registry) error {
	s := c.Stages[name]
	if s.Use != "" || s.Remove && len(s.After) > 0 {
		return nil
	}
	var known []string
	read := false
	for _, other := range slices.Sorted(maps.Keys(c.Stages)) {
		if other != name {
			known = append(known, other)
			read = read || slices.Contains(c.Stages[other].After, name)
		}
	}
	if s.Remove {
		if read {
			return nil
		}
		return errorAt("stages."+name, "there is no such stage to remove%s", suggest.Hint(name, known))
	}
	if _, err := registry.Lookup(name); err == nil {
		return nil
	}
	for _, s := range systems() {
		if usual, _ := (Config{Pipeline: s.usual}).complete(); s.usual != c.system((*stage.Registry)(registry)).usual && usual.Stages[name].Use != "" {
			return errorAt("stages."+name, "it is a stage of another kind of proof: set graphs.%s.stages.%s, or start from the pipeline %[1]s", s.usual, name)
		}
	}
	for _, f := range registry.Factories() {
		known = append(known, f.Name)
	}
	return errorAt("stages."+name, "unknown stage%s", cmp.Or(suggest.Hint(name, known), `: a new one names its implementation in "use"`))
}

// inputs returns the stages that feed one, looking through those that are removed.
func (c Config) inputs(name string) ([]string, error) {
	after := slices.Clone(c.Stages[name].After)
	for i := range after {
		path := "stages." + name + ".after[" + strconv.Itoa(i) + "]"
		for passed := []string{}; c.Stages[after[i]].Remove; {
			removed := after[i]
			if slices.Contains(passed, removed) {
				return nil, errorAt(path, "cycle: %s → %s", strings.Join(passed, " → "), removed)
			}
			passed = append(passed, removed)
			switch from := c.Stages[removed].After; len(from) {
			case 0:
				after[i] = topology.Input
			case 1:
				after[i] = from[0]
			default:
				return nil, errorAt(path, "%s is removed, and had more than one input: name the stage to read instead", removed)
			}
		}
	}
	return after, nil
}

// graphError gives the graph's complaint the path of the setting.
func (c Config) graphError(err error) error {
	e, ok := errors.AsType[*graph.ValidationError](err)
	switch {
	case !ok:
		return locate("", "stages", err)
	case e.Group == "":
		return locate("", child(child("stages", e.Node), e.Field), e.Err)
	}
	path := "hold-gpu." + e.Group
	// An index counts without the removed stages.
	if !slices.ContainsFunc(c.HoldGPU[e.Group], func(n string) bool { return c.Stages[n].Remove }) {
		path += strings.TrimPrefix(e.Field, "nodes")
	}
	return locate("", path, e.Err)
}
