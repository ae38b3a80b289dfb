package service

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/engine"
	"github.com/provegraph/provegraph/service/internal/front"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/service/internal/queue"
	"github.com/provegraph/provegraph/service/internal/telemetry"
	"github.com/provegraph/provegraph/service/internal/wait"
	"github.com/provegraph/provegraph/service/internal/worker"
)

// A Service is a running front end, a worker, or both. It is safe for concurrent use.
type Service struct {
	options Options
	log     *slog.Logger
	metrics *telemetry.Metrics
	catalog *keys.Catalog

	// Each is nil until it has started, or if the service has none.
	listener, cuzk *listener
	engine         *engine.Engine
	link           *queue.Link
	queue          *queue.Queue
	roster         *queue.Roster
	front          *front.Front
	worker         *worker.Worker

	failure      chan error
	stopSweeping context.CancelFunc
	background   sync.WaitGroup
	stopping     atomic.Bool
	failed       atomic.Bool
	life         sync.Mutex // held while it reloads or shuts down
	stopped      bool
}

// Start returns a service that is ready. ctx bounds only the start, which reads
// every key once, and waits for outside servers to have a leader and for a front end
// to have made the queue. A fault in the settings is a [*pipelines.ConfigError], or wraps
// [ErrBadOptions].
func Start(ctx context.Context, o Options) (*Service, error) {
	o, err := o.complete()
	if err != nil {
		return nil, err
	}
	s := &Service{
		options: o, log: o.Logger, metrics: telemetry.NewMetrics(), catalog: keys.NewCatalog(o.Keys, o.Params, o.Calculators),
		stopSweeping: func() {}, failure: make(chan error, 1),
	}
	for _, step := range []func(context.Context) error{s.prepare, s.openQueue, s.openEngine, s.startFront, s.startWorker, s.serve, s.serveCuzk} {
		if err := step(ctx); err != nil {
			now, cancel := context.WithCancel(ctx)
			cancel()
			return nil, errors.Join(err, s.Shutdown(now))
		}
	}
	return s, nil
}

// URL returns where the service listens, as a client takes it, or "".
func (s *Service) URL() string {
	if s.listener == nil {
		return ""
	}
	return s.listener.url
}

// CuzkAddress returns where the service answers cuzk's API, as Curio's settings take it, or "".
func (s *Service) CuzkAddress() string {
	if s.cuzk == nil {
		return ""
	}
	return s.cuzk.url
}

// Failure gives the cause if the service can no longer work, as after a write to a
// disk that something else has filled, or the loss of its last card. Shut it down and
// start another, which takes up its jobs. A lost card needs a new process.
func (s *Service) Failure() <-chan error { return s.failure }

func (s *Service) fail(err error) {
	s.stopping.Store(true)
	s.failed.Store(true)
	select {
	case s.failure <- err:
	default:
	}
}

// Reload checks a configuration and sends new proofs through its graph, while the
// old one drains and the keys stay loaded. The device and its resources cannot
// change. After an error nothing has.
func (s *Service) Reload(config pipelines.Config) error {
	s.life.Lock()
	defer s.life.Unlock()
	switch {
	case s.stopped:
		return errors.New("the service has stopped")
	case s.engine == nil:
		return errors.New("the service has no worker, and so no graph")
	}
	return s.engine.Reload(config)
}

// Shutdown finishes the partitions that the worker has and the requests under way, and
// stops. Until then it still takes and proves urgent jobs, and refuses all others. If ctx ends
// first, the partitions go back to the queue. Queued jobs stay there. It may be called again.
func (s *Service) Shutdown(ctx context.Context) (err error) {
	s.life.Lock()
	defer s.life.Unlock()
	if s.stopped {
		return nil
	}
	s.stopped = true
	s.stopping.Store(true)
	if s.link != nil && s.link.Broken() != nil {
		s.failed.Store(true)
		s.link.Close() // so that nothing waits to store a result
	}
	s.refuseAndFinish(ctx, api.Priority_PRIORITY_NORMAL)
	s.refuseAndFinish(ctx, api.Priority_PRIORITY_URGENT) // one may have come in the last moment
	if s.worker != nil {
		s.worker.Drain(ctx)
		s.link.StopCleanly()
	}
	if s.front != nil {
		s.front.Release()
	}
	err = errors.Join(s.listener.stop(ctx), s.cuzk.stop(ctx))
	s.stopSweeping()
	s.background.Wait()
	if s.link != nil {
		s.link.Close()
	}
	if s.engine != nil {
		err = errors.Join(err, s.engine.Close())
	}
	return err
}

// refuseAndFinish turns away jobs up to a priority, and waits until nothing runs and nothing urgent waits.
func (s *Service) refuseAndFinish(ctx context.Context, priority api.Priority) {
	if s.front != nil {
		s.front.Refuse(priority)
	}
	if s.worker != nil {
		s.worker.TakeOnlyUrgent()
	}
	for !s.failed.Load() && (s.front != nil && s.front.Busy() || s.worker != nil && s.worker.Busy()) {
		if !wait.Sleep(ctx, 10*time.Millisecond) {
			return
		}
	}
}
