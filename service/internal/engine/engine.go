// Package engine proves the inputs of every key family on one backend. It loads
// keys on demand, and can change its graph while they stay loaded.
package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/stage"
)

// ErrMadeRoom is wrapped by the error of a proof that may fit if it is tried again.
var ErrMadeRoom = errors.New("other keys were evicted for the next try")

// An Engine is safe for concurrent use.
type Engine struct {
	backend *device.Backend
	shared  bool // the backend is the caller's
	device  device.Options
	tracer  trace.TracerProvider
	log     *slog.Logger
	warned  sync.Map

	life      context.Context // of the loading of keys, which outlasts whoever asked
	stop      context.CancelFunc
	reloading sync.Mutex
	closing   sync.WaitGroup // old graphs and evicted keys

	mu        sync.Mutex
	graphs    *graphs
	residents map[string]*resident // by digest
}

// Open checks the configuration and starts its device, unless backend is one.
func Open(config pipelines.Config, backend *device.Backend, tracer trace.TracerProvider, log *slog.Logger) (*Engine, error) {
	if _, err := config.Topology(nil); err != nil {
		return nil, err
	}
	e := &Engine{backend: backend, shared: backend != nil, device: deviceOf(config), tracer: tracer, log: log, residents: map[string]*resident{}}
	var err error
	if !e.shared {
		options := e.device
		options.Logger = log
		if e.backend, err = device.Open(options); errors.Is(err, device.ErrBadOptions) {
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
func (e *Engine) Backend() *device.Backend { return e.backend }

// Prove makes one proof. Its errors are those of [family.Witness.Prove], and a key
// that cannot be loaded gives a [*family.KeyError] too.
func (e *Engine) Prove(ctx context.Context, key keys.Key, input family.Input, priority stage.Priority) (*api.Proof, error) {
	resident, err := e.use(ctx, key, false)
	if err != nil {
		return nil, err
	}
	e.warn(resident.loaded, key)
	proof, err := e.prove(ctx, resident.loaded, input, priority)
	if errors.Is(err, inputfile.ErrChanged) { // even if its digest is the same, as after a touch
		e.mu.Lock()
		e.evict(resident)
		e.mu.Unlock()
	}
	e.release(resident)
	if errors.Is(err, graph.ErrNeverFits) && e.evictOthers(ctx, resident) {
		return nil, fmt.Errorf("%w: %v", ErrMadeRoom, err) // the input may have been read
	}
	if _, ok := errors.AsType[*family.KeyError](err); ok {
		return nil, blameKey(err)
	} else if err != nil {
		return nil, err
	}
	encoded := &api.Proof{Verified: proof.Verified}
	encoded.ProofJson, encoded.Proof = textOrBytes(proof.Proof)
	encoded.PublicJson, encoded.PublicWitness = textOrBytes(proof.Public)
	return encoded, nil
}

func (e *Engine) prove(ctx context.Context, key family.Key, input family.Input, priority stage.Priority) (family.Proof, error) {
	witness, err := key.Read(ctx, input)
	if err != nil {
		return family.Proof{}, err
	}
	defer func() { _ = witness.Close() }()
	if err := witness.Check(); err != nil {
		return family.Proof{}, err
	}
	g := e.current()
	defer g.users.Done()
	return witness.Prove(ctx, g.Graphs, priority)
}

// warn logs each warning of a key once.
func (e *Engine) warn(loaded family.Key, key keys.Key) {
	warning := loaded.Status().Warning
	if _, logged := e.warned.LoadOrStore(key.Name+key.Digest+warning, true); !logged && warning != "" {
		e.log.Warn(warning, "key", key.Name)
	}
}

func textOrBytes(o family.Output) (string, []byte) {
	if o.JSON {
		return string(o.Data), nil
	}
	return "", o.Data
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
