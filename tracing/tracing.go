// Package tracing sets up OpenTelemetry for a process that runs stage graphs.
//
// [Start] returns a [Session] whose provider sends spans to any of three
// places: the collector that the OTEL_EXPORTER_OTLP_* variables name, a file of
// OTLP JSON lines, and memory. When none is asked for, the provider does
// nothing. It changes no global, so pass the provider to the graph.
//
//	session, err := tracing.Start(ctx, tracing.Options{File: "trace.jsonl"})
//	...
//	defer session.Close()
//	g, err := plan.Start(graph.Options{TracerProvider: session.Provider()})
//	...
//	out, err := g.Submit(tracing.WithParent(ctx), in)
//
// `provegraph timeline` analyses the file, and package timeline what the session recorded.
package tracing

import (
	"context"
	"log/slog"
	"os"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/provegraph/provegraph/internal/version"
)

// Options say where spans go, apart from a collector.
type Options struct {
	// File is created or truncated, and receives every span.
	File string
	// Record keeps every span in memory until [Session.TakeSpans].
	Record bool
	// Warn is called from any goroutine: once if spans cannot be sent to the collector, and with a count
	// if one that works has missed some, at most once a minute and at the end. The default logs through package slog.
	Warn func(error)
}

// A Session owns a tracer provider and the places its spans go.
type Session struct {
	provider  trace.TracerProvider
	recorder  *recorder
	file      *fileSink
	collector *collector
	close     func() error
}

// Start returns a session. It fails only if the file cannot be created: it does
// not wait for a collector, and one that is dead or misconfigured costs a warning.
func Start(ctx context.Context, options Options) (*Session, error) {
	s := &Session{provider: noop.NewTracerProvider()}
	s.close = sync.OnceValue(s.shutDown)

	var sinks []sdktrace.TracerProviderOption
	if options.File != "" {
		var err error
		if s.file, err = newFileSink(ctx, options.File); err != nil {
			return nil, err
		}
		sinks = append(sinks, sdktrace.WithSpanProcessor(s.file))
	}
	if options.Record {
		s.recorder = &recorder{}
		sinks = append(sinks, sdktrace.WithSpanProcessor(s.recorder))
	}
	if len(sinks) > 0 {
		// What the caller chose not to sample stays from the collector only.
		sinks = append(sinks, sdktrace.WithSampler(sdktrace.ParentBased(sdktrace.AlwaysSample(),
			sdktrace.WithRemoteParentNotSampled(recordOnly{}), sdktrace.WithLocalParentNotSampled(recordOnly{}))))
	}
	if options.Warn == nil {
		options.Warn = func(err error) { slog.Warn(err.Error()) }
	}
	s.collector = newCollector(ctx, options.Warn)
	if s.collector != nil {
		sinks = append(sinks, sdktrace.WithSpanProcessor(s.collector))
	}
	if len(sinks) > 0 {
		// An error is about a malformed variable, and leaves the rest usable.
		process, _ := resource.New(ctx, resource.WithAttributes(
			attribute.String("service.name", "provegraph"), attribute.String("service.version", version.Number())),
			resource.WithHost(), resource.WithProcessPID(), resource.WithTelemetrySDK(), resource.WithFromEnv())
		s.provider = sdktrace.NewTracerProvider(append(sinks, sdktrace.WithResource(process))...)
	}
	return s, nil
}

// Provider returns the provider to create spans with.
func (s *Session) Provider() trace.TracerProvider { return s.provider }

// Exporting reports whether spans go to a file or a collector.
func (s *Session) Exporting() bool { return s.file != nil || s.collector != nil }

// TakeSpans returns the spans that have ended since it was last called, for
// timeline.FromSpans. It returns nil without [Options.Record].
func (s *Session) TakeSpans() []sdktrace.ReadOnlySpan {
	if s.recorder == nil {
		return nil
	}
	return s.recorder.take()
}

// Close writes the rest of the file, and gives the collector half a second to
// take what is left for it. Its error is only ever about the file. It may be
// called again.
func (s *Session) Close() error { return s.close() }

func (s *Session) shutDown() error {
	if s.collector != nil {
		s.collector.close()
	}
	if s.file != nil {
		return s.file.close()
	}
	return nil
}

// WithParent returns ctx with the span that the TRACEPARENT and TRACESTATE
// variables name as its parent, unless ctx already has one.
func WithParent(ctx context.Context) context.Context {
	if trace.SpanContextFromContext(ctx).IsValid() {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{
		"traceparent": os.Getenv("TRACEPARENT"),
		"tracestate":  os.Getenv("TRACESTATE"),
	})
}

type recordOnly struct{}

func (recordOnly) Description() string { return "RecordOnly" }

func (recordOnly) ShouldSample(p sdktrace.SamplingParameters) sdktrace.SamplingResult {
	return sdktrace.SamplingResult{Decision: sdktrace.RecordOnly, Tracestate: trace.SpanContextFromContext(p.ParentContext).TraceState()}
}
