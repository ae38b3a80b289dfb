package pipelines_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/internal/timeline"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/tracing"
)

// Only a failing test waits this long.
const jaegerPatience, jaegerPoll = 2 * time.Minute, 50 * time.Millisecond

var noKeepAlive = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// jaegerConfig has only the servers that the test needs, since Jaeger's default ones have fixed ports.
const jaegerConfig = `yaml:
receivers: {otlp: {protocols: {grpc: {endpoint: %q}, http: {endpoint: %q}}}}
exporters: {jaeger_storage_exporter: {trace_storage: memory}}
extensions:
  jaeger_storage: {backends: {memory: {memory: {max_traces: 100}}}}
  jaeger_query: {storage: {traces: memory}, http: {endpoint: %q}, grpc: {endpoint: %q}}
service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines: {traces: {receivers: [otlp], exporters: [jaeger_storage_exporter]}}
  telemetry: {metrics: {level: none}, logs: {level: error}}`

// startJaeger returns the loopback address of Jaeger's collector for each protocol, and that of its queries.
func startJaeger(t *testing.T) (collectors map[string]string, query string) {
	program, at := fixture.Program(t, filepath.Join(fixture.Root(), ".tools", "bin", "jaeger"), "jaeger"), fixture.FreeAddresses(4)
	cmd := exec.CommandContext(t.Context(), program, "--config", fmt.Sprintf(jaegerConfig, at[0], at[1], at[2], at[3]))
	// Jaeger traces itself, by default to a port that may be someone else's.
	cmd.Env = []string{"OTEL_TRACES_SAMPLER=always_off", "OTEL_EXPORTER_OTLP_ENDPOINT=http://" + at[0]}
	cmd.Stderr = os.Stderr
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	for _, address := range at {
		require.Eventually(t, func() bool {
			conn, err := net.Dial("tcp", address)
			return err == nil && conn.Close() == nil
		}, jaegerPatience, jaegerPoll)
	}
	return map[string]string{"grpc": at[0], "http/protobuf": at[1]}, at[2]
}

func get[T any](t require.TestingT, url string) (body T) {
	response, err := noKeepAlive.Get(url)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	require.Equal(t, http.StatusOK, response.StatusCode)
	require.NoError(t, json.NewDecoder(response.Body).Decode(&body))
	return body
}

type jaegerSpan struct {
	SpanID, OperationName string
	References            []struct{ SpanID string }
	Tags                  []struct {
		Key   string
		Value json.RawMessage
	}
}

func (s jaegerSpan) tag(key string) string {
	for _, tag := range s.Tags {
		if tag.Key == key {
			return string(tag.Value)
		}
	}
	return ""
}

func TestJaegerReceivesEveryStageOfAJob(t *testing.T) {
	collectors, query := startJaeger(t)
	for protocol, collector := range collectors {
		t.Run("over "+protocol, func(t *testing.T) {
			t.Setenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", protocol)
			t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "")
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+collector)
			t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "50")
			session, err := tracing.Start(t.Context(), tracing.Options{Record: true})
			require.NoError(t, err)
			defer func() { require.NoError(t, session.Close()) }()

			prover := open(t, onCPU, pipelines.WithTracerProvider(session.Provider()))
			key, witness := load(t, prover, fixture.Nested)
			ctx, caller := session.Provider().Tracer("caller").Start(context.Background(), "caller")
			_, err = prover.ProveAll(ctx, key, []stages.Source{witness, witness, witness})
			require.NoError(t, err)
			caller.End()

			nodes := topologyOf(t, onCPU)
			require.EventuallyWithT(t, func(c *assert.CollectT) {
				items := stagesOfJob(c, query, caller.SpanContext())
				assert.Len(c, items, len(nodes))
				for name := range nodes {
					assert.ElementsMatch(c, []string{"0", "1", "2"}, items[name], name)
				}
			}, jaegerPatience, jaegerPoll)

			own, err := timeline.FromSpans(session.TakeSpans())
			require.NoError(t, err)
			for _, api := range []string{"/api/traces/", "/api/v3/traces/"} {
				require.EventuallyWithT(t, func(c *assert.CollectT) {
					download := get[json.RawMessage](c, "http://"+query+api+caller.SpanContext().TraceID().String())
					read, err := timeline.Read(bytes.NewReader(download))
					require.NoError(c, err)
					assertSameReport(c, own.Analyze(), read.Analyze())
				}, jaegerPatience, jaegerPoll)
			}
		})
	}
}

func TestJaegerKeepsAFailuresReasonThatIsNotUTF8(t *testing.T) {
	collectors, query := startJaeger(t)
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "http/protobuf")
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "http://"+collectors["http/protobuf"]+"/v1/traces")
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "50")
	session, err := tracing.Start(t.Context(), tracing.Options{Warn: func(err error) { t.Error(err) }})
	require.NoError(t, err)
	defer func() { require.NoError(t, session.Close()) }()
	prover := open(t, onCPU, pipelines.WithTracerProvider(session.Provider()))
	key, _ := load(t, prover, fixture.Nested)
	ctx, caller := session.Provider().Tracer("caller").Start(context.Background(), "caller")
	_, err = prover.Prove(ctx, key, stages.WitnessFile("caf\xe9.wtns"))
	require.Error(t, err)
	caller.End()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		read, err := timeline.Read(bytes.NewReader(get[json.RawMessage](c, "http://"+query+"/api/traces/"+caller.SpanContext().TraceID().String())))
		require.NoError(c, err)
		failures := read.Analyze().Jobs.Failures
		require.Len(c, failures, 1)
		assert.Contains(c, failures[0].Reason, "caf\uFFFD.wtns")
	}, jaegerPatience, jaegerPoll)
}

// assertSameReport allows for Jaeger's microseconds.
func assertSameReport(t require.TestingT, want, got *timeline.Report) {
	work := func(r *timeline.Report) (total time.Duration) {
		for _, step := range r.CriticalPath {
			total += step.Duration
		}
		return total
	}
	assert.Equal(t, want.Jobs.Items, got.Jobs.Items)
	assert.InEpsilon(t, work(want), work(got), 0.3, "the critical path")
	var text strings.Builder
	require.NoError(t, got.WriteText(&text))
	assert.NotRegexp(t, `(?i)vram|gpu[^-]`, text.String(), "on the CPU")
}

// stagesOfJob returns the items of each stage span under the caller's job.
func stagesOfJob(t require.TestingT, query string, caller trace.SpanContext) map[string][]string {
	traces := get[struct {
		Data []struct{ Spans []jaegerSpan }
	}](t, "http://"+query+"/api/traces/"+caller.TraceID().String()).Data
	require.Len(t, traces, 1)
	children := map[string][]jaegerSpan{}
	for _, span := range traces[0].Spans {
		for _, parent := range span.References {
			children[parent.SpanID] = append(children[parent.SpanID], span)
		}
	}
	jobs := children[caller.SpanID().String()]
	require.Len(t, jobs, 1)
	items := map[string][]string{}
	for _, span := range children[jobs[0].SpanID] {
		if span.tag(string(schema.Kind)) == `"`+schema.KindStage+`"` {
			items[span.OperationName] = append(items[span.OperationName], span.tag(string(schema.Item)))
		}
	}
	return items
}
