package bench

import (
	"context"
	"errors"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/timeline"
	"github.com/provegraph/provegraph/pipelines"
)

// Tuning times a user's inputs under one configuration after another, and verifies every proof.
// It loads the key again only when a configuration needs that.
type Tuning struct {
	NewKey func() family.Key
	Inputs []family.Input
	// Each run is timed for at least Slice, and all of them should end by Deadline.
	Slice    time.Duration
	Deadline time.Time

	backend  *device.Backend
	device   device.Options
	key      family.Key
	loadedBy *pipelines.Prover
	runs     int
	spent    time.Duration
}

// Describe loads the key, and returns its status with the number of cards.
func (t *Tuning) Describe(ctx context.Context, config pipelines.Config) (_ family.Status, cards int, _ error) {
	g, err := t.start(ctx, config, noop.NewTracerProvider())
	if err != nil {
		return family.Status{}, 0, err
	}
	if t.backend.OnCard() {
		cards = len(t.backend.Devices())
	}
	return t.key.Status(), cards, g.Close()
}

func (t *Tuning) start(ctx context.Context, config pipelines.Config, tracer trace.TracerProvider) (_ *family.Graphs, err error) {
	if options := config.BackendOptions(); t.backend == nil || options != t.device {
		if err := t.Close(); err != nil {
			return nil, err
		}
		if t.backend, err = device.Open(options); errors.Is(err, device.ErrBadOptions) {
			return nil, &pipelines.ConfigError{Path: "resources", Err: err}
		} else if t.device = options; err != nil {
			return nil, err
		}
	}
	g, err := family.Start(config, pipelines.WithTracerProvider(tracer), pipelines.WithBackend(t.backend))
	if err != nil || t.key != nil && g.PlansLike(t.loadedBy) {
		return g, err
	}
	err = t.closeKey()
	t.key, t.loadedBy = t.NewKey(), g.Prover
	if err == nil {
		err = t.key.Open(ctx)
	}
	if err == nil {
		err = t.key.Load(ctx, g, nil)
	}
	if err != nil {
		return nil, errors.Join(err, t.closeKey(), g.Close())
	}
	return g, nil
}

func (t *Tuning) closeKey() (err error) {
	if t.key != nil {
		err, t.key = t.key.Close(), nil
	}
	return err
}

// Close frees the key and the device.
func (t *Tuning) Close() error {
	err := t.closeKey()
	if t.backend != nil {
		err, t.backend = errors.Join(err, t.backend.Close()), nil
	}
	return err
}

// RunsLeft estimates how many more runs end before the deadline.
func (t *Tuning) RunsLeft() int {
	return int(time.Until(t.Deadline) / max(t.Slice, t.spent/time.Duration(max(t.runs, 1))))
}

// Rate returns the proofs a second in the steady state.
func (t *Tuning) Rate(ctx context.Context, config pipelines.Config) (float64, error) {
	return t.run(ctx, config, noop.NewTracerProvider())
}

// Advice returns the setting that the trace of a run says to change, or "".
func (t *Tuning) Advice(ctx context.Context, config pipelines.Config) (string, error) {
	spans := tracetest.NewSpanRecorder()
	if _, err := t.run(ctx, config, sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))); err != nil {
		return "", err
	}
	traced, err := timeline.FromSpans(spans.Ended())
	if err != nil {
		return "", err
	}
	return traced.Analyze().Bottleneck.Setting, nil
}

func (t *Tuning) run(ctx context.Context, config pipelines.Config, tracer trace.TracerProvider) (_ float64, err error) {
	defer func(start time.Time) { t.runs, t.spent = t.runs+1, t.spent+time.Since(start) }(time.Now())
	g, err := t.start(ctx, config, tracer)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, g.Close()) }()
	const least = 8
	l := load{lanes: g.Window(t.key), count: least, warmUp: t.Slice / 3, time: t.Slice}
	steady, err := l.run(ctx, func(ctx context.Context, i int) error { return proveInput(ctx, g, t.key, t.Inputs[i%len(t.Inputs)]) })
	return steady.PerSecond, err
}
