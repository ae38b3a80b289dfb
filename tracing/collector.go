package tracing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

const (
	// queueSize is how many spans may wait for a file or a collector: some seconds of a card's smallest proofs.
	queueSize = 1 << 18
	// exportSize lets a collector that is some milliseconds away keep up with those.
	exportSize   = 4096
	closeTimeout = 500 * time.Millisecond
	reportEvery  = time.Minute
)

// collector exports in the background, and counts what it cannot deliver.
type collector struct {
	sdktrace.SpanProcessor // which batches
	exporter               sdktrace.SpanExporter
	warn                   func(error) // of the first failure only
	report                 func(error)

	size             int64 // of the queue
	waiting, dropped atomic.Int64

	mu         sync.Mutex
	reached    bool // an export has succeeded
	reported   int64
	reportedAt time.Time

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
	c := &collector{report: warn, size: queueSize, warn: func(err error) {
		once.Do(func() { warn(fmt.Errorf("spans are not reaching the OTLP collector over %s: %w", protocol, err)) })
	}}
	var err error
	if c.exporter, err = newExporter(ctx, protocol); err != nil {
		c.warn(err)
		return nil
	}
	c.abandoned, c.abandon = context.WithCancel(context.Background())
	if size, err := strconv.ParseInt(os.Getenv("OTEL_BSP_MAX_QUEUE_SIZE"), 10, 32); err == nil && size > 0 {
		c.size = size
	}
	batch, _ := strconv.Atoi(os.Getenv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE"))
	c.SpanProcessor = sdktrace.NewBatchSpanProcessor(exporter{c},
		sdktrace.WithMaxQueueSize(int(c.size)), sdktrace.WithMaxExportBatchSize(min(cmp.Or(max(batch, 0), exportSize), int(c.size))))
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

// OnEnd drops a span if the queue is full, which the batcher would do without counting.
func (c *collector) OnEnd(span sdktrace.ReadOnlySpan) {
	if !span.SpanContext().IsSampled() {
		return
	}
	if c.waiting.Add(1) > c.size {
		c.waiting.Add(-1)
		c.dropped.Add(1)
		return
	}
	c.SpanProcessor.OnEnd(span)
}

// exporter is the collector as its batcher sees it.
type exporter struct{ c *collector }

func (e exporter) Shutdown(ctx context.Context) error { return e.c.exporter.Shutdown(ctx) }

// ExportSpans never fails, or the SDK would log each failure.
func (e exporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	c := e.c
	if c.abandoned.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.abandoned, cancel)()
	err := c.exporter.ExportSpans(ctx, spans)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.abandoned.Err() != nil {
		return nil // close has counted them
	}
	c.waiting.Add(-int64(len(spans)))
	if err != nil {
		c.dropped.Add(int64(len(spans)))
		c.warn(err)
		return nil
	}
	c.reached = true
	if time.Since(c.reportedAt) > reportEvery {
		c.reportDrops()
	}
	return nil
}

// reportDrops gives the total if it has risen. The lock is held.
func (c *collector) reportDrops() {
	if dropped := c.dropped.Load(); dropped > c.reported {
		c.reported, c.reportedAt = dropped, time.Now()
		c.report(fmt.Errorf("%d spans have been dropped, because the OTLP collector did not take them in time: sample fewer with OTEL_TRACES_SAMPLER", dropped))
	}
}

func (c *collector) close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	err := c.Shutdown(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.abandon()
	c.dropped.Add(c.waiting.Load())
	if c.reached {
		c.reportDrops()
	} else if err != nil {
		c.warn(fmt.Errorf("it had not taken them all within %v", closeTimeout))
	}
}
