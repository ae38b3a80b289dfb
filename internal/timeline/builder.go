package timeline

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
	"unique"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"

	"github.com/provegraph/provegraph/internal/schema"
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

func (b *builder) add(in ptrace.Span, process *string) {
	start, end, trace := time.Duration(in.StartTimestamp()), time.Duration(in.EndTimestamp()), in.TraceID().String()
	s := &span{
		interval: interval{start, max(start, end)},
		id:       trace + in.SpanID().String(), parent: trace + in.ParentSpanID().String(),
		process: process, name: printable(in.Name()), failed: in.Status().Code() == ptrace.StatusCodeError,
	}
	if _, seen := b.parents[s.id]; seen || start < 0 {
		return
	}
	b.parents[s.id] = s.parent
	for key, value := range in.Attributes().All() {
		s.set(attribute.Key(key), value)
	}
	switch s.kind {
	case schema.KindJob, schema.KindRefusal:
		s.item.job, s.reason = s.id, printable(in.Status().Message())
	case schema.KindStage:
		s.item.job, s.stage = s.parent, cmp.Or(s.stage, s.name)
	case schema.KindWait, schema.KindLease:
		if s.length() == 0 {
			return
		}
		s.item.job = s.parent
	case schema.KindKernel, schema.KindCopy:
		s.device = cmp.Or(s.device, "gpu")
	case schema.KindSamples:
		b.addSamples(s, in.Events())
		return
	default:
		return
	}
	b.spans[s.id] = s
}

func (b *builder) addSamples(s *span, events ptrace.SpanEventSlice) {
	for _, event := range events.All() {
		at := time.Duration(event.Timestamp())
		for name, value := range event.Attributes().All() {
			if v := value.Double(); value.Type() == pcommon.ValueTypeDouble && v >= 0 && v < math.MaxInt64 && at >= 0 {
				key := sensor{s.device, attribute.Key(name)}
				b.sensors[key] = append(b.sensors[key], reading{at, v, s.process})
			}
		}
	}
}

// keepOneProcess keeps the process with the most spans, and returns how many others there were.
// Each has its own workers, pools and cards, although their names are the same.
func (b *builder) keepOneProcess() (others int) {
	spans := groupBy(slices.Collect(maps.Values(b.spans)), func(s *span) string { return *s.process })
	kept := slices.MaxFunc(slices.Sorted(maps.Keys(spans)), func(x, y string) int { return len(spans[x]) - len(spans[y]) })
	maps.DeleteFunc(b.spans, func(_ string, s *span) bool { return *s.process != kept })
	for key, readings := range b.sensors {
		b.sensors[key] = slices.DeleteFunc(readings, func(r reading) bool { return *r.process != kept })
	}
	maps.DeleteFunc(b.sensors, func(_ sensor, readings []reading) bool { return len(readings) == 0 })
	return len(spans) - 1
}

func (s *span) set(key attribute.Key, v pcommon.Value) {
	switch key {
	case schema.Kind:
		s.kind = textOf(v)
	case schema.Item:
		s.item.index = countOf(v)
	case schema.Stage:
		s.stage = textOf(v)
	case schema.After:
		var names []string // Jaeger gives a list back as the text of its JSON
		if json.Unmarshal([]byte(v.AsString()), &names) == nil && len(names) <= maxNames {
			for _, name := range names {
				s.after = append(s.after, printable(name))
			}
		}
	case schema.JobID:
		s.jobID = textOf(v)
	case schema.Input:
		s.input = textOf(v)
	case schema.Plan:
		s.plan = unique.Make(v.Str()).Value()
	case schema.CoresBusy:
		if v.Double() >= 0 && v.Double() <= 1 {
			s.coresBusy = v.Double()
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
		s.pinned = v.Bool()
	case schema.MutexHeld:
		s.mutexHeld = v.Bool()
	}
}

func textOf(v pcommon.Value) string { return printable(v.Str()) }

func countOf(v pcommon.Value) int64 { return max(0, v.Int()) }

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
