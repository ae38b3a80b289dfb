package timeline

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

type interval struct{ start, end time.Duration }

func (v interval) length() time.Duration { return v.end - v.start }

// set is a set of moments: intervals in order, which do not overlap.
type set []interval

// cover returns the moments in any of the spans.
func cover(spans []*span) set {
	all := make(set, len(spans))
	for i, s := range spans {
		all[i] = s.interval
	}
	return union(all)
}

// union also takes lists of intervals that are out of order or overlap.
func union(sets ...set) set {
	all := slices.Concat(sets...)
	slices.SortFunc(all, func(a, b interval) int { return cmp.Compare(a.start, b.start) })
	out := all[:0]
	for _, v := range all {
		if n := len(out); n > 0 && v.start <= out[n-1].end {
			out[n-1].end = max(out[n-1].end, v.end)
		} else if v.length() > 0 {
			out = append(out, v)
		}
	}
	return out
}

func (s set) length() (total time.Duration) {
	for _, v := range s {
		total += v.length()
	}
	return total
}

// hull returns the shortest interval that holds s.
func (s set) hull() set {
	if len(s) == 0 {
		return nil
	}
	return set{{s[0].start, s[len(s)-1].end}}
}

// touching returns the intervals of s that overlap v.
func (s set) touching(v interval) set {
	s = s[sort.Search(len(s), func(i int) bool { return s[i].end > v.start }):]
	return s[:sort.Search(len(s), func(i int) bool { return s[i].start >= v.end })]
}

func (s set) intersect(other set) (out set) {
	for _, v := range s {
		for _, w := range other.touching(v) {
			out = append(out, interval{max(v.start, w.start), min(v.end, w.end)})
		}
	}
	return out
}

func (s set) minus(other set) (out set) {
	for _, v := range s {
		for _, w := range other.touching(v) {
			if w.start > v.start {
				out = append(out, interval{v.start, w.start})
			}
			v.start = w.end
		}
		if v.length() > 0 {
			out = append(out, v)
		}
	}
	return out
}

// usage is a level over time: each reading holds until the next.
type usage []reading

// usageOf adds up the weights of the spans that are open at each moment.
func usageOf(spans []*span, weight func(*span) int64) usage {
	changes := make([]reading, 0, 2*len(spans))
	for _, s := range spans {
		changes = append(changes, reading{at: s.start, value: float64(weight(s))}, reading{at: s.end, value: -float64(weight(s))})
	}
	slices.SortFunc(changes, func(a, b reading) int { return cmp.Compare(a.at, b.at) })
	var (
		u     usage
		level float64
	)
	for i, c := range changes {
		level += c.value
		if i+1 == len(changes) || changes[i+1].at != c.at {
			u = append(u, reading{at: c.at, value: level})
		}
	}
	return u
}

func (u usage) peak() (peak float64) {
	for _, r := range u {
		peak = max(peak, r.value)
	}
	return peak
}

// atLeast returns when the level was limit or more.
func (u usage) atLeast(limit int64) set {
	var s set
	for i := 1; i < len(u); i++ {
		if u[i-1].value >= float64(limit) {
			s = append(s, interval{u[i-1].at, u[i].at})
		}
	}
	return union(s)
}
