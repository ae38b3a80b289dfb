package family

import (
	"errors"
	"runtime"
	"sync"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/pipelines"
)

// Graphs run one configuration on one device, for keys of every family. They are
// safe for concurrent use, and the fields must not be changed.
type Graphs struct {
	Config         pipelines.Config
	Topology       graph.Topology
	TracerProvider trace.TracerProvider
	// Standard runs the proofs of every family that has no stages of its own.
	Standard *pipelines.Prover

	mu  sync.Mutex
	own []Graph
}

// A Graph is one that a family starts for itself, on the device of [Graphs.Standard].
type Graph interface {
	Stats() graph.Stats
	Close() error
}

// Start checks the configuration and starts its device, as [pipelines.Open] does.
func Start(config pipelines.Config, tracer trace.TracerProvider, options ...pipelines.Option) (*Graphs, error) {
	topology, err := config.Topology(nil)
	if err != nil {
		return nil, err
	}
	standard, err := pipelines.Open(config, append([]pipelines.Option{pipelines.WithTracerProvider(tracer)}, options...)...)
	if err != nil {
		return nil, err
	}
	return &Graphs{Config: config, Topology: topology, TracerProvider: tracer, Standard: standard}, nil
}

// Window returns how many proofs of a key to keep in flight, so that no core or card is idle.
func (g *Graphs) Window(key *groth16.ProvingKey) int {
	const least, batches = 32, 8 // a batch at each stage
	backend := g.Standard.Backend()
	return max(least, 2*runtime.GOMAXPROCS(0), batches*backend.BatchSize(key)*len(backend.Devices()))
}

// Own returns the graph of type G, and calls start if there is none yet. The graph
// is closed together with g.
func Own[G Graph](g *Graphs, start func() (G, error)) (G, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, other := range g.own {
		if own, ok := other.(G); ok {
			return own, nil
		}
	}
	own, err := start()
	if err == nil {
		g.own = append(g.own, own)
	}
	return own, err
}

// Stages returns the state of every graph's stages, so a name may occur more than once.
func (g *Graphs) Stages() []graph.StageStats {
	g.mu.Lock()
	defer g.mu.Unlock()
	all := g.Standard.Stats().Stages
	for _, own := range g.own {
		all = append(all, own.Stats().Stages...)
	}
	return all
}

// Close must follow the last proof. It closes the device too, unless that was
// given with [pipelines.WithBackend].
func (g *Graphs) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	var errs []error
	for _, own := range g.own {
		errs = append(errs, own.Close())
	}
	return errors.Join(append(errs, g.Standard.Close())...)
}
