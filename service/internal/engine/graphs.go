package engine

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/provegraph/provegraph/gnark"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/stage"
)

// graphs run one configuration. gnark's proofs have a graph of their own, for
// its verifier, and share the pools.
type graphs struct {
	generation uint32
	topology   graph.Topology
	plain      *pipelines.Prover
	gnark      *gnark.Prover
	users      sync.WaitGroup
}

func (e *Engine) startGraphs(config pipelines.Config, generation uint32) (_ *graphs, err error) {
	g := &graphs{generation: generation}
	if g.topology, err = config.Topology(nil); err != nil {
		return nil, err
	}
	if g.plain, err = pipelines.Open(config, pipelines.WithBackend(e.backend), pipelines.WithTracerProvider(e.tracer)); err != nil {
		return nil, err
	}
	if g.gnark, err = gnark.Open(gnark.Options{Config: config, Backend: e.backend, TracerProvider: e.tracer}); err != nil {
		return nil, errors.Join(err, g.plain.Close())
	}
	return g, nil
}

func (g *graphs) close() {
	g.users.Wait()
	_, _ = g.plain.Close(), g.gnark.Close() // they share the backend, so they only drain
}

func (g *graphs) verifies() bool {
	return slices.ContainsFunc(g.topology.Nodes, func(n graph.NodeInfo) bool { return n.Use == "verify" })
}

// current returns the graphs with one more user.
func (e *Engine) current() *graphs {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.graphs.users.Add(1)
	return e.graphs
}

func deviceOf(config pipelines.Config) gpu.Options {
	options := config.BackendOptions()
	options.Device = cmp.Or(options.Device, "auto")
	return options
}

// Reload sends new proofs through another graph, and lets the old one drain. After
// an error nothing has changed.
func (e *Engine) Reload(config pipelines.Config) error {
	e.reloading.Lock()
	defer e.reloading.Unlock()
	if !e.shared && deviceOf(config) != e.device {
		return &pipelines.ConfigError{Err: errors.New("a change of device, driver or resources needs a restart")}
	}
	old := e.current()
	defer old.users.Done()
	next, err := e.startGraphs(config, old.generation+1)
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.graphs = next
	e.closing.Go(old.close)
	return nil
}

// Describe returns the device, graph and pools, as part of a worker's state.
func (e *Engine) Describe() *api.Worker {
	g := e.current()
	defer g.users.Done()
	w := &api.Worker{Device: e.backend.String(), Generation: g.generation}
	counts := slices.Concat(g.plain.Stats().Stages, g.gnark.Stats().Stages)
	for _, n := range g.topology.Nodes {
		s := &api.Stage{Name: n.Name, After: n.After, Group: n.Group, Workers: uint32(n.Workers)}
		for _, c := range counts {
			if c.Name == cmp.Or(n.Group, n.Name) {
				s.Busy, s.Waiting = s.Busy+uint32(c.Busy), s.Waiting+uint32(c.Waiting)
				s.Done, s.Failed = s.Done+c.Done, s.Failed+c.Failed
			}
		}
		w.Stages = append(w.Stages, s)
	}
	for _, pool := range e.backend.Pools() {
		// On the CPU there is no such memory, and the pool only counts partitions.
		if p := pool.Stats(); e.backend.OnCard() || p.Resource != stage.VRAM {
			w.Pools = append(w.Pools, &api.Pool{Name: p.Resource.Name, Unit: string(p.Resource.Unit), Size: p.Size, Used: p.Used, Waiters: uint32(p.Waiters)})
		}
	}
	return w
}
