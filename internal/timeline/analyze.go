package timeline

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/provegraph/provegraph/internal/schema"
)

// Analyze computes the report.
func (t *Trace) Analyze() *Report {
	r := &Report{
		Wall: t.wall, Truncated: t.cut, OtherProcesses: t.others, OnCPU: t.onCPU, CoresBusy: t.coresBusy(), Jobs: t.summariseJobs(), Plans: t.plans(), Stages: []Stage{}, Cards: []Card{},
		Transfers: t.transfers(), Pools: t.pools(), CriticalPath: t.criticalPath(),
	}
	for _, s := range t.stages {
		r.Stages = append(r.Stages, s.summary(t.wall))
	}
	for _, device := range t.devices {
		r.Cards = append(r.Cards, t.card(device))
	}
	r.Bottleneck = t.bottleneck(r)
	return r
}

func (t *Trace) plans() []Plan {
	const mostLines = 8
	jobs, plans := map[string]int{}, []Plan{}
	for _, job := range t.jobs {
		jobs[job.spans[0].plan]++
	}
	delete(jobs, "")
	for _, text := range slices.Sorted(maps.Keys(jobs)) {
		lines := strings.SplitN(text, "\n", mostLines)
		for i, line := range lines {
			lines[i] = printable(line)
		}
		plans = append(plans, Plan{jobs[text], lines})
	}
	slices.SortStableFunc(plans, func(a, b Plan) int { return b.Jobs - a.Jobs })
	return plans
}

func summarise(times []time.Duration) Durations {
	n := len(times)
	if n == 0 {
		return Durations{}
	}
	slices.Sort(times)
	d := Durations{Count: n, Median: times[(n-1)/2], P95: times[(95*n-1)/100], Max: times[n-1]}
	for _, v := range times {
		d.Total += v
	}
	return d
}

func lengths[T interface{ length() time.Duration }](things []T) Durations {
	times := make([]time.Duration, len(things))
	for i, v := range things {
		times[i] = v.length()
	}
	return summarise(times)
}

func share(part, whole time.Duration) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// longestFirst orders by total time, and then by name.
func longestFirst(a, b Durations, nameA, nameB string) int {
	return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(nameA, nameB))
}

func countFailed(spans []*span) int {
	return len(filter(spans, func(s *span) bool { return s.failed }))
}

func totalAmount(spans []*span) (total int64) {
	for _, s := range spans {
		total += s.amount
	}
	return total
}

// coresBusy weights each job's reading by its length.
func (t *Trace) coresBusy() float64 {
	var busy, all time.Duration
	for _, job := range t.kinds[schema.KindJob] {
		busy, all = busy+time.Duration(job.coresBusy*float64(job.length())), all+job.length()
	}
	return share(busy, all)
}

func (s *stageSpans) summary(wall time.Duration) Stage {
	var working, waiting []set
	var busy time.Duration
	for _, run := range s.runs {
		working, waiting = append(working, run.working()), append(waiting, cover(run.waits))
		busy += run.working().length() / time.Duration(max(run.batch, 1))
	}
	out := Stage{Name: s.name, Workers: s.workers, Failed: countFailed(s.runs), Work: lengths(working), Wait: lengths(waiting), Waits: []Wait{}}
	out.Utilisation = share(busy, wall) / float64(s.workers)
	for what, waits := range groupBy(s.waits, func(w *span) string { return w.pool }) {
		var perItem []set
		for _, ofItem := range groupBy(waits, func(w *span) itemKey { return w.item }) {
			perItem = append(perItem, cover(ofItem))
		}
		out.Waits = append(out.Waits, Wait{what, lengths(perItem)})
	}
	slices.SortFunc(out.Waits, func(a, b Wait) int { return longestFirst(a.Durations, b.Durations, a.For, b.For) })
	return out
}

func (t *Trace) transfers() []Transfer {
	key := func(s *span) Transfer {
		return Transfer{Device: s.device, Direction: s.direction, Content: s.content, Pinned: s.pinned, MutexHeld: s.mutexHeld}
	}
	transfers, groups := []Transfer{}, groupBy(t.kinds[schema.KindCopy], key)
	for _, first := range t.kinds[schema.KindCopy] {
		x := key(first)
		if copies := groups[x]; copies[0] == first {
			x.Bytes, x.Time = totalAmount(copies), lengths(copies)
			x.GBPerSecond = share(time.Duration(x.Bytes), x.Time.Total) // bytes a nanosecond
			transfers = append(transfers, x)
		}
	}
	slices.SortStableFunc(transfers, func(a, b Transfer) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return transfers
}

func poolOf(s *span) string  { return s.pool }
func amountOf(s *span) int64 { return s.amount }

func (t *Trace) pools() []Pool {
	pools := []Pool{}
	leases, waits := groupBy(t.kinds[schema.KindLease], poolOf), groupBy(t.kinds[schema.KindWait], poolOf)
	for _, name := range slices.Sorted(maps.Keys(leases)) {
		p := Pool{
			Name: name, Peak: int64(usageOf(leases[name], amountOf).peak()),
			Held: cover(leases[name]).length(), Contended: cover(waits[name]).length(),
		}
		for _, lease := range leases[name] {
			p.Unit, p.Size = lease.unit, max(p.Size, lease.size)
		}
		pools = append(pools, p)
	}
	return pools
}

func (t *Trace) criticalPath() []Step {
	type key struct{ stage, waitFor string }
	var (
		times = map[key]time.Duration{}
		total time.Duration
		order = map[string]int{}
	)
	for i, s := range t.stages {
		order[s.name] = i
	}
	add := func(k key, d time.Duration) { times[k], total = times[k]+d, total+d }
	for _, runs := range groupBy(t.kinds[schema.KindStage], func(s *span) string { return s.item.job }) {
		last := slices.MaxFunc(runs, func(a, b *span) int {
			return cmp.Or(cmp.Compare(a.end, b.end), cmp.Compare(order[a.stage], order[b.stage]))
		})
		for run := last; run != nil; run = run.previous {
			add(key{run.stage, ""}, run.working().length())
			for _, wait := range run.waits {
				add(key{run.stage, wait.pool}, wait.length())
			}
		}
	}
	steps := []Step{}
	for k, d := range times {
		if d > 0 {
			steps = append(steps, Step{k.stage, k.waitFor, d, share(d, total)})
		}
	}
	slices.SortFunc(steps, func(a, b Step) int { // a stage's waits come before its work
		return cmp.Or(cmp.Compare(order[a.Stage], order[b.Stage]), cmp.Compare(b.WaitFor, a.WaitFor))
	})
	return steps
}
