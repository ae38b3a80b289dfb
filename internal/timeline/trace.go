// Package timeline says where the time in a trace went.
//
// Get a [Trace] from a file with [ReadFile], or from a session's own spans with
// [FromSpans]. [Trace.Analyze] gives a [Report], which prints as text, marshals
// as JSON and compares with another; [Trace.WriteHTML] draws the trace.
//
// Only spans that follow package schema count, so a collector's file
// that holds other services' spans too reads the same.
package timeline

import (
	"time"

	"go.opentelemetry.io/otel/attribute"
)

// maxNames bounds the stages, pools and cards of a trace, and the stages that
// one item runs, because parts of the analysis are quadratic in them.
const maxNames = 1024

// A Trace is a run's spans, indexed for analysis. It is read-only.
type Trace struct {
	// Times count from the start of the first span.
	wall    time.Duration
	kinds   map[string][]*span // each in order of start
	jobs    []job
	stages  []*stageSpans // upstream first
	devices []string
	sensors map[sensor][]reading
	cut     bool
	others  int  // processes that were left out
	onCPU   bool // every job ran without a card
}

type span struct {
	interval
	id, parent, kind, name string
	failed                 bool
	process                *string

	reason string // why a job failed, or an input was refused

	jobID, input, plan string  // of a job
	coresBusy          float64 // during a job

	item  itemKey
	stage string

	// A stage's span is a run.
	after    []string
	workers  int64
	batch    int64   // how many runs shared its worker, or zero
	waits    []*span // for this run, or within it if it yielded
	previous *span   // the run of the same item that this one had to follow

	pool, unit   string // pool is also what a wait is for
	amount, size int64

	device, direction, content string
	pinned, mutexHeld          bool
	run                        *span // that a kernel or a copy belongs to
}

type itemKey struct {
	job   string // the job's span
	index int64
}

type sensor struct {
	device string
	key    attribute.Key
}

type reading struct {
	at      time.Duration
	value   float64
	process *string
}

// stageSpans are the spans of one node of the graph.
type stageSpans struct {
	name        string
	after       []string
	workers     int64
	depth       int // the longest chain of stages before it
	runs, waits []*span
}

// working returns when the run had its worker.
func (s *span) working() set { return set{s.interval}.minus(cover(s.waits)) }

// allBusy returns when each of the stage's workers had a run, or a batch of them.
func (s *stageSpans) allBusy() set {
	const worker = 1 << 24
	return usageOf(s.runs, func(run *span) int64 { return worker / max(run.batch, 1) }).atLeast(s.workers*worker - worker/2)
}

// ready returns when the run had its inputs.
func (s *span) ready() time.Duration {
	if len(s.waits) == 0 {
		return s.start
	}
	return min(s.start, s.waits[0].start)
}

func groupBy[K comparable](spans []*span, key func(*span) K) map[K][]*span {
	groups := map[K][]*span{}
	for _, s := range spans {
		groups[key(s)] = append(groups[key(s)], s)
	}
	return groups
}

func filter(spans []*span, keep func(*span) bool) []*span {
	var kept []*span
	for _, s := range spans {
		if keep(s) {
			kept = append(kept, s)
		}
	}
	return kept
}
