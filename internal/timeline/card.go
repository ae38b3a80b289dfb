package timeline

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/provegraph/provegraph/internal/schema"
)

// Causes of idleness that name no stage.
const (
	idleInMutex  = "copy inside the mutex"
	idleCopy     = "copy"
	idleNoJob    = "no job"
	idleFinished = "after the last kernel"
	idleOther    = "between stages"
)

var sensorKinds = []struct {
	key        attribute.Key
	name, unit string
}{
	{schema.Power, "power", "W"},
	{schema.Utilisation, "utilisation", "%"},
	{schema.PCIeRx, "PCIe in", "B/s"},
	{schema.PCIeTx, "PCIe out", "B/s"},
	{schema.MemoryUsed, "memory used", unitBytes},
}

func (t *Trace) on(device, kind string) []*span {
	return filter(t.kinds[kind], func(s *span) bool { return s.device == device })
}

// readings returns a sensor's samples within the trace.
func (t *Trace) readings(device string, key attribute.Key) usage {
	return slices.DeleteFunc(slices.Clone(t.sensors[sensor{device, key}]), func(r reading) bool { return r.at < 0 || r.at > t.wall })
}

func (t *Trace) card(device string) Card {
	kernels := t.on(device, schema.KindKernel)
	busy := cover(kernels)
	c := Card{
		Device: device, Busy: busy.length(),
		BusyShare: share(busy.length(), t.wall), SteadyShare: share(busy.length(), busy.hull().length()),
		Kernels: []Kernel{}, Idle: []Idle{}, LongestGaps: []Gap{}, Sensors: []Sensor{},
	}
	for name, spans := range groupBy(kernels, func(s *span) string { return s.name }) {
		c.Kernels = append(c.Kernels, Kernel{name, lengths(spans)})
	}
	slices.SortFunc(c.Kernels, func(a, b Kernel) int { return longestFirst(a.Durations, b.Durations, a.Name, b.Name) })
	for _, kind := range sensorKinds {
		if readings := t.readings(device, kind.key); len(readings) > 0 {
			s := Sensor{Name: kind.name, Unit: kind.unit, Peak: readings.peak()}
			for _, r := range readings {
				s.Mean += r.value
			}
			s.Mean /= float64(len(readings))
			c.Sensors = append(c.Sensors, s)
		}
	}
	if len(busy) > 0 {
		t.explainGaps(&c, kernels, set{{0, t.wall}}.minus(busy))
	}
	return c
}

func (t *Trace) explainGaps(c *Card, kernels []*span, gaps set) {
	const longest = 10
	var (
		e       = t.newExplainer(c.Device)
		byCause = map[string][]time.Duration{}
		jobGaps set
	)
	for _, gap := range gaps {
		var next *span
		if i := sort.Search(len(kernels), func(i int) bool { return kernels[i].start >= gap.end }); i < len(kernels) {
			next = kernels[i]
			if i > 0 && kernels[i-1].item.job != next.item.job {
				jobGaps = append(jobGaps, gap)
			}
		}
		parts := e.explain(gap, next)
		for _, part := range parts {
			byCause[part.Cause] = append(byCause[part.Cause], part.Duration)
		}
		main := slices.MaxFunc(parts, func(a, b Gap) int { return cmp.Compare(a.Duration, b.Duration) })
		c.LongestGaps = append(c.LongestGaps, Gap{gap.start, gap.length(), main.Cause})
	}
	for cause, times := range byCause {
		c.Idle = append(c.Idle, Idle{cause, summarise(times)})
	}
	slices.SortFunc(c.Idle, func(a, b Idle) int { return longestFirst(a.Durations, b.Durations, a.Cause, b.Cause) })
	slices.SortStableFunc(c.LongestGaps, func(a, b Gap) int { return cmp.Compare(b.Duration, a.Duration) })
	c.LongestGaps = slices.Clone(c.LongestGaps[:min(len(c.LongestGaps), longest)])
	c.JobGaps = lengths(jobGaps)
}

// explainer says what a card's next kernel was waiting for.
type explainer struct {
	inMutex set
	copies  map[itemKey]set
	jobs    map[string][]*span
	runs    map[*span][]activity
}

type activity struct {
	cause string
	when  set
}

func (t *Trace) newExplainer(device string) *explainer {
	copies := t.on(device, schema.KindCopy)
	e := &explainer{
		inMutex: cover(filter(copies, func(s *span) bool { return s.mutexHeld })),
		copies:  map[itemKey]set{},
		jobs:    groupBy(t.kinds[schema.KindJob], func(s *span) string { return s.id }),
		runs:    map[*span][]activity{},
	}
	for item, spans := range groupBy(copies, func(s *span) itemKey { return s.item }) {
		e.copies[item] = cover(spans)
	}
	return e
}

// explain splits a gap by cause. next is nil after the last kernel.
func (e *explainer) explain(gap interval, next *span) []Gap {
	if next == nil {
		return []Gap{{Cause: idleFinished, Duration: gap.length()}}
	}
	var parts []Gap
	rest := set{gap}
	take := func(cause string, when set) {
		if d := rest.intersect(when).length(); d > 0 {
			parts, rest = append(parts, Gap{Cause: cause, Duration: d}), rest.minus(when)
		}
	}
	take(idleInMutex, e.inMutex)
	take(idleCopy, e.copies[next.item])
	for run := next.run; run != nil && len(rest) > 0; run = run.previous {
		for _, a := range e.activities(run) {
			take(a.cause, a.when)
		}
	}
	for _, job := range e.jobs[next.item.job] {
		take(idleNoJob, set{{0, job.start}})
	}
	take(idleOther, set{gap})
	return parts
}

func (e *explainer) activities(run *span) []activity {
	if e.runs[run] == nil {
		list := []activity{{"host work in " + run.stage, run.working()}}
		for what, waits := range groupBy(run.waits, poolOf) {
			list = append(list, activity{"wait for " + what + " at " + run.stage, cover(waits)})
		}
		slices.SortFunc(list, func(a, b activity) int { return cmp.Compare(a.cause, b.cause) })
		e.runs[run] = list
	}
	return e.runs[run]
}
