package timeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/provegraph/provegraph/internal/schema"
)

// A job is what a user submitted. A service gives each attempt at each of its partitions to the
// graph by itself, with the job's id, and with the partition's number for an input.
type job struct {
	interval
	id, label string
	spans     []*span
	inParts   bool
	items     int64
	failure   *span // nil if it succeeded
}

func jobsOf(spans []*span) (jobs []job) {
	inParts := !slices.ContainsFunc(spans, func(s *span) bool { return s.jobID == "" || s.input == "" || strings.Trim(s.input, "0123456789") != "" })
	whole := func(s *span) string { return either(inParts, s.jobID, s.id) }
	groups := groupBy(spans, whole)
	for _, first := range spans {
		own := groups[whole(first)]
		if own[0] != first {
			continue
		}
		j := job{interval: first.interval, id: first.jobID, label: "job " + count(len(jobs)+1), spans: own, inParts: inParts}
		if name := either(inParts, j.id, first.input); name != "" {
			j.label += " (" + name + ")"
		}
		attempts := groupBy(own, func(s *span) string { return s.input })
		for _, s := range own {
			j.end = max(j.end, s.end)
			if all := attempts[s.input]; s == all[len(all)-1] {
				j.items += s.amount
				if s.failed {
					j.failure = cmp.Or(j.failure, s)
				}
			}
		}
		jobs = append(jobs, j)
	}
	return jobs
}

func (t *Trace) summariseJobs() Jobs {
	active := cover(t.kinds[schema.KindJob])
	all := Jobs{Latency: lengths(t.jobs), Gaps: lengths(active.hull().minus(active)), Failures: []Failure{}}
	for _, j := range t.jobs {
		all.Items += j.items
		if s := j.failure; s != nil {
			all.Failures = append(all.Failures, Failure{j.label + either(j.inParts, ", partition "+s.input, ""), s.reason})
		}
	}
	for _, s := range t.kinds[schema.KindRefusal] {
		all.Refused, all.Failures = all.Refused+1, append(all.Failures, Failure{s.input, s.reason})
	}
	all.Failed = len(all.Failures)
	return all
}
