package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/provegraph/provegraph/internal/schema"
)

const (
	gpuPool   = "gpu"
	vramPool  = "vram"
	unitBytes = "bytes"
	unitSlots = "slots"

	// A limit that holds items up for less of the wall time is no bottleneck.
	significant = 0.1
	// A card that runs kernels for this share of the time has none to spare.
	saturated = 0.85
)

var poolSettings = map[string]string{
	"host-memory":   "resources.host-memory",
	"pinned-memory": "resources.pinned-memory",
	"vram":          "resources.vram",
	gpuPool:         "resources.gpu-slots",
}

// limits are the moments at which each limit held an item up.
//
// Workers and slots are to blame whenever they are all in use and an item waits
// for one. Memory and admission are not: when a later stage is slow, items pile
// up before it holding both, and more of either would only lengthen the pile.
// So they are to blame only while nothing further on is waited for.
type limits struct {
	workers   map[string]set // by stage
	room      map[string]set // by the stage that had nowhere to put its output
	pools     map[string]set
	admission set
}

func (t *Trace) limits(pools []Pool) limits {
	l := limits{workers: map[string]set{}, room: map[string]set{}, pools: map[string]set{}}
	leases := groupBy(t.kinds[schema.KindLease], poolOf)
	full := map[string]set{} // for the pools of slots
	holders := map[string]map[string][]*span{}
	for _, p := range pools {
		if p.Unit == unitSlots {
			full[p.Name] = usageOf(leases[p.Name], amountOf).atLeast(p.Size)
			holders[p.Name] = groupBy(leases[p.Name], func(s *span) string { return s.stage })
		}
	}

	var further set
	for _, s := range slices.Backward(t.stages) {
		waits := groupBy(s.waits, poolOf)
		queue := cover(waits[schema.WaitQueue])
		l.room[s.name] = cover(waits[schema.WaitRoom])
		delete(waits, schema.WaitQueue)
		delete(waits, schema.WaitRoom)
		delete(waits, schema.WaitBatch)

		var unadmitted set
		if len(s.after) == 0 { // items outside the graph also wait in the first stage's queue
			busy := s.allBusy()
			queue, unadmitted = queue.intersect(busy), queue.minus(busy)
		}
		further = union(further, queue)
		for name := range full {
			blocked := cover(waits[name])
			if holders[name][s.name] != nil { // another worker would have had no slot
				blocked, queue = union(blocked, queue.intersect(full[name])), queue.minus(full[name])
			}
			delete(waits, name)
			if len(blocked) > 0 {
				l.pools[name], further = union(l.pools[name], blocked), union(further, blocked)
			}
		}
		l.workers[s.name] = queue

		// An item takes its memory pool by pool, and holds the earlier while it
		// waits for the later.
		for _, name := range latestFirst(waits) {
			blocked := cover(waits[name])
			l.pools[name], further = union(l.pools[name], blocked.minus(further)), union(further, blocked)
		}
		l.admission = union(l.admission, unadmitted.minus(further).minus(l.room[s.name]))
	}
	return l
}

func latestFirst(waits map[string][]*span) []string {
	rank := func(name string) int { return slices.Index([]string{"host-memory", "pinned-memory", "vram"}, name) }
	return slices.SortedFunc(maps.Keys(waits), func(a, b string) int { return cmp.Or(cmp.Compare(rank(b), rank(a)), cmp.Compare(a, b)) })
}

func (t *Trace) bottleneck(r *Report) Bottleneck {
	l := t.limits(r.Pools)
	var best Bottleneck
	consider := func(when set, describe func(share float64) Bottleneck) {
		if s := share(when.length(), t.wall); s >= significant && s > best.Share {
			best = describe(s)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.pools)) {
		consider(l.pools[name], func(s float64) Bottleneck { return t.poolBottleneck(r, name, s) })
	}
	for _, stage := range slices.Backward(t.stages) {
		consider(l.workers[stage.name], func(s float64) Bottleneck { return t.stageBottleneck(r, l, stage, s) })
	}
	consider(l.admission, func(s float64) Bottleneck {
		return advise("", s, "pipeline", "prestage", "For %s of the time, items waited to enter the graph while it had free workers.", percent(s))
	})
	if best.Explanation != "" {
		return best
	}
	for _, step := range r.CriticalPath {
		if step.WaitFor == "" && step.Share > best.Share {
			best = Bottleneck{step.Stage, step.Share, "", fmt.Sprintf(
				"Little time went on waiting, so no limit needs raising. %s is %s of the critical path.", step.Stage, percent(step.Share)), ""}
		}
	}
	best.Explanation = cmp.Or(best.Explanation, "No stage took any time.")
	return best
}
