package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/stage"
)

// resident is a key from when it starts to load until it is freed.
type resident struct {
	digest   string
	kept     bool          // it is never evicted to free memory for another key
	ready    chan struct{} // closed once loaded or err is set
	outdated func() bool   // reports a change to files that the digest does not cover
	loaded   family.Key
	status   family.Status
	err      error
	// closeErr is set before freed is closed.
	closeErr error

	// Guarded by the engine's lock.
	users     int
	used      time.Time
	preloaded bool
	evicted   bool
	idle      chan struct{} // closed when it is evicted and has no users
	freed     chan struct{}
}

func (r *resident) isLoaded() bool {
	select {
	case <-r.ready:
		return r.err == nil
	default:
		return false
	}
}

// use returns a loaded key with one more user. It loads the key again if that is outdated.
func (e *Engine) use(ctx context.Context, key keys.Key, preloaded bool) (*resident, error) {
	r, err := e.join(ctx, key, preloaded)
	if err != nil || !r.outdated() {
		return r, err
	}
	e.mu.Lock()
	e.evict(r)
	preloaded = r.preloaded
	e.mu.Unlock()
	e.release(r)
	return e.join(ctx, key, preloaded)
}

// join returns the resident with a key's digest, with one more user, once it is loaded.
func (e *Engine) join(ctx context.Context, key keys.Key, preloaded bool) (*resident, error) {
	e.mu.Lock()
	r := e.residents[key.Digest]
	for ; r != nil && r.evicted; r = e.residents[key.Digest] { // two copies may not fit
		e.mu.Unlock()
		if err := await(ctx, r.freed); err != nil {
			return nil, err
		}
		e.mu.Lock()
	}
	if r == nil {
		r = &resident{digest: key.Digest, kept: key.Kept(), ready: make(chan struct{}), idle: make(chan struct{}), freed: make(chan struct{})}
		e.residents[key.Digest] = r
		go e.fill(r, key)
		e.trim(r)
	}
	r.users, r.used, r.preloaded = r.users+1, time.Now(), r.preloaded || preloaded
	e.mu.Unlock()

	err := await(ctx, r.ready)
	if err == nil {
		err = r.err
	}
	if err != nil {
		e.release(r)
		return nil, err
	}
	return r, nil
}

// trim evicts the key that was used longest ago if too many have loaded on demand, since each
// holds open files and a compiled calculator. The lock is held.
func (e *Engine) trim(newest *resident) {
	const mostOnDemand = 256
	candidates := slices.DeleteFunc(slices.Collect(maps.Values(e.residents)), func(r *resident) bool {
		return r == newest || r.kept || r.preloaded || r.evicted
	})
	if len(candidates) >= mostOnDemand {
		e.evict(slices.MinFunc(candidates, func(x, y *resident) int { return x.used.Compare(y.used) }))
	}
}

func await(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (e *Engine) release(r *resident) {
	e.mu.Lock()
	defer e.mu.Unlock()
	r.users--
	if r.users == 0 && r.evicted {
		close(r.idle)
	}
}

func (e *Engine) fill(r *resident, key keys.Key) {
	r.outdated = key.Watch()
	if r.loaded, r.err = e.load(key); errors.Is(r.err, graph.ErrNeverFits) && e.evictOthers(e.life, r) {
		r.loaded, r.err = e.load(key)
	}
	if r.err == nil {
		r.status = r.loaded.Status()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	close(r.ready)
	if r.err != nil {
		e.evict(r) // so that the next user tries again
	}
}

// evictOthers frees the other loaded keys that are not kept, and reports whether there was any. The
// backend evicts from a card by itself, but not from the host memory that keys take.
func (e *Engine) evictOthers(ctx context.Context, own *resident) bool {
	var others []*resident
	e.mu.Lock()
	for _, r := range e.residents {
		if r != own && !r.kept && r.isLoaded() {
			e.evict(r)
			others = append(others, r)
		}
	}
	e.mu.Unlock()
	return len(others) > 0 && !slices.ContainsFunc(others, func(r *resident) bool { return await(ctx, r.freed) != nil })
}

func (e *Engine) load(key keys.Key) (family.Key, error) {
	if err := key.Check(); err != nil {
		return nil, err
	}
	g := e.current()
	defer g.users.Done()
	ctx, span := e.tracer.Tracer(schema.Scope).Start(e.life, "open key", trace.WithAttributes(append(schema.Names("", key.Name, ""), schema.Kind.String(schema.KindSetup))...))
	defer span.End()
	loaded := key.Unopened()
	err := loaded.Open(ctx)
	if err == nil {
		err = loaded.Load(stage.WithLabels(ctx, stage.Labels{Key: key.Name}), g.Graphs, nil)
	}
	if err == nil {
		_ = loaded.Compile(ctx, key.Calculator) // a bad one fails only the jobs that need it
	}
	if err = cmp.Or(key.Check(), blameKey(err)); err != nil {
		return nil, errors.Join(err, loaded.Close())
	}
	e.warn(loaded, key)
	return loaded, nil
}

// blameKey makes a [*family.KeyError] of an error about a file, and leaves its directory out.
func blameKey(err error) error {
	e, ok := errors.AsType[*groth16.InputError](err)
	switch {
	case !ok:
		return err
	case e.Path == "":
		return &family.KeyError{Err: e.Err}
	}
	return &family.KeyError{Err: fmt.Errorf("%s: %w", filepath.Base(e.Path), e.Err)}
}

// evict frees a key once it has no users. The lock is held.
func (e *Engine) evict(r *resident) {
	if r.evicted {
		return
	}
	r.evicted = true
	if r.users == 0 {
		close(r.idle)
	}
	e.closing.Go(func() {
		<-r.ready
		<-r.idle
		if r.err == nil {
			r.closeErr = r.loaded.Close()
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.residents, r.digest)
		close(r.freed)
	})
}

// Load returns once a key is loaded.
func (e *Engine) Load(ctx context.Context, key keys.Key) error {
	r, err := e.use(ctx, key, true)
	if err == nil {
		e.release(r)
	}
	return err
}

// Evict returns once a key's running proofs have ended and it is freed. If ctx
// ends first, that still happens.
func (e *Engine) Evict(ctx context.Context, digest string) error {
	e.mu.Lock()
	r := e.residents[digest]
	if r == nil {
		e.mu.Unlock()
		return nil
	}
	e.evict(r)
	e.mu.Unlock()
	if err := await(ctx, r.freed); err != nil {
		return err
	}
	return r.closeErr
}

// Loaded reports whether a key is, and if so its status.
func (e *Engine) Loaded(digest string) (_ family.Status, loaded bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if r := e.residents[digest]; r != nil && r.isLoaded() {
		return r.status, true
	}
	return family.Status{}, false
}

// HostRoom returns the host memory that is free to a priority, if the partitions
// that the caller has taken on need so much. It is negative while any waits for some.
func (e *Engine) HostRoom(priority stage.Priority, promised int64) int64 {
	host := e.hostPool()
	room := host.Size - max(host.Used, promised)
	switch {
	case priority == stage.Urgent:
		return room
	case host.Waiters > 0:
		return -1
	}
	return room - host.Reserve
}

func (e *Engine) hostPool() graph.PoolStats {
	for _, pool := range e.backend.Pools() {
		if stats := pool.Stats(); stats.Resource == stage.HostMemory {
			return stats
		}
	}
	return graph.PoolStats{}
}
