package tracing

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/internal/otlp"
)

// fileSink is a span processor that writes a line for each batch. When the
// disk falls far behind it blocks, rather than drop a span.
type fileSink struct {
	sdktrace.SpanProcessor
}

func newFileSink(ctx context.Context, path string) (*fileSink, error) {
	if info, err := os.Stat(path); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		ctx = context.WithoutCancel(ctx) // only a pipe makes us wait, for its reader
	}
	f, err := inputfile.AwaitOpen(ctx, func() (io.WriteCloser, error) {
		if path == inputfile.Standard {
			return leftOpen{os.Stdout}, nil
		}
		if atomicfile.IsStream(path) { // such as /dev/stdout, behind which may be a log
			return os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		}
		return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600) // times and counts of terms tell something of a witness
	})
	if err != nil {
		return nil, fmt.Errorf("creating the trace file: %w", err)
	}
	return &fileSink{sdktrace.NewBatchSpanProcessor(&lineWriter{file: f}, sdktrace.WithBlocking(),
		sdktrace.WithMaxQueueSize(queueSize), sdktrace.WithMaxExportBatchSize(256), sdktrace.WithBatchTimeout(time.Second))}, nil
}

type leftOpen struct{ io.Writer }

func (leftOpen) Close() error { return nil }

// OnEnd passes on unsampled spans too, which the batcher would ignore.
func (s *fileSink) OnEnd(span sdktrace.ReadOnlySpan) { s.SpanProcessor.OnEnd(sampled{span}) }

func (s *fileSink) close() error {
	if err := s.Shutdown(context.Background()); err != nil {
		return fmt.Errorf("writing the trace file: %w", err)
	}
	return nil
}

type sampled struct{ sdktrace.ReadOnlySpan }

func (s sampled) SpanContext() trace.SpanContext {
	c := s.ReadOnlySpan.SpanContext()
	return c.WithTraceFlags(c.TraceFlags().WithSampled(true))
}

// lineWriter is an exporter that stops at its first error, and keeps it for
// Shutdown.
type lineWriter struct {
	file io.WriteCloser
	err  error
}

func (w *lineWriter) ExportSpans(_ context.Context, spans []sdktrace.ReadOnlySpan) error {
	if w.err != nil || len(spans) == 0 {
		return nil
	}
	var line []byte
	if line, w.err = otlp.Line(spans); w.err == nil {
		_, w.err = w.file.Write(line)
	}
	return nil
}

func (w *lineWriter) Shutdown(context.Context) error { return cmp.Or(w.err, w.file.Close()) }
