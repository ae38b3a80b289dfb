package timeline

import (
	"fmt"
	"io"
	"slices"
	"time"
)

// measure is one figure of a report, for comparing.
type measure struct {
	name, text string
	value      float64
}

func (r *Report) measures() []measure {
	var list []measure
	addTime := func(name string, d time.Duration) { list = append(list, measure{name, duration(d), float64(d)}) }
	addShare := func(name string, s float64) { list = append(list, measure{name, percent(s), s}) }
	list = append(list, measure{"items", count(r.Jobs.Items), float64(r.Jobs.Items)})
	addTime("wall time", r.Wall)
	addTime("wall time per item", r.Wall/time.Duration(max(1, r.Jobs.Items)))
	addTime("job latency, median", r.Jobs.Latency.Median)
	addTime("job latency, p95", r.Jobs.Latency.P95)
	addTime("gaps between jobs", r.Jobs.Gaps.Total)
	for _, c := range r.Cards {
		addShare(c.Device+" busy", c.BusyShare)
		addShare(c.Device+" busy, steady state", c.SteadyShare)
	}
	if len(r.Transfers) > 0 {
		var inside time.Duration
		for _, x := range r.Transfers {
			if x.MutexHeld {
				inside += x.Time.Total
			}
		}
		addTime("copies inside the mutex", inside)
	}
	for _, s := range r.Stages {
		addTime(s.Name+" work, median", s.Work.Median)
		addTime(s.Name+" wait, median", s.Wait.Median)
	}
	for _, p := range r.Pools {
		list = append(list, measure{p.Name + " peak", quantity(float64(p.Peak), p.Unit), float64(p.Peak)})
	}
	return list
}

// WriteComparison writes a before-and-after table of two reports, and the
// bottleneck of each.
func WriteComparison(w io.Writer, before, after *Report) error {
	const absent = "-"
	t := table{Text: 1, Head: []string{"", "before", "after", "change"}}
	later := after.measures()
	for _, old := range before.measures() {
		i := slices.IndexFunc(later, func(m measure) bool { return m.name == old.name })
		switch {
		case i < 0:
			t.add(old.name, old.text, absent)
			continue
		case old.value == 0 || old.value == later[i].value:
			t.add(old.name, old.text, later[i].text)
		default:
			t.add(old.name, old.text, later[i].text, fmt.Sprintf("%+.0f%%", 100*(later[i].value/old.value-1)))
		}
		later = slices.Delete(later, i, i+1)
	}
	for _, added := range later {
		t.add(added.name, absent, added.text)
	}
	_, err := fmt.Fprintf(w, "%s\nBefore: %s %s\nAfter:  %s %s\n", t.text(""),
		before.headline(), before.Bottleneck.Explanation, after.headline(), after.Bottleneck.Explanation)
	return err
}
