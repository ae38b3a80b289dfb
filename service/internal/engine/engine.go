// Package engine proves the inputs of all three families on one backend. It loads
// keys on demand, and can change its graph while they stay loaded.
package engine

import (
	"context"
	"errors"
	"io"
	"sync"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/stage"
)

// An Engine is safe for concurrent use.
type Engine struct {
	backend *gpu.Backend
	shared  bool // the backend is the caller's
	device  gpu.Options
	tracer  trace.TracerProvider

	life      context.Context // of the loading of keys, which outlasts whoever asked
	stop      context.CancelFunc
	reloading sync.Mutex
	closing   sync.WaitGroup // old graphs and evicted keys

	mu        sync.Mutex
	graphs    *graphs
	residents map[string]*resident // by digest
}

// Open checks the configuration and starts its device, unless backend is one.
func Open(config pipelines.Config, backend *gpu.Backend, tracer trace.TracerProvider) (*Engine, error) {
	if _, err := config.Topology(nil); err != nil {
		return nil, err
	}
	e := &Engine{backend: backend, shared: backend != nil, device: deviceOf(config), tracer: tracer, residents: map[string]*resident{}}
	var err error
	if !e.shared {
		if e.backend, err = gpu.Open(e.device); errors.Is(err, gpu.ErrBadOptions) {
			return nil, &pipelines.ConfigError{Path: "resources", Err: err}
		} else if err != nil {
			return nil, err
		}
	}
	if e.graphs, err = e.startGraphs(config, 1); err != nil {
		return nil, errors.Join(err, e.closeBackend())
	}
	e.life, e.stop = context.WithCancel(context.Background())
	return e, nil
}

// Backend returns the devices that prove.
func (e *Engine) Backend() *gpu.Backend { return e.backend }

// A Request is one partition to prove.
type Request struct {
	Key      keys.Key
	Priority stage.Priority
	// Input is read at most once. If it is an [*os.File], it may be opened again.
	Input io.Reader
	Size  int64
	// JSON says that it is for the key's calculator.
	JSON        bool
	HashToField string
}

// A KeyError means that a key's files, or its calculator, cannot be used.
type KeyError struct{ Err error }

func (e *KeyError) Error() string { return e.Err.Error() }
func (e *KeyError) Unwrap() error { return e.Err }

// Prove makes one proof. Apart from a [*KeyError], its errors are those of
// [pipelines.Prover.Prove].
func (e *Engine) Prove(ctx context.Context, r Request) (*api.Proof, error) {
	resident, err := e.use(ctx, r.Key)
	if err != nil {
		return nil, err
	}
	g := e.current()
	proof, err := resident.loaded.prove(ctx, g, r)
	g.users.Done()
	if errors.Is(err, inputfile.ErrChanged) { // even if its digest is the same, as after a touch
		e.mu.Lock()
		e.evict(resident)
		e.mu.Unlock()
	}
	e.release(resident)
	if errors.Is(err, graph.ErrNeverFits) {
		e.evictOthers(ctx, resident) // for the next try, since the input may have been read
	}
	return proof, err
}

// Close must follow the last proof. It frees the keys and the device.
func (e *Engine) Close() error {
	e.stop()
	e.mu.Lock()
	for _, r := range e.residents {
		e.evict(r)
	}
	e.mu.Unlock()
	e.closing.Wait()
	e.graphs.close()
	return e.closeBackend()
}

func (e *Engine) closeBackend() error {
	if e.shared {
		return nil
	}
	return e.backend.Close()
}
