package tracing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

const (
	queueSize    = 1 << 15 // spans that may wait for a file or a collector
	closeTimeout = 500 * time.Millisecond
)

// collector exports in the background, and drops what it cannot deliver.
type collector struct {
	exporter sdktrace.SpanExporter
	batcher  sdktrace.SpanProcessor
	warn     func(error)

	abandoned context.Context // done once close has stopped waiting
	abandon   context.CancelFunc
}

// otlpSetting returns the variable for traces, or else the general one.
func otlpSetting(name string) string {
	return strings.TrimSpace(cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name)))
}

func collectorWanted() bool {
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return false
	}
	if exporters := os.Getenv("OTEL_TRACES_EXPORTER"); exporters != "" {
		return strings.Contains(strings.ToLower(exporters), "otlp")
	}
	return otlpSetting("ENDPOINT") != ""
}

// newCollector returns nil unless the environment asks for a collector properly.
func newCollector(ctx context.Context, warn func(error)) *collector {
	if !collectorWanted() {
		return nil
	}
	protocol := cmp.Or(strings.ToLower(otlpSetting("PROTOCOL")), "http/protobuf")
	var once sync.Once
	c := &collector{warn: func(err error) {
		once.Do(func() { warn(fmt.Errorf("spans are not reaching the OTLP collector over %s: %w", protocol, err)) })
	}}
	var err error
	if c.exporter, err = newExporter(ctx, protocol); err != nil {
		c.warn(err)
		return nil
	}
	c.abandoned, c.abandon = context.WithCancel(context.Background())
	var options []sdktrace.BatchSpanProcessorOption
	if os.Getenv("OTEL_BSP_MAX_QUEUE_SIZE") == "" { // one proof can have more spans than the default
		options = append(options, sdktrace.WithMaxQueueSize(queueSize))
	}
	c.batcher = sdktrace.NewBatchSpanProcessor(c, options...)
	return c
}

// newExporter turns retries off, so that a refused connection fails at once.
func newExporter(ctx context.Context, protocol string) (sdktrace.SpanExporter, error) {
	// The exporters would quietly use their default in place of a bad endpoint.
	if endpoint := otlpSetting("ENDPOINT"); endpoint != "" {
		if u, err := url.Parse(endpoint); err != nil || u.Host == "" && u.Scheme != "unix" {
			return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL, such as http://localhost:4318")
		}
	}
	switch protocol {
	case "grpc":
		return otlptracegrpc.New(ctx, otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig{}))
	case "http/protobuf", "http/json":
		return otlptracehttp.New(ctx, otlptracehttp.WithRetry(otlptracehttp.RetryConfig{}))
	}
	return nil, errors.New("OTEL_EXPORTER_OTLP_PROTOCOL must be grpc, http/protobuf or http/json")
}

// ExportSpans never fails, or the SDK would log each failure.
func (c *collector) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	if c.abandoned.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.abandoned, cancel)()
	if err := c.exporter.ExportSpans(ctx, spans); err != nil {
		c.warn(err)
	}
	return nil
}

func (c *collector) Shutdown(ctx context.Context) error { return c.exporter.Shutdown(ctx) }

func (c *collector) close() {
	defer c.abandon()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if err := c.batcher.Shutdown(ctx); err != nil {
		c.warn(fmt.Errorf("it had not taken them all within %v", closeTimeout))
	}
}
