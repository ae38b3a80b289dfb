package timeline

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// maxListed bounds the rows of a table that could have very many.
const maxListed = 12

// WriteText writes the whole report as tables.
func (r *Report) WriteText(w io.Writer) error { return r.write(w, r.tables()) }

// WriteSummary writes the verdict, any failures, the stages, the plans and the cards' busy shares.
func (r *Report) WriteSummary(w io.Writer) error {
	return r.write(w, slices.DeleteFunc(r.tables(), func(t table) bool { return !t.inSummary }))
}

func (r *Report) write(w io.Writer, tables []table) error {
	text := fmt.Sprintf("%s\n%s\n", r.headline(), r.Bottleneck.Explanation)
	for _, t := range tables {
		text += fmt.Sprintf("\n%s\n%s", t.Title, t.text("  "))
	}
	_, err := io.WriteString(w, text)
	return err
}

// WriteStages writes a short table: each stage's median work and wait, and the
// wall time.
func (r *Report) WriteStages(w io.Writer) error {
	t := table{Text: 1, Head: []string{"stage", "work", "wait"}}
	for _, s := range r.Stages {
		t.add(s.Name, duration(s.Work.Median), duration(s.Wait.Median))
	}
	t.add("wall time", duration(r.Wall))
	_, err := io.WriteString(w, t.text(""))
	return err
}

func (r *Report) headline() string {
	line := fmt.Sprintf("%s (%s) in %s", plural(r.Jobs.Latency.Count, "job"), plural(r.Jobs.Items, "item"), duration(r.Wall))
	if r.Jobs.Failed > 0 {
		line += fmt.Sprintf("; %d failed", r.Jobs.Failed)
	}
	if r.Jobs.Refused > 0 {
		line += fmt.Sprintf(", counting %s refused", plural(r.Jobs.Refused, "input"))
	}
	if r.OtherProcesses > 0 {
		line += fmt.Sprintf(". The file has %d processes, and this is only the one with the most spans", r.OtherProcesses+1)
	}
	return line + either(r.Truncated, ". The file is cut short, so its last spans are missing.", ".")
}

func spreadHead(names ...string) []string { return append(names, "count", "median", "p95", "total") }

func spread(d Durations, names ...string) []string {
	return append(names, count(d.Count), duration(d.Median), duration(d.P95), duration(d.Total))
}

// tables returns the tables that have any rows.
func (r *Report) tables() []table {
	failures := table{Title: "Failures", inSummary: true, Text: 2, Head: []string{"of", "reason"}}
	for _, f := range r.Jobs.Failures[:min(r.Jobs.Failed, maxListed)] {
		failures.add(f.Of, strings.TrimPrefix(f.Reason, f.Of+": "))
	}
	if r.Jobs.Failed > maxListed {
		failures.add(count(r.Jobs.Failed-maxListed)+" more", "--format json lists them all")
	}

	jobs := table{Title: "Jobs", Text: 1, Head: spreadHead("")}
	jobs.add(spread(r.Jobs.Latency, "latency")...)
	jobs.add(spread(r.Jobs.Gaps, "gaps between jobs")...)
	for _, c := range r.Cards {
		jobs.add(spread(c.JobGaps, "gaps between jobs on "+c.Device)...)
	}

	stages := table{Title: "Stages", inSummary: true, Text: 1, Head: []string{"stage", "runs", "failed", "workers", "busy", "median work", "p95", "median wait", "p95"}}
	waits := table{Title: "Waits", Text: 2, Head: spreadHead("stage", "for")}
	for _, s := range r.Stages {
		stages.add(s.Name, count(s.Work.Count), count(s.Failed), count(s.Workers), percent(s.Utilisation),
			duration(s.Work.Median), duration(s.Work.P95), duration(s.Wait.Median), duration(s.Wait.P95))
		for _, wait := range s.Waits {
			waits.add(spread(wait.Durations, s.Name, poolLabel(wait.For, r.OnCPU))...)
		}
	}

	plans := table{Title: "Plans", inSummary: true, Text: 3, Head: []string{"jobs", "plan", ""}}
	for _, plan := range r.Plans[:min(len(r.Plans), maxListed)] {
		for i, line := range plan.Lines {
			what, how, _ := strings.Cut(line, ": ")
			plans.add(either(i == 0, count(plan.Jobs), ""), what, how)
		}
	}

	path := table{Title: "Critical path", Text: 2, Head: []string{"stage", "doing", "time", "share"}}
	for _, s := range r.CriticalPath {
		if s.WaitFor == "" || s.Share >= 0.005 {
			path.add(s.Stage, either(s.WaitFor == "", "work", "wait for "+poolLabel(s.WaitFor, r.OnCPU)), duration(s.Duration), percent(s.Share))
		}
	}

	pools := table{Title: "Pools", Text: 1, Head: []string{"pool", "size", "peak", "in use", "waited for"}}
	for _, p := range r.Pools {
		pools.add(poolLabel(p.Name, r.OnCPU), quantity(float64(p.Size), p.Unit), quantity(float64(p.Peak), p.Unit),
			percent(share(p.Held, r.Wall)), percent(share(p.Contended, r.Wall)))
	}

	transfers := table{Title: "Transfers", Text: 5, Head: []string{"card", "direction", "content", "memory", "mutex", "count", "each", "total", "GB/s"}}
	for _, x := range r.Transfers {
		transfers.add(x.Device, x.Direction, x.Content, either(x.Pinned, "pinned", "pageable"), either(x.MutexHeld, "inside", "outside"),
			count(x.Time.Count), quantity(float64(x.Bytes)/float64(x.Time.Count), unitBytes), quantity(float64(x.Bytes), unitBytes),
			fmt.Sprintf("%.1f", x.GBPerSecond))
	}
	all := slices.Concat([]table{failures, stages, plans, path, waits, jobs, pools, transfers}, r.cardTables())
	return slices.DeleteFunc(all, func(t table) bool { return len(t.Rows) == 0 })
}

func (r *Report) cardTables() []table {
	cards := table{Title: "GPU busy share", inSummary: true, Text: 1, Head: []string{"card", "kernels ran", "whole trace", "steady state"}}
	idle := table{Title: "GPU idle time", Text: 2, Head: spreadHead("card", "cause")}
	gaps := table{Title: "Longest GPU gaps", Text: 2, Head: []string{"card", "main cause", "at", "length"}}
	kernels := table{Title: "Kernels", Text: 2, Head: spreadHead("card", "kernel")}
	sensors := table{Title: "Card samples", Text: 2, Head: []string{"card", "sensor", "mean", "peak"}}
	for _, c := range r.Cards {
		cards.add(c.Device, duration(c.Busy), percent(c.BusyShare), percent(c.SteadyShare))
		for _, i := range c.Idle[:min(len(c.Idle), maxListed)] {
			idle.add(spread(i.Durations, c.Device, i.Cause)...)
		}
		for _, g := range c.LongestGaps {
			gaps.add(c.Device, g.Cause, duration(g.Start), duration(g.Duration))
		}
		for _, k := range c.Kernels[:min(len(c.Kernels), maxListed)] {
			kernels.add(spread(k.Durations, c.Device, k.Name)...)
		}
		for _, s := range c.Sensors {
			sensors.add(c.Device, s.Name, quantity(s.Mean, s.Unit), quantity(s.Peak, s.Unit))
		}
	}
	return []table{cards, sensors, idle, gaps, kernels}
}
