package graph_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/stage"
)

type recorder struct {
	*tracetest.SpanRecorder
	began time.Time
}

func traced(p ...*graph.Pool) (recorder, graph.Options) {
	r := recorder{tracetest.NewSpanRecorder(), time.Now()}
	return r, graph.Options{Pools: p, TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(r))}
}

// timeline lists the spans that took any time, in seconds of the bubble's clock.
func (r recorder) timeline() (lines []string) {
	for _, s := range r.Ended() {
		set := attribute.NewSet(s.Attributes()...)
		item, _ := set.Value(schema.Item)
		at, _ := set.Value(schema.Stage)
		amount, _ := set.Value(schema.Amount)
		if s.EndTime().After(s.StartTime()) && s.Name() != "job" {
			lines = append(lines, fmt.Sprintf("%s@%s#%d ×%d %v-%v", s.Name(), at.AsString(), item.AsInt64(), amount.AsInt64(),
				s.StartTime().Sub(r.began).Seconds(), s.EndTime().Sub(r.began).Seconds()))
		}
	}
	return lines
}

func (r recorder) named(t *testing.T, name string) sdktrace.ReadOnlySpan {
	for _, s := range r.Ended() {
		if s.Name() == name {
			return s
		}
	}
	require.FailNow(t, "no span named "+name)
	return nil
}

func second(context.Context, stage.Item, int) error { time.Sleep(time.Second); return nil }

func TestSpans(t *testing.T) {
	bubble(t, "follow the schema, also in a fused group", func(t *testing.T) {
		r, options := traced(counting(t, stage.VRAM, 9))
		var inStage trace.SpanContext
		g := diamond(t, options, step(nil, asInput(stage.VRAM)), step(func(ctx context.Context, _ stage.Item, _ int) error {
			inStage = trace.SpanContextFromContext(ctx)
			return nil
		}), step(nil), graph.Group{Name: "g", Nodes: []string{"left", "right", "join"}})
		_, err := g.Submit(t.Context(), 2, graph.WithPriority(stage.Urgent), graph.WithAttributes(attribute.Bool("mine", true)))
		require.NoError(t, err)
		for name, want := range map[string][]attribute.KeyValue{
			"job":        {schema.Kind.String("job"), schema.Items.Int(1), schema.Priority.String("urgent"), attribute.Bool("mine", true)},
			"join":       {schema.Kind.String("stage"), schema.Item.Int(0), schema.Stage.String("join"), schema.After.StringSlice([]string{"left", "right"}), schema.Workers.Int(1)},
			"wait queue": {schema.Kind.String("wait"), schema.Item.Int(0), schema.Stage.String("fork"), schema.WaitFor.String("queue")},
			"lease vram": {
				schema.Kind.String("lease"), schema.Item.Int(0), schema.Stage.String("fork"), schema.Amount.Int(2),
				schema.Pool.String("vram"), schema.PoolSize.Int(9), schema.PoolUnit.String("bytes"),
			},
		} {
			assert.ElementsMatch(t, want, r.named(t, name).Attributes(), name)
		}
		assert.Equal(t, r.named(t, "left").SpanContext(), inStage)
		for _, s := range r.Ended() {
			assert.Equal(t, schema.Scope, s.InstrumentationScope().Name)
			if s.Name() != "job" {
				assert.Equal(t, r.named(t, "job").SpanContext(), s.Parent(), s.Name())
			}
		}
	})
	bubble(t, "tell waiting for tokens from working, and show each amount held", func(t *testing.T) {
		r, options := traced(counting(t, stage.VRAM, 3))
		g := chain(t, options, step(func(_ context.Context, item stage.Item, _ int) error {
			time.Sleep(time.Second)
			return item.Lease(stage.VRAM).Return(1)
		}, asInput(stage.VRAM)), step(second))
		require.NoError(t, <-submit(t.Context(), g, stage.Normal, 3, 3))
		assert.ElementsMatch(t, []string{
			"a@a#0 ×0 0-1", "b@b#0 ×0 1-2", "lease vram@a#0 ×3 0-1", "lease vram@a#0 ×2 1-2",
			"wait vram@a#1 ×3 0-2", "a@a#1 ×0 2-3", "b@b#1 ×0 3-4", "lease vram@a#1 ×3 2-3", "lease vram@a#1 ×2 3-4",
		}, r.timeline())
	})
	bubble(t, "tell waiting for a worker from waiting for room", func(t *testing.T) {
		r, options := traced()
		require.NoError(t, <-submit(t.Context(), chain(t, options, step(nil), step(second)), stage.Normal, 1, 2, 3))
		assert.Subset(t, r.timeline(), []string{"wait queue@b#1 ×0 0-1", "wait room@a#2 ×0 0-1"})
	})
	bubble(t, "show time yielded as a wait", func(t *testing.T) {
		r, options := traced(counting(t, stage.GPU, 1))
		in := graph.Input[int]()
		g := start(t, in, graph.Then(in, "a", step(func(ctx context.Context, item stage.Item, _ int) error {
			time.Sleep(time.Second)
			return item.Lease(stage.GPU).Yield(ctx)
		}, asInput(stage.GPU)), graph.Workers(2)), options)
		low := submit(t.Context(), g, stage.Low, 1)
		require.NoError(t, <-submit(t.Context(), g, stage.Urgent, 1))
		require.NoError(t, <-low)
		assert.Subset(t, r.timeline(), []string{"a@a#0 ×0 0-2", "wait gpu@a#0 ×1 1-2", "lease gpu@a#0 ×1 0-1"})
	})
	bubble(t, "keep a panic's value out of the status", func(t *testing.T) {
		r, options := traced()
		g := chain(t, options, step(func(context.Context, stage.Item, int) error { panic("secret") }))
		require.Error(t, <-submit(t.Context(), g, stage.Normal, 1))
		for _, name := range []string{"a", "job"} {
			assert.Equal(t, sdktrace.Status{Code: codes.Error, Description: "stage a, item 0: panic with a value of type string"}, r.named(t, name).Status())
			assert.Empty(t, r.named(t, name).Events())
		}
	})
}
