package timeline

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/provegraph/provegraph/internal/schema"
)

// advise returns a bottleneck whose explanation ends with a value to try, if there is a setting.
func advise(name string, share float64, setting, value, format string, args ...any) Bottleneck {
	b := Bottleneck{Name: name, Share: share, Setting: setting, Value: value, Explanation: fmt.Sprintf(format, args...)}
	if setting != "" {
		b.Explanation += fmt.Sprintf(" Try --set %s=%s.", setting, value)
	}
	return b
}

// poolLabel names a pool for a reader.
func poolLabel(name string, onCPU bool) string {
	return either(onCPU && name == gpuPool, "compute slots", name)
}

func (r *Report) coresAreTheLimit() string {
	return fmt.Sprintf("The cores were %s busy, so a higher limit would not help: it takes more cores%s.", percent(r.CoresBusy), either(r.OnCPU, ", or a card", ""))
}

// more returns how many workers or slots to try: twice as many, or as many as the cores would take.
func (r *Report) more(now int64) string {
	factor := 2.0
	if r.CoresBusy > 0 {
		factor = min(factor, 1/r.CoresBusy)
	}
	return fmt.Sprint(int64(math.Ceil(factor * float64(now))))
}

// stageBottleneck blames a stage's workers, unless the stage and a neighbour
// took turns to be the slow one, which a longer queue between them evens out.
func (t *Trace) stageBottleneck(r *Report, l limits, slow *stageSpans, s float64) Bottleneck {
	for _, consumer := range t.stages {
		for _, feeder := range consumer.after {
			if consumer != slow && feeder != slow.name {
				continue
			}
			working := cover(consumer.runs)
			starved := working.hull().minus(working).intersect(l.workers[feeder])
			blocked := l.room[feeder].intersect(l.workers[consumer.name])
			if lost := share(min(starved.length(), blocked.length()), t.wall); lost >= significant {
				// The queue would have to hold what the feeder makes in the longest of those stops.
				runs := filter(t.kinds[schema.KindStage], func(s *span) bool { return s.stage == feeder })
				longest, each := lengths(blocked).Max, max(lengths(runs).Median, time.Microsecond)
				stopped := share(blocked.length(), t.wall)
				return advise(consumer.name, stopped, "stages."+consumer.name+".queue", fmt.Sprint(min(max(int64(longest/each), 8), 64)),
					"%s was stopped by a full queue for %s of the time, and yet %s had nothing to do for %s.",
					feeder, percent(stopped), consumer.name, percent(share(starved.length(), t.wall)))
			}
		}
	}
	waited := fmt.Sprintf("For %s of the time, items waited for a worker of %s, which has %d.", percent(s), slow.name, slow.workers)
	if r.CoresBusy >= saturated {
		return advise(slow.name, s, "", "", "%s %s", waited, r.coresAreTheLimit())
	}
	return advise(slow.name, s, "stages."+slow.name+".workers", r.more(slow.workers), "%s", waited)
}

func (t *Trace) poolBottleneck(r *Report, name string, s float64) Bottleneck {
	var pool Pool
	if i := slices.IndexFunc(r.Pools, func(p Pool) bool { return p.Name == name }); i >= 0 {
		pool = r.Pools[i]
	}
	waited := fmt.Sprintf("For %s of the time, items waited for %s.", percent(s), poolLabel(name, t.onCPU))
	setting, value := poolSettings[name], r.more(max(pool.Size, 1))
	if pool.Unit == unitBytes {
		value = fmt.Sprint(pool.Size>>19+1, "MiB") // twice its size
	}
	switch {
	case name == gpuPool && len(t.kinds[schema.KindKernel]) > 0:
		computing, uploading := t.whileHeld()
		if uploading >= significant {
			return advise(name, s, "pipeline", "prestage", "%s Uploads took %s of the time for which it was held, and could come before that.", waited, percent(uploading))
		} else if computing >= saturated {
			return advise(name, s, "", "", "%s Kernels ran for %s of the time for which it was held, so the card itself is the limit.", waited, percent(computing))
		}
		waited += fmt.Sprintf(" Kernels ran for only %s of the time for which it was held.", percent(computing))
	case name == gpuPool && t.onCPU && r.CoresBusy < saturated: // whoever has a slot may use every core
		return advise(name, s, "", "", "%s Proving faster takes more cores, or a card.", waited)
	case setting == "":
		return advise(name, s, "", "", "%s Try a size of %s for that pool.", waited, value)
	}
	if r.CoresBusy >= saturated {
		return advise(name, s, "", "", "%s %s", waited, r.coresAreTheLimit())
	}
	return advise(name, s, setting, value, "%s", waited)
}

// whileHeld returns the shares of the mutex's time in which the cards computed, and in which they only took uploads.
func (t *Trace) whileHeld() (_, _ float64) {
	var computing, uploading, held time.Duration
	holding := cover(groupBy(t.kinds[schema.KindLease], poolOf)[gpuPool])
	for _, device := range t.devices {
		busy := cover(t.on(device, schema.KindKernel))
		if len(busy) == 0 {
			continue
		}
		uploads := cover(filter(t.on(device, schema.KindCopy), func(s *span) bool {
			return s.mutexHeld && s.direction == schema.ToDevice && s.content != "key"
		}))
		held += holding.length()
		computing += busy.intersect(holding).length()
		uploading += uploads.minus(busy).length()
	}
	return share(computing, held), share(uploading, held)
}
