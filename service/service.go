package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service/internal/engine"
	"github.com/provegraph/provegraph/service/internal/front"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/service/internal/queue"
	"github.com/provegraph/provegraph/service/internal/telemetry"
	"github.com/provegraph/provegraph/service/internal/worker"
)

// A Service is a running front end, a worker, or both. It is safe for concurrent use.
type Service struct {
	options Options
	log     *slog.Logger
	metrics *telemetry.Metrics
	catalog *keys.Catalog

	// Each is nil until it has started, or if the service has none.
	listener *listener
	engine   *engine.Engine
	link     *queue.Link
	queue    *queue.Queue
	roster   *queue.Roster
	front    *front.Front
	worker   *worker.Worker
	server   *http.Server

	failure      chan error
	stopSweeping context.CancelFunc
	background   sync.WaitGroup
	stopping     atomic.Bool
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
	s := &Service{options: o, log: o.Logger, catalog: keys.NewCatalog(o.Keys, o.Calculators), stopSweeping: func() {}, failure: make(chan error, 1)}
	for _, step := range []func(context.Context) error{s.prepare, s.openQueue, s.openEngine, s.startFront, s.startWorker, s.serve} {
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

// Failure gives the cause if the service can no longer work, as after a write to a
// disk that something else has filled, or the loss of its last card. Shut it down and
// start another, which takes up its jobs. A lost card needs a new process.
func (s *Service) Failure() <-chan error { return s.failure }

func (s *Service) fail(err error) {
	s.stopping.Store(true)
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

// Shutdown refuses new jobs, finishes the partitions that the worker has and the
// requests under way, and stops. If ctx ends first, the partitions go back to the
// queue. Queued jobs stay there. It may be called again.
func (s *Service) Shutdown(ctx context.Context) (err error) {
	s.life.Lock()
	defer s.life.Unlock()
	if s.stopped {
		return nil
	}
	s.stopped = true
	s.stopping.Store(true)
	if s.front != nil {
		s.front.Refuse()
	}
	if s.link != nil && s.link.Broken() != nil {
		s.link.Close() // so that nothing waits to store a result
	}
	if s.worker != nil {
		s.worker.Drain(ctx)
	}
	if s.front != nil {
		s.front.Release()
	}
	if s.server != nil {
		s.stopServer(ctx)
	} else if s.listener != nil {
		err = s.listener.Close()
	}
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

// stopServer leaves the calls that were released a moment to answer, even if ctx has ended.
func (s *Service) stopServer(ctx context.Context) {
	late, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, cancel) })()
	if s.server.Shutdown(late) != nil {
		_ = s.server.Close() // its error is the listener's, which is closed
	}
}

// serve answers HTTP/1.1, and HTTP/2 with or without TLS.
func (s *Service) serve(context.Context) error {
	if s.listener == nil {
		return nil
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", s.readiness)
	mux.Handle("GET /metrics", s.metrics)
	if s.front != nil {
		s.front.Mount(mux)
	}
	guard := front.Guard{Token: s.options.Token, OnlyLocalNames: s.listener.open, Rate: s.options.Rate, Metrics: s.metrics}
	s.server = &http.Server{
		Handler: guard.Wrap(mux), TLSConfig: s.listener.tls, Protocols: new(http.Protocols),
		ReadTimeout: front.StallTime, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	s.server.Protocols.SetHTTP1(true)
	s.server.Protocols.SetHTTP2(true)
	s.server.Protocols.SetUnencryptedHTTP2(true)
	s.background.Go(func() {
		var err error
		if s.listener.tls != nil {
			err = s.server.ServeTLS(s.listener, "", "")
		} else {
			err = s.server.Serve(s.listener)
		}
		if !errors.Is(err, http.ErrServerClosed) {
			s.fail(fmt.Errorf("listening: %w", err))
		}
	})
	return nil
}

func (s *Service) readiness(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	if s.stopping.Load() {
		http.Error(w, "stopping", http.StatusServiceUnavailable)
	} else if _, err := s.queue.Depth(ctx); err != nil {
		http.Error(w, "the queue does not answer", http.StatusServiceUnavailable)
	} else {
		_, _ = fmt.Fprintln(w, "ok")
	}
}
