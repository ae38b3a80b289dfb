package graph

import (
	"context"
	"runtime"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/internal/topology"
	"github.com/provegraph/provegraph/stage"
)

// An interval is a wait or a hold. Intervals are noted under the locks and
// become spans outside them, so that a slow exporter holds up no scheduling.
type interval struct {
	what       string
	amount     int64
	start, end time.Time // end is zero while it lasts
}

func (j *job) startSpan(ctx context.Context) (context.Context, trace.Span) {
	labels := stage.LabelsOf(ctx)
	ctx, span := j.engine.tracer.Start(ctx, schema.KindJob, trace.WithAttributes(slices.Concat(
		schema.Names(labels.Job, labels.Key, labels.Input), j.attributes, []attribute.KeyValue{
			schema.Kind.String(schema.KindJob),
			schema.Items.Int(len(j.items)),
			schema.Priority.String(j.priority.String()),
		})...))
	if span.IsRecording() {
		span = jobSpan{span, time.Now(), cpuTime()}
	}
	return ctx, span
}

// jobSpan notes at its end how busy the cores were.
type jobSpan struct {
	trace.Span
	start time.Time
	used  time.Duration
}

func (s jobSpan) End(options ...trace.SpanEndOption) {
	if used, wall := cpuTime()-s.used, time.Since(s.start); used > 0 && wall > 0 {
		s.SetAttributes(schema.CoresBusy.Float64(min(used.Seconds()/wall.Seconds()/float64(runtime.GOMAXPROCS(0)), 1)))
	}
	s.Span.End(options...)
}

func (t *task) startStageSpan(n *node) (context.Context, trace.Span) {
	j := t.item.job
	return j.engine.tracer.Start(j.ctx, n.Name, trace.WithAttributes(
		schema.Kind.String(schema.KindStage),
		schema.Item.Int(t.item.index),
		schema.Stage.String(n.Name),
		schema.After.StringSlice(slices.DeleteFunc(names(n.inputs), func(name string) bool { return name == topology.Input })),
		schema.Workers.Int(t.workers()),
	))
}

// waitFor notes what the task waits for from now on: nothing, if what is empty.
func (t *task) waitFor(d *domain, what string, amount int64) {
	if !t.item.job.traced {
		return
	}
	now := d.clock()
	n := len(t.waits)
	if n > 0 && t.waits[n-1].end.IsZero() {
		last := &t.waits[n-1]
		if last.what == what {
			return
		}
		last.end = now
		if last.start.Equal(now) {
			n--
			t.waits = t.waits[:n]
		}
	}
	switch {
	case what == "":
	case n > 0 && t.waits[n-1].what == what && t.waits[n-1].end.Equal(now):
		t.waits[n-1].end = time.Time{}
	default:
		t.waits = append(t.waits, interval{what: what, amount: amount, start: now})
	}
}

func (t *task) emitWaits() {
	for _, w := range t.waits {
		t.item.emit(schema.KindWait, w.what, t.name(), w, schema.WaitFor.String(w.what))
	}
	t.waits = nil
}

func (h *holding) emitSpans() {
	r := h.pool.resource
	for _, held := range h.history {
		if held.amount > 0 {
			h.task.item.emit(schema.KindLease, r.Name, h.stage, held,
				schema.Pool.String(r.Name), schema.PoolSize.Int64(h.size), schema.PoolUnit.String(r.Unit()))
		}
	}
}

func (it *item) emit(kind, subject, stage string, v interval, attributes ...attribute.KeyValue) {
	if v.end.IsZero() {
		v.end = time.Now()
	}
	attributes = append(attributes, schema.Kind.String(kind), schema.Item.Int(it.index), schema.Stage.String(stage))
	if v.amount > 0 {
		attributes = append(attributes, schema.Amount.Int64(v.amount))
	}
	_, span := it.job.engine.tracer.Start(it.job.ctx, kind+" "+subject, trace.WithTimestamp(v.start), trace.WithAttributes(attributes...))
	span.End(trace.WithTimestamp(v.end))
}
