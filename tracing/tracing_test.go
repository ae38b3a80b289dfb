package tracing_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"

	"github.com/provegraph/provegraph/internal/otlp"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/tracing"
)

const parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-"

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") || name == "TRACEPARENT" {
			_ = os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}

// emit runs a session of n spans, and returns its warnings.
func emit(t *testing.T, options tracing.Options, n int) []string {
	warnings := make(chan error, 100)
	options.Warn = func(err error) { warnings <- err }
	session, err := tracing.Start(t.Context(), options)
	require.NoError(t, err)
	for range n {
		_, span := session.Provider().Tracer("test").Start(tracing.WithParent(t.Context()), "the span")
		span.End()
	}
	require.NoError(t, session.Close())
	require.NoError(t, session.Close())
	var texts []string
	for len(warnings) > 0 {
		texts = append(texts, (<-warnings).Error())
	}
	return texts
}

func contents(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

type receiver struct {
	collector.UnimplementedTraceServiceServer
	spans atomic.Int64
}

func (r *receiver) Export(_ context.Context, request *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	r.spans.Add(int64(strings.Count(request.String(), "the span")))
	return &collector.ExportTraceServiceResponse{}, nil
}

// listen points the exporter at a new port on loopback.
func listen(t *testing.T, protocol string) net.Listener {
	l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+l.Addr().String())
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
	return l
}

func serveHTTP(t *testing.T) *atomic.Int64 {
	var spans atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, "/v1/traces", r.URL.Path)
		spans.Add(int64(strings.Count(string(body), "the span")))
	}))
	t.Cleanup(server.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
	return &spans
}

func TestCollector(t *testing.T) {
	t.Run("nothing is recorded unless asked", func(t *testing.T) {
		session, err := tracing.Start(t.Context(), tracing.Options{})
		require.NoError(t, err)
		_, span := session.Provider().Tracer("test").Start(t.Context(), "the span")
		assert.False(t, span.IsRecording())
		assert.False(t, session.Exporting())
		assert.NoError(t, session.Close())
	})
	t.Run("receives over HTTP by default", func(t *testing.T) {
		spans := serveHTTP(t)
		assert.Empty(t, emit(t, tracing.Options{}, 3))
		assert.EqualValues(t, 3, spans.Load())
	})
	t.Run("receives over gRPC", func(t *testing.T) {
		l, server, r := listen(t, "grpc"), grpc.NewServer(), &receiver{}
		collector.RegisterTraceServiceServer(server, r)
		go func() { _ = server.Serve(l) }()
		defer server.Stop()
		assert.Empty(t, emit(t, tracing.Options{}, 3))
		assert.EqualValues(t, 3, r.spans.Load())
	})
	for name, value := range map[string]string{"OTEL_SDK_DISABLED": "true", "OTEL_TRACES_EXPORTER": "none", "TRACEPARENT": parent + "00"} {
		t.Run(name+" can keep spans from it, but not from the file", func(t *testing.T) {
			spans, path := serveHTTP(t), filepath.Join(t.TempDir(), "trace")
			t.Setenv(name, value)
			emit(t, tracing.Options{File: path}, 1)
			assert.Zero(t, spans.Load())
			assert.Contains(t, contents(t, path), "the span")
		})
	}
	for _, protocol := range []string{"grpc", "http/protobuf"} {
		t.Run("one that refuses "+protocol+" costs one warning", func(t *testing.T) {
			require.NoError(t, listen(t, protocol).Close())
			assert.Len(t, emit(t, tracing.Options{}, 2000), 1)
		})
		t.Run("one that never answers "+protocol+" is abandoned, even with the queue full", func(t *testing.T) {
			listen(t, protocol)
			t.Setenv("OTEL_BSP_MAX_QUEUE_SIZE", "8")
			t.Setenv("OTEL_BSP_EXPORT_TIMEOUT", "3600000")
			t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000")
			warnings := emit(t, tracing.Options{}, 2000)
			require.Len(t, warnings, 1)
			assert.Contains(t, warnings[0], "within 500ms")
		})
	}
	t.Run("what overflows the queue is counted and reported", func(t *testing.T) {
		const emitted = 20_000
		spans := serveHTTP(t)
		t.Setenv("OTEL_BSP_MAX_QUEUE_SIZE", "8")
		warnings := emit(t, tracing.Options{}, emitted)
		require.NotEmpty(t, warnings)
		assert.Regexp(t, fmt.Sprint("^", emitted-spans.Load(), " spans have been dropped"), warnings[len(warnings)-1])
	})
	for name, value := range map[string]string{"OTEL_EXPORTER_OTLP_PROTOCOL": "pigeon", "OTEL_EXPORTER_OTLP_ENDPOINT": "no-scheme"} {
		t.Run("a bad "+name+" costs a warning that names it", func(t *testing.T) {
			serveHTTP(t)
			t.Setenv(name, value)
			warnings := emit(t, tracing.Options{}, 1)
			require.Len(t, warnings, 1)
			assert.Contains(t, warnings[0], name)
		})
	}
}

func TestFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.jsonl")
	t.Run("holds OTLP JSON under the parent from the environment", func(t *testing.T) {
		t.Setenv("TRACEPARENT", parent+"01")
		session, err := tracing.Start(t.Context(), tracing.Options{File: path})
		require.NoError(t, err)
		_, span := session.Provider().Tracer("test").Start(tracing.WithParent(t.Context()), "the span", trace.WithTimestamp(time.Unix(1, 0)),
			trace.WithAttributes(attribute.Int("i", 0), attribute.Bool("b", false), attribute.Float64("f", math.Inf(-1)), attribute.StringSlice("s", []string{"x"})))
		span.SetStatus(codes.Error, "why")
		span.End(trace.WithTimestamp(time.Unix(2, 0)))
		require.NoError(t, session.Close())

		head, spans, _ := strings.Cut(contents(t, path), `"scopeSpans":`)
		assert.Contains(t, head, `{"key":"service.name","value":{"stringValue":"provegraph"}}`)
		assert.JSONEq(t, `[{"scope": {"name": "test"}, "spans": [{
			"traceId": "0af7651916cd43dd8448eb211c80319c", "parentSpanId": "b7ad6b7169203331", "spanId": "`+span.SpanContext().SpanID().String()+`",
			"name": "the span", "kind": 1, "startTimeUnixNano": "1000000000", "endTimeUnixNano": "2000000000",
			"attributes": [
				{"key": "i", "value": {"intValue": "0"}}, {"key": "b", "value": {"boolValue": false}},
				{"key": "f", "value": {"doubleValue": "-Infinity"}}, {"key": "s", "value": {"arrayValue": {"values": [{"stringValue": "x"}]}}}
			],
			"status": {"message": "why", "code": 2}}]}]`, strings.TrimSuffix(spans, "}]}\n"))
	})
	t.Run("drops no span of a burst", func(t *testing.T) {
		emit(t, tracing.Options{File: path}, 100_000)
		assert.Equal(t, 100_000, strings.Count(contents(t, path), "the span"))
	})
	t.Run("is refused at the start if it cannot be created", func(t *testing.T) {
		_, err := tracing.Start(t.Context(), tracing.Options{File: filepath.Join(path, "below")})
		assert.ErrorContains(t, err, path)
	})
}

func TestWithParentPrefersTheCaller(t *testing.T) {
	t.Setenv("TRACEPARENT", parent+"01")
	own := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1}, SpanID: trace.SpanID{2}})
	assert.Equal(t, own, trace.SpanContextFromContext(tracing.WithParent(trace.ContextWithSpanContext(t.Context(), own))))
}

func TestSampleCard(t *testing.T) {
	// sample lets 250 readings fall due, of which the third fails.
	sample := func(t *testing.T, options tracing.Options) (session *tracing.Session, reads int) {
		synctest.Test(t, func(t *testing.T) {
			var err error
			session, err = tracing.Start(t.Context(), options)
			require.NoError(t, err)
			stop := otlp.SampleCard(t.Context(), session.Provider(), "cuda:0", 10*time.Millisecond, func() ([]attribute.KeyValue, error) {
				if reads++; reads == 3 {
					return nil, errors.New("busy")
				}
				return []attribute.KeyValue{schema.Power.Float64(300), schema.PCIeRx.Float64(-1), schema.Utilisation.Float64(0)}, nil
			})
			time.Sleep(2495 * time.Millisecond)
			stop()
		})
		return session, reads
	}
	t.Run("stores each good reading, without its unknown fields", func(t *testing.T) {
		session, _ := sample(t, tracing.Options{Record: true})
		var events []int
		for _, span := range session.TakeSpans() {
			events = append(events, len(span.Events()))
			assert.Len(t, span.Events()[0].Attributes, 2)
		}
		assert.Equal(t, []int{99, 100, 50}, events)
		assert.Empty(t, session.TakeSpans())
	})
	t.Run("leaves the card alone when nothing is recorded", func(t *testing.T) {
		_, reads := sample(t, tracing.Options{})
		assert.Zero(t, reads)
	})
}
