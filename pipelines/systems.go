package pipelines

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/erased"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/stages/plonk"
)

// A system is a kind of proof. Its graphs have one type of input, and its built-in pipelines all start from the usual one.
type system struct {
	usual    string
	input    reflect.Type
	topology func(Config, *stage.Registry) (graph.Topology, error)
}

// systems lists them, the default first.
func systems() []system {
	return []system{newSystem[stages.Partition, stages.Result](defaultPipeline), newSystem[plonk.Job, plonk.Result]("plonk")}
}

func newSystem[In, Out any](usual string) system {
	return system{usual, reflect.TypeFor[In](), func(c Config, registry *stage.Registry) (graph.Topology, error) {
		p, err := resolve[In, Out](c, registry)
		if err != nil {
			return graph.Topology{}, err
		}
		return p.Topology(), nil
	}}
}

func findSystem(wanted func(system) bool) (system, bool) {
	all := systems()
	i := slices.IndexFunc(all, wanted)
	return all[max(i, 0)], i >= 0
}

// systemFor reports false, with the default, for a type that is no proof's input.
func systemFor(input reflect.Type) (system, bool) {
	return findSystem(func(s system) bool { return s.input == input })
}

// system returns that of the built-in which the graph starts from, or else that of its first stage's input.
func (c Config) system(registry *stage.Registry) system {
	if layers, _ := builtin(cmp.Or(c.Pipeline, defaultPipeline)); len(layers) > 0 {
		s, _ := findSystem(func(s system) bool { return s.usual == layers[0].source })
		return s
	}
	var input reflect.Type
	if names := c.stageNames(); len(names) > 0 {
		if f, err := (*erased.Registry)(cmp.Or(registry, stage.Default)).Lookup(cmp.Or(c.Stages[names[0]].Use, names[0])); err == nil {
			input = f.Inputs[0]
		}
	}
	s, _ := systemFor(input)
	return s
}

// Graph is the part of a [Config] that describes one graph.
type Graph struct {
	MaxInFlight int                 `yaml:"max-in-flight,omitempty"`
	Stages      map[string]Stage    `yaml:"stages,omitempty"`
	HoldGPU     map[string][]string `yaml:"hold-gpu,omitempty"`
}

// For returns the complete settings whose own graph makes the same kind of proof as a built-in pipeline. That graph is
// c's own if it does, or else the one in Graphs that does, or else the built-in. The others are in the result's Graphs.
func (c Config) For(pipeline string) (Config, error) {
	return c.forSystem(Config{Pipeline: pipeline}.system(nil), nil)
}

func (c Config) forSystem(wanted system, registry *stage.Registry) (Config, error) {
	c, err := c.complete()
	if err != nil || c.system(registry).usual == wanted.usual {
		return c, err
	}
	name := wanted.usual
	for _, other := range slices.Sorted(maps.Keys(c.Graphs)) {
		if c.other(other).system(registry).usual == wanted.usual {
			name = other
		}
	}
	next := c.other(name)
	next.Graphs = maps.Collect(maps.All(c.Graphs))
	delete(next.Graphs, name)
	if plain, _ := (Config{Pipeline: c.system(registry).usual}).complete(); !reflect.DeepEqual(c.graph().settings(), plain.graph().settings()) {
		next.Graphs[c.Pipeline] = c.graph()
	}
	next, err = next.complete()
	return next, locate("", child("graphs", name), err)
}

func (c Config) graph() Graph { return Graph{c.MaxInFlight, c.Stages, c.HoldGPU} }

func (g Graph) settings() settings { return settingsOf(reflect.ValueOf(g)) }

// other returns the settings of one of the other graphs alone.
func (c Config) other(name string) Config {
	g := c.Graphs[name]
	return Config{Pipeline: name, Device: c.Device, Driver: c.Driver, Resources: c.Resources, MaxInFlight: g.MaxInFlight, Stages: g.Stages, HoldGPU: g.HoldGPU}
}

// checkOthers checks each of Graphs, and that no two graphs make the same kind of proof.
func (c Config) checkOthers(registry *stage.Registry) error {
	users := map[string]string{c.system(registry).usual: c.Pipeline}
	for _, name := range slices.Sorted(maps.Keys(c.Graphs)) {
		other := c.other(name)
		if _, err := other.Topology(registry); err != nil {
			return locate("", child("graphs", name), err)
		}
		kind := other.system(registry).usual
		if first, twice := users[kind]; twice {
			return errorAt(child("graphs", name), "it makes the same kind of proof as the pipeline %s, so only one of them could run", first)
		}
		users[kind] = name
	}
	return nil
}
