package family

import (
	"errors"
	"runtime"
	"sync"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/pipelines"
)

// Graphs run one configuration on one device, for keys of every family. They are safe for concurrent use.
type Graphs struct {
	// Prover runs the proofs of every key that names no graph of its own.
	*pipelines.Prover

	config pipelines.Config
	mu     sync.Mutex
	named  map[string]*pipelines.Prover
}

// Start checks the configuration and starts its device, as [pipelines.Open] does.
func Start(config pipelines.Config, options ...pipelines.Option) (*Graphs, error) {
	prover, err := pipelines.Open(config, options...)
	if err != nil {
		return nil, err
	}
	return &Graphs{Prover: prover, config: config, named: map[string]*pipelines.Prover{}}, nil
}

// Window returns how many proofs of a loaded key to keep in flight, so that no core or card is idle.
func (g *Graphs) Window(key Key) int {
	const least, batches = 32, 12 // a batch at each stage, and one more in each slot
	return max(least, 2*runtime.GOMAXPROCS(0), batches*key.Status().BatchSize*len(g.Backend().Devices()))
}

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

// Stages returns the state of every graph's stages, so a name may occur more than once.
func (g *Graphs) Stages() []graph.StageStats {
	g.mu.Lock()
	defer g.mu.Unlock()
	all := g.Stats().Stages
	for _, prover := range g.named {
		all = append(all, prover.Stats().Stages...)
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
	return errors.Join(err, g.Prover.Close())
}
