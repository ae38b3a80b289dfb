package timeline_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/internal/timeline"
	"github.com/provegraph/provegraph/stage"
)

func TestFailuresIncludeRefusedInputsAndHaveReasons(t *testing.T) {
	r := chain(sleep(ms), sleep(ms), sleep(ms))
	r.submit = func(ctx context.Context, g *graph.Graph[int, int], spans trace.TracerProvider) {
		_, _ = g.Submit(stage.WithLabels(ctx, stage.Labels{Job: "a", Input: "good.json"}), 1)
		_, _ = g.Submit(stage.WithLabels(ctx, stage.Labels{Job: "b", Input: "bad.json"}), -1)
		_, span := spans.Tracer(schema.Scope).Start(ctx, "refuse input",
			trace.WithAttributes(schema.Kind.String(schema.KindRefusal), schema.Input.String("cut.json")))
		span.SetStatus(codes.Error, "it is cut short\x1b")
		span.End()
	}
	var text strings.Builder
	require.NoError(t, r.run(t).Analyze().WriteSummary(&text))
	assert.Regexp(t, `^2 jobs .*; 2 failed, counting 1 input refused\.`, text.String())
	assert.Regexp(t, `job 2 \(bad.json\) +.*planted failure\n +cut.json +it is cut short\x{FFFD}\n`, text.String())
	assert.Contains(t, text.String(), "\nStages\n")
	assert.NotContains(t, text.String(), "Critical path")
}

func TestAServicesPartitionsAreNotJobs(t *testing.T) {
	r := chain(sleep(ms), sleep(ms), sleep(ms))
	r.submit = func(ctx context.Context, g *graph.Graph[int, int], _ trace.TracerProvider) {
		attempt := func(job, partition string, item int) {
			_, _ = g.Submit(stage.WithLabels(ctx, stage.Labels{Job: job, Input: partition}), item)
		}
		attempt("first", "0", -1)
		attempt("first", "1", 1)
		attempt("first", "0", 1)
		attempt("second", "0", 1)
		attempt("second", "1", -1)
	}
	jobs := r.run(t).Analyze().Jobs
	assert.Equal(t, 2, jobs.Latency.Count)
	assert.Equal(t, 7*ms, jobs.Latency.Max)
	assert.EqualValues(t, 4, jobs.Items)
	require.Len(t, jobs.Failures, 1)
	assert.Equal(t, timeline.Failure{Of: "job 2 (second), partition 1", Reason: jobs.Failures[0].Reason}, jobs.Failures[0])
	assert.Contains(t, jobs.Failures[0].Reason, "planted failure")
}
