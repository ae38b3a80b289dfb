package engine

import (
	"cmp"
	"errors"
	"sync"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/stage"
)

// graphs are those of one generation of the configuration.
type graphs struct {
	*family.Graphs
	generation uint32
	users      sync.WaitGroup
}

func (e *Engine) startGraphs(config pipelines.Config, generation uint32) (*graphs, error) {
	started, err := family.Start(config, pipelines.WithTracerProvider(e.tracer), pipelines.WithBackend(e.backend), pipelines.WithLogger(e.log))
	return &graphs{Graphs: started, generation: generation}, err
}

func (g *graphs) close() {
	g.users.Wait()
	_ = g.Close() // the backend is shared, so this only drains them
}

// current returns the graphs with one more user.
func (e *Engine) current() *graphs {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.graphs.users.Add(1)
	return e.graphs
}

func deviceOf(config pipelines.Config) device.Options {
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
	if !next.PlansLike(old.Prover) {
		for _, r := range e.residents {
			e.evict(r)
		}
	}
	e.closing.Go(old.close)
	return nil
}

// Describe returns the device, graph and pools, as part of a worker's state.
func (e *Engine) Describe() *api.Worker {
	g := e.current()
	defer g.users.Done()
	w := &api.Worker{Device: e.backend.String(), Generation: g.generation}
	counts := g.Stages()
	for _, n := range g.Nodes() {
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
			w.Pools = append(w.Pools, &api.Pool{Name: p.Resource.Name, Unit: p.Resource.Unit(), Size: p.Size, Used: p.Used, Waiters: uint32(p.Waiters)})
		}
	}
	return w
}
