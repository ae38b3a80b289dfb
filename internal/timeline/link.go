package timeline

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/provegraph/provegraph/internal/schema"
)

func (b *builder) finish() (*Trace, error) {
	if len(b.spans) == 0 {
		return nil, errors.New("it has no spans of a stage graph")
	}
	others := b.keepOneProcess()
	spans := slices.SortedFunc(maps.Values(b.spans), func(x, y *span) int {
		return cmp.Or(cmp.Compare(x.start, y.start), cmp.Compare(x.end, y.end), cmp.Compare(x.name, y.name), cmp.Compare(x.id, y.id))
	})
	t, origin := &Trace{sensors: b.sensors, others: others}, spans[0].start
	devices := map[string]bool{}
	for _, s := range spans {
		s.start, s.end = s.start-origin, s.end-origin
		t.wall = max(t.wall, s.end)
		if s.kind == schema.KindKernel || s.kind == schema.KindCopy {
			devices[s.device] = true
			s.run = b.enclosingRun(s)
			if s.run != nil {
				s.item, s.stage = s.run.item, s.run.stage
			}
		}
	}
	for key, readings := range t.sensors {
		devices[key.device] = true
		for i := range readings {
			readings[i].at -= origin
		}
		slices.SortStableFunc(readings, func(x, y reading) int { return cmp.Compare(x.at, y.at) })
	}
	t.devices = slices.Sorted(maps.Keys(devices))
	t.kinds = groupBy(spans, func(s *span) string { return s.kind })
	// On the CPU an item takes one token of VRAM. An earlier version's jobs do not name their device.
	isToken := func(s *span) bool { return s.pool == vramPool && s.amount <= 1 }
	jobs, leases := t.kinds[schema.KindJob], t.kinds[schema.KindLease]
	named := len(jobs) > 0 && !slices.ContainsFunc(jobs, func(s *span) bool { return s.device != "cpu" })
	t.onCPU = len(t.devices) == 0 && (named || slices.ContainsFunc(leases, isToken))
	if t.onCPU {
		t.kinds[schema.KindLease] = slices.DeleteFunc(leases, isToken)
	}
	if len(t.devices) > maxNames || len(groupBy(spans, func(s *span) string { return s.pool })) > maxNames ||
		len(groupBy(spans, func(s *span) string { return s.stage })) > maxNames {
		return nil, fmt.Errorf("it has more than %d stages, pools or cards", maxNames)
	}
	t.jobs = jobsOf(jobs)
	t.orderStages()
	return t, t.linkRuns()
}

// enclosingRun looks through any spans that a stage put around its GPU work.
func (b *builder) enclosingRun(s *span) *span {
	const maxDepth = 32
	for id, depth := s.parent, 0; id != "" && depth < maxDepth; id, depth = b.parents[id], depth+1 {
		if parent := b.spans[id]; parent != nil && parent.kind == schema.KindStage {
			return parent
		}
	}
	return nil
}

func (t *Trace) orderStages() {
	byName := map[string]*stageSpans{}
	stageOf := func(s *span) *stageSpans {
		if byName[s.stage] == nil {
			byName[s.stage] = &stageSpans{name: s.stage, workers: 1}
			t.stages = append(t.stages, byName[s.stage])
		}
		return byName[s.stage]
	}
	for _, run := range t.kinds[schema.KindStage] {
		s := stageOf(run)
		s.runs, s.after, s.workers = append(s.runs, run), run.after, max(s.workers, run.workers)
	}
	for _, wait := range t.kinds[schema.KindWait] {
		s := stageOf(wait)
		s.waits = append(s.waits, wait)
	}
	visited := map[string]bool{} // a damaged trace may hold a cycle
	var visit func(*stageSpans)
	visit = func(s *stageSpans) {
		visited[s.name] = true
		if len(s.runs) == 0 {
			s.depth = len(t.stages)
		}
		for _, name := range s.after {
			if feeder := byName[name]; feeder != nil {
				if !visited[name] {
					visit(feeder)
				}
				s.depth = max(s.depth, feeder.depth+1)
			}
		}
	}
	for _, s := range t.stages {
		visit(s)
	}
	slices.SortStableFunc(t.stages, func(x, y *stageSpans) int { return cmp.Compare(x.depth, y.depth) })
}

// linkRuns gives each run its waits and the run that it followed.
func (t *Trace) linkRuns() error {
	depths := map[string]int{}
	for _, s := range t.stages {
		depths[s.name] = s.depth
	}
	waits := groupBy(t.kinds[schema.KindWait], func(s *span) itemKey { return s.item })
	for item, runs := range groupBy(t.kinds[schema.KindStage], func(s *span) itemKey { return s.item }) {
		if len(runs) > maxNames {
			return fmt.Errorf("one of its items runs more than %d stages", maxNames)
		}
		slices.SortStableFunc(runs, func(x, y *span) int {
			return cmp.Or(cmp.Compare(x.end, y.end), cmp.Compare(depths[x.stage], depths[y.stage]))
		})
		byStage := groupBy(waits[item], func(s *span) string { return s.stage })
		for i, run := range runs {
			run.waits, byStage[run.stage] = byStage[run.stage], nil
			// It followed the last of its inputs to arrive, or a later run of
			// another branch that a fused group's one worker did first.
			for _, earlier := range runs[:i] {
				if slices.Contains(run.after, earlier.stage) ||
					run.previous != nil && earlier.start >= run.previous.end && earlier.end <= run.ready() {
					run.previous = earlier
				}
			}
		}
	}
	return nil
}
