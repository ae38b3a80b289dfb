package telemetry

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/service/api"
)

// A Recording holds the times of one partition's stages, waits and kernels.
type Recording struct {
	mu    sync.Mutex
	spans []interval
}

type interval struct {
	name, kind, device string
	start, end         time.Time
}

type recordingKey struct{}

// Record returns a context under which a provider from [Tap] notes its spans.
func Record(ctx context.Context) (context.Context, *Recording) {
	r := new(Recording)
	return context.WithValue(ctx, recordingKey{}, r), r
}

// sorted returns the spans of some kinds, by their start.
func (r *Recording) sorted(kinds ...string) []interval {
	r.mu.Lock()
	defer r.mu.Unlock()
	spans := slices.DeleteFunc(slices.Clone(r.spans), func(s interval) bool { return !slices.Contains(kinds, s.kind) })
	slices.SortStableFunc(spans, func(x, y interval) int { return x.start.Compare(y.start) })
	return spans
}

// Timeline returns the stages and the waits that are long enough to see.
func (r *Recording) Timeline(origin time.Time) []*api.Step {
	const shortestWait, most = time.Millisecond, 64
	var steps []*api.Step
	for _, s := range r.sorted(schema.KindStage, schema.KindWait) {
		if wait := s.kind == schema.KindWait; !wait || s.end.Sub(s.start) >= shortestWait && len(steps) < most {
			steps = append(steps, &api.Step{Name: s.name, Wait: wait, Start: durationpb.New(s.start.Sub(origin)), Length: durationpb.New(s.end.Sub(s.start))})
		}
	}
	return steps
}

// busy returns the time for which each device ran at least one of the kernels.
func (r *Recording) busy() map[string]time.Duration {
	busy, until := map[string]time.Duration{}, map[string]time.Time{}
	for _, s := range r.sorted(schema.KindKernel) {
		if from := until[s.device]; s.end.After(from) {
			busy[s.device] += min(s.end.Sub(s.start), s.end.Sub(from))
			until[s.device] = s.end
		}
	}
	return busy
}

// Tap returns a provider that passes everything on to inner, and also serves
// [Record]. A span processor would miss the spans that inner does not sample.
func Tap(inner trace.TracerProvider) trace.TracerProvider { return provider{inner} }

type provider struct{ trace.TracerProvider }

func (p provider) Tracer(name string, options ...trace.TracerOption) trace.Tracer {
	return tracer{p.TracerProvider.Tracer(name, options...), p}
}

type tracer struct {
	trace.Tracer
	provider provider
}

func (t tracer) Start(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	ctx, inner := t.Tracer.Start(ctx, name, options...)
	recording, ok := ctx.Value(recordingKey{}).(*Recording)
	if !ok {
		return ctx, inner
	}
	config := trace.NewSpanStartConfig(options...)
	s := &span{Span: inner, provider: t.provider, recording: recording, interval: interval{
		name: name, start: cmp.Or(config.Timestamp(), time.Now()),
		kind: valueOf(config.Attributes(), schema.Kind), device: valueOf(config.Attributes(), schema.Device),
	}}
	return trace.ContextWithSpan(ctx, s), s
}

func valueOf(attributes []attribute.KeyValue, key attribute.Key) string {
	for _, a := range attributes {
		if a.Key == key {
			return a.Value.AsString()
		}
	}
	return ""
}

type span struct {
	trace.Span
	interval
	provider  provider
	recording *Recording
}

func (*span) IsRecording() bool                      { return true }
func (s *span) TracerProvider() trace.TracerProvider { return s.provider }

func (s *span) End(options ...trace.SpanEndOption) {
	s.Span.End(options...)
	config, ended := trace.NewSpanEndConfig(options...), s.interval
	ended.end = cmp.Or(config.Timestamp(), time.Now())
	s.recording.mu.Lock()
	defer s.recording.mu.Unlock()
	s.recording.spans = append(s.recording.spans, ended)
}
