package timeline

import (
	"cmp"
	"math"
	"strings"
	"time"
	"unicode"
	"unique"

	"go.opentelemetry.io/otel/attribute"

	"github.com/provegraph/provegraph/tracing/internal/otlp"
	"github.com/provegraph/provegraph/tracing/schema"
)

// builder collects spans, with times that count from 1970.
type builder struct {
	spans   map[string]*span  // by ID, so that one exported twice counts once
	parents map[string]string // of the spans outside the schema too
	sensors map[sensor][]reading
}

func newBuilder() *builder {
	return &builder{spans: map[string]*span{}, parents: map[string]string{}, sensors: map[sensor][]reading{}}
}

func (b *builder) add(in otlp.Span) {
	s := &span{
		interval: interval{time.Duration(in.Start), time.Duration(max(in.Start, in.End))},
		id:       in.TraceID + in.SpanID, parent: in.TraceID + in.ParentSpanID,
		name: printable(in.Name), failed: in.Status.Code == otlp.StatusError,
	}
	if _, seen := b.parents[s.id]; seen || in.Start < 0 {
		return
	}
	b.parents[s.id] = s.parent
	for _, a := range in.Attributes {
		s.set(attribute.Key(a.Key), a.Value)
	}
	switch s.kind {
	case schema.KindJob:
		s.item.job = s.id
	case schema.KindStage:
		s.item.job, s.stage = s.parent, cmp.Or(s.stage, s.name)
	case schema.KindWait, schema.KindLease:
		if s.length() == 0 {
			return
		}
		s.item.job = s.parent
	case schema.KindKernel, schema.KindCopy:
		s.device = cmp.Or(s.device, "gpu")
	case otlp.KindSamples:
		b.addSamples(s.device, in.Events)
		return
	default:
		return
	}
	b.spans[s.id] = s
}

func (b *builder) addSamples(device string, events []otlp.Event) {
	for _, event := range events {
		for _, a := range event.Attributes {
			if v := a.Value.Double; v != nil && *v >= 0 && *v < math.MaxInt64 && event.Time >= 0 {
				key := sensor{device, attribute.Key(a.Key)}
				b.sensors[key] = append(b.sensors[key], reading{time.Duration(event.Time), float64(*v)})
			}
		}
	}
}

func (s *span) set(key attribute.Key, v otlp.Value) {
	switch key {
	case schema.Kind:
		s.kind = textOf(v)
	case schema.Item:
		s.item.index = countOf(v)
	case schema.Stage:
		s.stage = textOf(v)
	case schema.After:
		if names := v.Strings(); len(names) <= maxNames {
			for _, name := range names {
				s.after = append(s.after, printable(name))
			}
		}
	case schema.Input:
		s.input = textOf(v)
	case schema.CoresBusy:
		if v.Double != nil && *v.Double >= 0 && *v.Double <= 1 {
			s.coresBusy = float64(*v.Double)
		}
	case schema.Workers:
		s.workers = countOf(v)
	case schema.BatchSize:
		s.batch = countOf(v)
	case schema.WaitFor, schema.Pool:
		s.pool = textOf(v)
	case schema.PoolSize:
		s.size = countOf(v)
	case schema.PoolUnit:
		s.unit = textOf(v)
	case schema.Amount, schema.Bytes, schema.Items:
		s.amount = countOf(v)
	case schema.Device:
		s.device = textOf(v)
	case schema.Direction:
		s.direction = textOf(v)
	case schema.Content:
		s.content = textOf(v)
	case schema.Pinned:
		s.pinned = v.Bool != nil && *v.Bool
	case schema.MutexHeld:
		s.mutexHeld = v.Bool != nil && *v.Bool
	}
}

func textOf(v otlp.Value) string {
	if v.String == nil {
		return ""
	}
	return printable(*v.String)
}

func countOf(v otlp.Value) int64 {
	if v.Int == nil {
		return 0
	}
	return max(0, int64(*v.Int))
}

// printable makes a name from a trace safe for a terminal and a table.
func printable(name string) string {
	const maxLength = 200
	return unique.Make(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, name[:min(len(name), maxLength)])).Value()
}
