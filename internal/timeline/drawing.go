package timeline

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/provegraph/provegraph/internal/schema"
)

// Spans beyond these many rows of a lane share one more row, which is drawn as merged.
const (
	maxRows     = 8
	maxJobRows  = 32
	maxWaitRows = 3
)

// drawing is what the page's script draws. draw.js declares the same types.
type drawing struct {
	Wall   time.Duration `json:"wall"`
	Texts  []string      `json:"texts"`
	Groups []laneGroup   `json:"groups"`
	Jobs   []listedJob   `json:"jobs"`

	textIndex map[string]int64
	jobs      map[string]jobOf // by their spans
	onCPU     bool
	colours   map[string]int64
}

// listedJob is what a search finds. Label is an index into Texts.
type listedJob struct {
	Label  int64         `json:"label"`
	ID     string        `json:"id"`
	Start  time.Duration `json:"start"`
	Length time.Duration `json:"length"`
}

// jobOf says what a span of the graph's job is part of. partition is empty if it is the whole.
type jobOf struct{ label, partition string }

type laneGroup struct {
	Name   string  `json:"name"`
	Lanes  []lane  `json:"lanes"`
	Charts []chart `json:"charts"`
}

type lane struct {
	Name string `json:"name"`
	Rows []row  `json:"rows"`
}

// row holds seven numbers for each span: its start, its length, its colour, and
// indexes into Texts of its name, its item, its details and its job.
type row struct {
	Thin   bool    `json:"thin"`
	Merged bool    `json:"merged"`
	Spans  []int64 `json:"spans"`
}

// chart holds a time and a value for each step.
type chart struct {
	Name  string    `json:"name"`
	Unit  string    `json:"unit"`
	Top   float64   `json:"top"`
	Steps []float64 `json:"steps"`
}

// Colours from 0 up are the stages'.
const (
	colourNeutral = -1
	colourFailed  = -2
	colourToken   = -3 // a wait for a pool, or a copy inside the mutex
)

func (t *Trace) draw(r *Report) *drawing {
	d := &drawing{Wall: t.wall, textIndex: map[string]int64{}, jobs: map[string]jobOf{}, onCPU: t.onCPU, colours: map[string]int64{}}
	d.Jobs = make([]listedJob, len(t.jobs))
	for i, j := range t.jobs {
		d.Jobs[i] = listedJob{d.text(j.label), j.id, j.start, j.length()}
		for _, s := range j.spans {
			d.jobs[s.id] = jobOf{j.label, either(j.inParts, s.input, "")}
		}
	}
	for _, s := range t.kinds[schema.KindRefusal] {
		d.Jobs = append(d.Jobs, listedJob{Label: d.text(s.input + " was refused: see Failures"), Length: t.wall})
	}
	host := laneGroup{Name: "Stages on the host", Lanes: []lane{{"jobs", d.rows(t.kinds[schema.KindJob], false)}}}
	for i, s := range t.stages {
		d.colours[s.name] = int64(i)
		host.Lanes = append(host.Lanes, lane{s.name, append(d.rows(s.runs, false), d.rows(s.waits, true)...)})
	}
	d.Groups = append(d.Groups, host)

	for _, device := range t.devices {
		card := laneGroup{Name: device, Lanes: []lane{{"kernels", d.rows(t.on(device, schema.KindKernel), false)}}}
		copies := groupBy(t.on(device, schema.KindCopy), func(s *span) string { return s.direction })
		for _, direction := range slices.Sorted(maps.Keys(copies)) {
			card.Lanes = append(card.Lanes, lane{"copies " + strings.ReplaceAll(direction, "-", " "), d.rows(copies[direction], false)})
		}
		for _, kind := range sensorKinds {
			if readings := t.readings(device, kind.key); len(readings) > 0 {
				top := readings.peak()
				if kind.unit == "%" {
					top = max(top, 100)
				}
				card.Charts = append(card.Charts, newChart(kind.name, kind.unit, top, readings))
			}
		}
		d.Groups = append(d.Groups, card)
	}

	pools, leases := laneGroup{Name: "Pools"}, groupBy(t.kinds[schema.KindLease], poolOf)
	for _, p := range r.Pools {
		pools.Charts = append(pools.Charts, newChart(poolLabel(p.Name, t.onCPU), p.Unit, float64(max(p.Size, p.Peak)), usageOf(leases[p.Name], amountOf)))
	}
	if len(pools.Charts) > 0 {
		d.Groups = append(d.Groups, pools)
	}
	return d
}

func newChart(name, unit string, top float64, u usage) chart {
	c := chart{Name: name, Unit: unit, Top: top}
	for _, r := range u {
		c.Steps = append(c.Steps, float64(r.at), r.value)
	}
	return c
}

// rows puts each span in the first row that is free at its start.
func (d *drawing) rows(spans []*span, thin bool) []row {
	limit := maxRows
	if thin {
		limit = maxWaitRows
	} else if len(spans) > 0 && spans[0].kind == schema.KindJob {
		limit = maxJobRows
	}
	rows, ends := []row{}, []time.Duration{}
	for _, s := range spans {
		i := slices.IndexFunc(ends, func(end time.Duration) bool { return end <= s.start })
		if i < 0 {
			if len(rows) <= limit {
				rows, ends = append(rows, row{Thin: thin}), append(ends, 0)
			} else {
				rows[limit].Merged = true
			}
			i = len(rows) - 1
		}
		name := s.name
		if s.kind == schema.KindJob && d.jobs[s.id].partition != "" {
			name = s.jobID
		} else if s.kind == schema.KindJob && s.input != "" {
			name = s.input[strings.LastIndexAny(s.input, `/\`)+1:]
		} else if s.kind == schema.KindJob {
			name = d.jobs[s.id].label
		} else if s.kind == schema.KindWait && d.onCPU && s.pool == gpuPool {
			name = "wait for a compute slot"
		}
		ends[i] = max(ends[i], s.end)
		rows[i].Spans = append(rows[i].Spans,
			int64(s.start), int64(s.length()), d.colour(s), d.text(name), d.text(d.owner(s)), d.text(details(s)), d.text(d.jobs[s.item.job].label))
	}
	return rows
}

func (d *drawing) text(s string) int64 {
	i, ok := d.textIndex[s]
	if !ok {
		i = int64(len(d.Texts))
		d.textIndex[s], d.Texts = i, append(d.Texts, s)
	}
	return i
}

func (d *drawing) colour(s *span) int64 {
	stage, ok := d.colours[s.stage]
	switch {
	case s.failed:
		return colourFailed
	case s.kind == schema.KindWait && !slices.Contains([]string{schema.WaitQueue, schema.WaitRoom, schema.WaitBatch}, s.pool), s.kind == schema.KindCopy && s.mutexHeld:
		return colourToken
	case s.kind == schema.KindWait || !ok:
		return colourNeutral
	}
	return stage
}

func (d *drawing) owner(s *span) string {
	switch job := d.jobs[s.item.job]; {
	case job.partition != "":
		return job.label + ", partition " + job.partition
	case job.label == "" || s.kind == schema.KindJob:
		return job.label
	default:
		return job.label + ", item " + count(s.item.index)
	}
}

func details(s *span) string {
	var parts []string
	switch s.kind {
	case schema.KindJob:
		parts = []string{plural(s.amount, "item")}
	case schema.KindStage:
		if s.batch > 1 {
			parts = []string{"in a batch of " + count(s.batch)}
		}
	case schema.KindWait:
		parts = []string{"at " + s.stage}
	case schema.KindKernel:
		parts = []string{"in " + cmp.Or(s.stage, "no stage")}
	case schema.KindCopy:
		parts = []string{
			strings.TrimSpace(s.content + " " + quantity(float64(s.amount), unitBytes)),
			quantity(share(time.Duration(s.amount), s.length())*1e9, "B/s"),
			either(s.pinned, "pinned", "pageable"), either(s.mutexHeld, "inside", "outside") + " the mutex",
		}
	}
	if s.failed {
		parts = append(parts, "failed"+either(s.reason == "", "", ": "+s.reason))
	}
	return strings.Join(parts, ", ")
}
