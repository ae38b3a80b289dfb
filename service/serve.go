package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/provegraph/provegraph/service/internal/front"
)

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
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	s.answer(s.listener, guard.Wrap(mux), protocols)
	return nil
}

// serveCuzk answers only HTTP/2 without TLS, which is what Curio speaks and no browser does.
func (s *Service) serveCuzk(context.Context) error {
	if s.cuzk == nil {
		return nil
	}
	handler, err := s.front.Cuzk(front.Guard{Clients: s.options.Cuzk.Allow, Rate: s.options.Rate, Metrics: s.metrics})
	if err == nil {
		s.answer(s.cuzk, handler, new(http.Protocols))
	}
	return err
}

// answer serves a listener in the background, with HTTP/2 without TLS beside the other protocols.
func (s *Service) answer(l *listener, handler http.Handler, protocols *http.Protocols) {
	protocols.SetUnencryptedHTTP2(true)
	l.server = &http.Server{
		Handler: handler, TLSConfig: l.tls, Protocols: protocols,
		ReadTimeout: front.StallTime, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	if l.open {
		l.server.ConnContext = front.Identify
	}
	s.background.Go(func() {
		var err error
		if l.tls != nil {
			err = l.server.ServeTLS(l, "", "")
		} else {
			err = l.server.Serve(l)
		}
		if !errors.Is(err, http.ErrServerClosed) {
			s.fail(fmt.Errorf("listening: %w", err))
		}
	})
}

// stop leaves the calls that were released a moment to answer, even if ctx has ended. l may be nil.
func (l *listener) stop(ctx context.Context) error {
	switch {
	case l == nil:
		return nil
	case l.server == nil:
		return l.Close()
	}
	late, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, cancel) })()
	if l.server.Shutdown(late) != nil {
		_ = l.server.Close() // its error is the listener's, which is closed
	}
	return nil
}

func (s *Service) readiness(w http.ResponseWriter, _ *http.Request) {
	if s.stopping.Load() {
		http.Error(w, "stopping", http.StatusServiceUnavailable)
	} else if s.queue.Check() != nil {
		http.Error(w, "the queue does not answer", http.StatusServiceUnavailable)
	} else {
		_, _ = fmt.Fprintln(w, "ok")
	}
}
