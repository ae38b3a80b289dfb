package family

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/topology"
	"github.com/provegraph/provegraph/pipelines"
)

// Graphs run one configuration on one device, for keys of every family. They are safe for concurrent use.
type Graphs struct {
	// Prover runs the proofs of every key that names no graph of its own.
	*pipelines.Prover

	config pipelines.Config
	mu     sync.Mutex
	named  map[string]*pipelines.Prover
	others map[string]runner // by their built-in pipelines
}

// runner is a [pipelines.Runner] of any types.
type runner interface {
	Topology() graph.Topology
	Stats() graph.Stats
	Close() error
}

// Start checks the configuration and starts its device, as [pipelines.Open] does.
func Start(config pipelines.Config, options ...pipelines.Option) (*Graphs, error) {
	prover, err := pipelines.Open(config, options...)
	if err != nil {
		return nil, err
	}
	return &Graphs{Prover: prover, config: config, named: map[string]*pipelines.Prover{}, others: map[string]runner{}}, nil
}

// Window is [Status.Window] for a key that is loaded on the graphs' device.
func (g *Graphs) Window(key Key) int { return key.Status().Window(len(g.Backend().Devices())) }

// Named returns a graph with workers and queues of its own, which starts when it is first asked for.
func (g *Graphs) Named(name string) (*pipelines.Prover, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.named[name] == nil {
		prover, err := pipelines.Open(g.config, pipelines.WithBackend(g.Backend()), pipelines.WithTracerProvider(g.TracerProvider()))
		if err != nil {
			return nil, err
		}
		g.named[name] = prover
	}
	return g.named[name], nil
}

// RunnerOf returns the graph for another kind of proof, whose built-in pipeline has that name. It starts when it is first asked for.
func RunnerOf[In, Out any](g *Graphs, pipeline string) (*pipelines.Runner[In, Out], error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if started, ok := g.others[pipeline].(*pipelines.Runner[In, Out]); ok {
		return started, nil
	}
	started, err := pipelines.NewRunner[In, Out](g.config, pipelines.WithBackend(g.Backend()), pipelines.WithTracerProvider(g.TracerProvider()))
	if err == nil {
		g.others[pipeline] = started
	}
	return started, err
}

// Nodes returns the stages of every kind of graph that has started. Those of [RunnerOf] have its pipeline before their names.
func (g *Graphs) Nodes() []topology.Node {
	g.mu.Lock()
	defer g.mu.Unlock()
	all := slices.Clone(topology.Nodes(g.Topology()))
	for _, pipeline := range slices.Sorted(maps.Keys(g.others)) {
		for _, n := range topology.Nodes(g.others[pipeline].Topology()) {
			n.Name, n.Group, n.After = within(pipeline, n.Name), within(pipeline, n.Group), slices.Clone(n.After)
			for i, from := range n.After {
				n.After[i] = within(pipeline, from)
			}
			all = append(all, n)
		}
	}
	return all
}

func within(pipeline, name string) string {
	if name == "" || name == topology.Input {
		return name
	}
	return pipeline + "/" + name
}

// Stages returns the state of every graph's stages, named as by [Graphs.Nodes]. A name may occur more than once.
func (g *Graphs) Stages() []graph.StageStats {
	g.mu.Lock()
	defer g.mu.Unlock()
	all := g.Stats().Stages
	for _, prover := range g.named {
		all = append(all, prover.Stats().Stages...)
	}
	for pipeline, other := range g.others {
		for _, s := range other.Stats().Stages {
			s.Name = within(pipeline, s.Name)
			all = append(all, s)
		}
	}
	return all
}

// Close must follow the last proof. It closes the device too, unless that was
// given with [pipelines.WithBackend].
func (g *Graphs) Close() (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, prover := range g.named {
		err = errors.Join(err, prover.Close())
	}
	for _, other := range g.others {
		err = errors.Join(err, other.Close())
	}
	return errors.Join(err, g.Prover.Close())
}
