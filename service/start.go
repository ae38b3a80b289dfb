package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/engine"
	"github.com/provegraph/provegraph/service/internal/front"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/service/internal/queue"
	"github.com/provegraph/provegraph/service/internal/telemetry"
	"github.com/provegraph/provegraph/service/internal/wait"
	"github.com/provegraph/provegraph/service/internal/worker"
)

// prepare does what fails quickly.
func (s *Service) prepare(context.Context) (err error) {
	if !s.options.NoWorker {
		if _, err := s.options.Config.Topology(nil); err != nil {
			return err
		}
	}
	if s.options.Listen != "" {
		if s.listener, err = listen(s.options); err != nil {
			return err
		}
	}
	if s.options.Cuzk.Listen != "" {
		cuzk, err := s.options.Cuzk.listen()
		if err != nil {
			return badOptions("cuzk's API: %w", err)
		}
		s.cuzk = cuzk
	}
	return nil
}

func (s *Service) openQueue(ctx context.Context) (err error) {
	o := s.options
	if o.Data != "" {
		if s.link, err = queue.Embed(o.Data, int64(o.MinFree), s.log); err != nil {
			return badOptions("the data directory: %w", err)
		}
	} else if s.link, err = queue.Dial(queue.Outside{URL: o.NATS.URL, Credentials: o.NATS.Credentials, CA: o.NATS.CA, Cert: o.NATS.Cert, Key: o.NATS.Key}, s.log); errors.As(err, new(*fs.PathError)) {
		return badOptions("%w", err)
	} else if err != nil {
		return err
	}
	var settings *queue.Settings
	if !o.NoFrontEnd {
		settings = &queue.Settings{KeepResults: o.KeepResults, Replicas: o.NATS.Replicas, Shards: o.NATS.Shards}
	}
	for said := ""; ; said = err.Error() {
		if s.queue, err = queue.Open(ctx, s.link, settings); err == nil {
			break
		} else if errors.Is(err, queue.ErrShards) {
			return badOptions("%w", err)
		}
		if !errors.Is(err, queue.ErrNotSetUp) && !errors.Is(err, queue.ErrUnavailable) || !s.link.Shared() {
			return err
		}
		if err.Error() != said {
			s.log.Warn("waiting for the queue", "cause", err)
		}
		if !wait.Sleep(ctx, time.Second/4) {
			return context.Cause(ctx)
		}
	}
	s.queue.OnEnd = s.ended
	if !s.link.Shared() || o.NATS.AllowUnsynced {
		return nil
	}
	if err = s.link.CheckSyncing(); errors.Is(err, queue.ErrUnsynced) { // by now a quorum is up to answer
		return badOptions("%w: set sync_interval: always in its jetstream block, or accept that with --nats-allow-unsynced", err)
	}
	return err
}

func (s *Service) ended(job *api.Job) {
	s.metrics.Ended(job)
	log := s.log.With("job", job.Id, "key", job.Key, "took", job.Ended.AsTime().Sub(job.Submitted.AsTime()))
	if job.State == api.State_STATE_FAILED {
		log.Warn("failed", "reason", telemetry.Word(job.Reason), "error", job.Message)
	} else {
		log.Info(telemetry.Word(job.State))
	}
}

func (s *Service) openEngine(ctx context.Context) (err error) {
	o := s.options
	if o.NoWorker {
		return nil
	}
	if s.engine, err = engine.Open(o.Config, o.Backend, telemetry.Tap(o.TracerProvider), s.log); err != nil {
		return err
	}
	s.log.Info("proving", "device", s.engine.Backend().String())
	for name := range o.Calculators {
		if key, err := s.catalog.Lookup(ctx, name); err != nil || key.Calculator.Command == nil {
			return badOptions("the calculator of %q: %w", name, cmp.Or(err, errors.New("only a .zkey can have one")))
		}
	}
	// These come first, so that the others leave room for them. A bad one fails only its own jobs.
	for _, key := range s.catalog.Kept(ctx) {
		if err := s.engine.Load(ctx, key); err != nil {
			s.log.Warn("cannot load a WinningPoSt's key", "key", key.Name, "error", err)
		}
	}
	var wanted []keys.Key
	if slices.Contains(o.Preload, "*") {
		if wanted, err = s.catalog.List(ctx); err != nil {
			return badOptions("preloading: %w", err)
		}
	}
	for _, name := range slices.DeleteFunc(slices.Clone(o.Preload), func(name string) bool { return name == "*" }) {
		key, err := s.catalog.Lookup(ctx, name)
		if err != nil {
			return badOptions("preloading: %w", err)
		}
		wanted = append(wanted, key)
	}
	for _, key := range wanted {
		if err := s.engine.Load(ctx, key); errors.As(err, new(*family.KeyError)) {
			return badOptions("preloading: %w", err)
		} else if err != nil {
			return fmt.Errorf("preloading %q: %w", key.Name, err)
		}
	}
	return nil
}

func (s *Service) startFront(ctx context.Context) (err error) {
	if s.options.NoFrontEnd {
		return nil
	}
	if s.roster, err = s.queue.Roster(); err != nil {
		return err
	}
	if _, err := s.catalog.List(ctx); err != nil && s.options.NoWorker { // a worker says so itself
		s.log.Warn("a key is left out", "error", err)
	}
	if !s.queue.Shared() {
		if err := s.queue.Recover(ctx); err != nil {
			return fmt.Errorf("taking up the jobs of the last run: %w", err)
		}
	}
	s.front = front.New(front.Options{
		MaxJobs: s.options.MaxJobs, Patience: min(s.options.KeepResults, time.Hour),
		Queue: s.queue, Roster: s.roster, Catalog: s.catalog, Metrics: s.metrics, Tracer: s.options.TracerProvider.Tracer(schema.Scope), Log: s.log,
	})
	sweeping, stop := context.WithCancel(context.Background())
	s.stopSweeping = stop
	s.background.Go(func() { s.sweep(sweeping) })
	s.metrics.WatchQueue(s.queue, s.roster, s.front.Stranded)
	return nil
}

// sweep also watches over an embedded queue.
func (s *Service) sweep(ctx context.Context) {
	for next := time.Now(); wait.Sleep(ctx, 5*time.Second); {
		if err := s.link.Broken(); err != nil {
			s.fail(err)
			return
		}
		start := time.Now()
		if start.Before(next) {
			continue
		}
		if unfinished, err := s.queue.Sweep(ctx); err == nil {
			s.front.NoteStranded(ctx, unfinished)
			next = start.Add(min(100*time.Since(start), time.Minute)) // a long queue is swept less often
		} else if ctx.Err() == nil {
			s.log.Warn("cannot sweep the queue", "error", err)
		}
	}
}

func (s *Service) startWorker(ctx context.Context) (err error) {
	o := s.options
	if o.NoWorker {
		return nil
	}
	slots := 2
	if backend := s.engine.Backend(); backend.OnCard() {
		slots = 4 * len(backend.Devices())
	}
	s.worker, err = worker.Start(ctx, worker.Options{
		ID: workerID(), Slots: cmp.Or(o.Slots, slots), ShareSlots: o.Slots == 0, DeadAfter: o.DeadAfter,
		Queue: s.queue, Engine: s.engine, Catalog: s.catalog, Metrics: s.metrics, Tracer: o.TracerProvider.Tracer(schema.Scope), Log: s.log,
		Lost: s.fail,
	})
	if err != nil {
		return err
	}
	if s.roster != nil { // before the first request, which the announcement might not be
		s.roster.Note(&queue.Announcement{Worker: s.worker.Describe()})
	}
	s.metrics.WatchWorker(s.worker.Describe)
	return nil
}

// workerID is the host's name and a little more, as one token of a subject.
func workerID() string {
	host, _ := os.Hostname()
	return regexp.MustCompile(`[^\w-]`).ReplaceAllString(cmp.Or(host, "worker"), "-") + "-" + strings.ToLower(rand.Text()[:6])
}
