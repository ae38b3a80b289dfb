// Package worker takes partitions from the queue, as far as it has their keys and
// room for them, and proves them.
package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/engine"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/service/internal/queue"
	"github.com/provegraph/provegraph/service/internal/telemetry"
	"github.com/provegraph/provegraph/service/internal/wait"
)

// Options are all required.
type Options struct {
	ID    string
	Slots int
	// ShareSlots lets a partition take part of a slot if it is small, needs a core for its witness, or shares a pass over its key.
	ShareSlots bool
	DeadAfter  time.Duration

	Queue   *queue.Queue
	Engine  *engine.Engine
	Catalog *keys.Catalog
	Metrics *telemetry.Metrics
	Tracer  trace.Tracer
	Log     *slog.Logger
	// Lost hears why, when no device is left and the worker has stopped taking work.
	Lost func(error)
}

// A Worker runs from [Start] until [Worker.Drain].
type Worker struct {
	Options
	post *queue.Post

	pulling, proving   context.Context
	stopPulling, abort context.CancelFunc
	takingAll          context.Context // ends when only urgent tasks are taken, or none
	stopTakingAll      context.CancelFunc
	loops, tasks       sync.WaitGroup
	poke, news         chan struct{} // for the puller and for the announcer
	unknown            chan struct{} // tells the scanner of a task whose key the worker lacks
	stopWatching       func()
	tapped             []*lane // those with a tap, by when they were last asked; only the puller uses it

	complaint string // the last that the catalog made; only scan uses it

	mu      sync.Mutex
	changed sync.Cond // signalled when running does
	keys    []keys.Key
	routes  map[queue.Route]keys.Key
	lanes   map[queue.Lane]*lane
	running map[*running]struct{}
	loners  int    // those of them that run alone
	lastKey string // the digest of the last task's key, unless that is kept
}

// Start reads the keys, and begins to work.
func Start(ctx context.Context, o Options) (*Worker, error) {
	w := &Worker{
		Options: o, poke: make(chan struct{}, 1), news: make(chan struct{}, 1), unknown: make(chan struct{}, 1),
		lanes: map[queue.Lane]*lane{}, running: map[*running]struct{}{},
	}
	w.changed.L = &w.mu
	w.pulling, w.stopPulling = context.WithCancel(context.Background())
	w.takingAll, w.stopTakingAll = context.WithCancel(w.pulling)
	w.proving, w.abort = context.WithCancel(context.Background())
	w.scan(o.Catalog.List(ctx))
	var err error
	if w.stopWatching, err = o.Queue.WatchLanes(w.wake); err != nil {
		return nil, err
	}
	if err = w.discover(ctx); err == nil || errors.Is(err, queue.ErrUnavailable) { // a later scan tries again
		w.post, err = o.Queue.Post(o.ID, w.Describe, w.obey)
	}
	if err != nil {
		w.stopWatching()
		return nil, err
	}
	w.loops.Go(w.announce)
	w.loops.Go(w.rescan)
	w.tasks.Go(w.pull)
	return w, nil
}

func (w *Worker) announce() {
	const gap = queue.AnnounceEvery / 4
	for wait.SleepOr(w.proving, queue.AnnounceEvery-gap, w.news) {
		w.post.Announce()
		wait.Sleep(w.proving, gap)
	}
}

// Describe returns the worker's state at this moment.
func (w *Worker) Describe() *api.Worker {
	d := w.Engine.Describe()
	d.Id, d.Slots, d.Draining = w.ID, uint32(w.Slots), w.takingAll.Err() != nil
	w.mu.Lock()
	defer w.mu.Unlock()
	for r := range w.running {
		d.Running = append(d.Running, r.JobID)
	}
	for _, key := range w.keys {
		k := key.Describe()
		k.Workers = []string{w.ID}
		if _, loaded := w.Engine.Loaded(key.Digest); loaded {
			k.Loaded = k.Workers
		}
		d.Keys = append(d.Keys, k)
	}
	return d
}

func (w *Worker) obey(order *queue.Order) error {
	if order.Evict {
		return w.Engine.Evict(w.proving, order.Digest)
	}
	w.mu.Lock()
	key, has := w.routes[queue.Route{Digest: order.Digest}]
	w.mu.Unlock()
	if !has {
		return fmt.Errorf("%w: its files have changed", keys.ErrNotFound)
	}
	return w.Engine.Load(w.proving, key)
}

// TakeOnlyUrgent leaves all other tasks in the queue from now on.
func (w *Worker) TakeOnlyUrgent() {
	w.stopTakingAll()
	wait.Signal(w.news)
}

// Busy reports whether the worker has a task, or knows of an urgent one that it can take.
func (w *Worker) Busy() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, l := range w.lanes {
		if l.Priority == api.Priority_PRIORITY_URGENT && !l.oldest.IsZero() && w.Queue.Connected() {
			return true
		}
	}
	return len(w.running) > 0
}

// Drain takes no more work, and waits for what it has. When ctx ends it gives
// that back to the queue instead.
func (w *Worker) Drain(ctx context.Context) {
	w.stopPulling()
	wait.Signal(w.news)
	defer context.AfterFunc(ctx, w.abort)()
	w.tasks.Wait()
	w.abort()
	w.loops.Wait()
	w.post.Close()
	w.stopWatching()
}
