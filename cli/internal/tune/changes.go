package tune

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/provegraph/provegraph/internal/topology"

	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
)

// Space says which configurations there are.
type Space struct {
	// Load returns the user's settings on top of a built-in pipeline.
	Load func(pipeline string) (pipelines.Config, error)
	// Usual is the default pipeline for the key's kind of proof. Empty means that of Groth16.
	Usual string
	Cores int
	// Cards is zero on the CPU.
	Cards int
	// BatchSize is the largest batch of the key's partitions.
	BatchSize int
}

type change struct {
	name   string
	config pipelines.Config
}

const mostWorkers, mostSlots = 256, 4

// edited returns a copy of a configuration in which each stage has been through edit.
func edited(c pipelines.Config, edit func(name string, s *pipelines.Stage)) pipelines.Config {
	c.Stages = maps.Clone(c.Stages)
	for name, s := range c.Stages {
		edit(name, &s)
		c.Stages[name] = s
	}
	return c
}

func withStage(c pipelines.Config, name string, edit func(*pipelines.Stage)) pipelines.Config {
	return edited(c, func(other string, s *pipelines.Stage) {
		if other == name {
			edit(s)
		}
	})
}

// changes lists what to try next, the likeliest first. advice is a setting that a trace has named.
func (sp Space) changes(c pipelines.Config, advice string) []change {
	// Several bad settings hide each other, so the first change undoes them all at once.
	all := slices.Concat(sp.topologies(c, true), sp.slots(c), sp.topologies(c, false), sp.batches(c))
	checked, err := c.Topology(nil)
	if err != nil {
		return all
	}
	var advised, fewer []change
	for _, n := range topology.Nodes(checked) {
		workers, queue := cmp.Or(c.Stages[n.Name].Workers, n.Workers), c.Stages[n.Name].Queue
		setWorkers := func(count int) change {
			return change{fmt.Sprintf("stages.%s.workers=%d", n.Name, count), withStage(c, n.Name, func(s *pipelines.Stage) { s.Workers = count })}
		}
		switch {
		case advice == "stages."+n.Name+".workers":
			advised = []change{setWorkers(min(max(2*workers, sp.Cores), mostWorkers)), setWorkers(min(2*workers, mostWorkers))}
		case advice == "stages."+n.Name+".queue":
			longer := max(4, 4*queue)
			advised = []change{{fmt.Sprintf("%s=%d", advice, longer), withStage(c, n.Name, func(s *pipelines.Stage) { s.Queue = longer })}}
		case !slices.Contains(n.Takes, stage.GPU):
			all = append(all, setWorkers(min(max(2*workers, sp.Cores), mostWorkers)))
		}
		if workers > 2 {
			fewer = append(fewer, setWorkers(workers/2))
		}
	}
	if at := slices.IndexFunc(all, func(c change) bool { return advice != "" && strings.HasPrefix(c.name, advice) }); at > 0 {
		advised = append(advised, all[at])
	}
	return slices.Concat(all[:min(1, len(all))], advised, all, fewer)
}

// topologies gives the user's stages the workers, queues and limits of the default pipeline, or else of each other one.
func (sp Space) topologies(c pipelines.Config, usual bool) (changes []change) {
	standard, _ := pipelines.Config{}.For(sp.Usual) // it is a built-in
	for _, name := range pipelines.Builtins() {
		own, errOwn := c, error(nil)
		if name != c.Pipeline {
			own, errOwn = sp.Load(name)
		}
		builtin, errBuiltin := pipelines.Config{Pipeline: name}.For(sp.Usual)
		if errOwn != nil || errBuiltin != nil || builtin.Pipeline != name || usual != (name == standard.Pipeline) || c.Pipeline == "none" {
			continue
		}
		next := edited(own, func(stage string, s *pipelines.Stage) {
			if b, ok := builtin.Stages[stage]; ok {
				s.Workers, s.Queue, s.Batch, s.BatchWait = b.Workers, b.Queue, b.Batch, b.BatchWait
			}
		})
		next.MaxInFlight, next.HoldGPU = builtin.MaxInFlight, builtin.HoldGPU
		next.Resources.GPUSlots = c.Resources.GPUSlots
		if usual {
			next.Resources.GPUSlots = 0
		}
		changes = append(changes, change{"pipeline=" + name + ", with its own workers, queues and limits", next})
	}
	return changes
}

// slots gives the stages on the device a worker for each slot.
func (sp Space) slots(c pipelines.Config) (changes []change) {
	checked, _ := c.Topology(nil) // it has run
	for slots := 1; slots <= mostSlots; slots *= 2 {
		if slots == c.Resources.GPUSlots || slots == 2 && c.Resources.GPUSlots == 0 && sp.Cards == 0 { // the CPU has two by default
			continue
		}
		next := c
		for _, n := range topology.Nodes(checked) {
			if slices.Contains(n.Takes, stage.GPU) || slices.Contains(n.Takes, stage.VRAM) || n.Group != "" {
				next = withStage(next, n.Name, func(s *pipelines.Stage) { s.Workers = max(n.Workers, slots*max(sp.Cards, 1)) })
			}
		}
		next.Resources.GPUSlots = slots
		changes = append(changes, change{fmt.Sprint("resources.gpu-slots=", slots), next})
	}
	return changes
}

func (sp Space) batches(c pipelines.Config) (changes []change) {
	checked, _ := c.Topology(nil) // it has run
	for size := sp.BatchSize; size > 1 && size >= sp.BatchSize/4; size /= 2 {
		changes = append(changes, change{fmt.Sprint("batch=", size, " in the stages that gather"), edited(c, func(name string, s *pipelines.Stage) {
			if slices.ContainsFunc(topology.Nodes(checked), func(n topology.Node) bool { return n.Name == name && n.Batch > 0 }) {
				s.Batch = size % sp.BatchSize // zero leaves it to the stage
			}
		})})
	}
	return changes
}
