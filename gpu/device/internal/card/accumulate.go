package card

import (
	"context"

	"github.com/provegraph/provegraph/cuda"
)

const mergeRadix = 4 // as in accumulate.cuh

// fewPartials is how many of the affine kernel's partials one thread adds to their bucket.
const fewPartials = 8

// The fewest entries in a run. Each step of an affine one costs an inversion, and a partial costs more.
const leastRun, leastAffineRun = 4, 16

// accumulate adds a batch to the buckets, which are empty if fresh is set.
func (m *msm) accumulate(ctx context.Context, b batch, from side, fresh, last bool) {
	l, q, g := m.lane, m.query, m.kernels.group(m.query.Group)
	entries, ends, stride := from.entries, from.ends, 1
	points, first, count := q.Resident, q.Slot(q.From)*q.Copies, q.Points(q.From, q.Cut)*q.Copies
	if !m.sorted {
		entries, ends, stride = from.slots, from.listed, q.Copies
	}
	switch {
	case m.fetches(b):
		points, first, count = from.points, 0, b.bound
		if !m.sorted {
			entries = 0
		}
	case b.streamed:
		points, first, count = from.points, q.Slot(b.from), b.bound
	}

	runs, buckets, least := m.runs(b.bound), u(m.bucketCount()), u(leastRun)
	if m.affineRuns > 0 {
		least = leastAffineRun
		l.kernel(ctx, l.ahead, "plan "+q.Name, func() {
			l.ahead.Launch(g.planSteps, cuda.Cover(runs, groupThreads), u(from.steps), u(from.owners), u(entries), u(ends), buckets, u(first), u(count), least)
		})
	}
	l.main.WaitFor(l.ahead)
	l.kernel(ctx, l.main, "accumulate "+q.Name, func() {
		if m.affineRuns > 0 {
			l.main.Launch(g.accumulateAffine, cuda.Grid{Blocks: g.affineWave, Threads: groupThreads},
				u(m.buckets), u(m.partials), u(m.state), u(from.steps), u(ends), buckets, u(points), u(runs), flag(fresh), least)
			return
		}
		l.main.Launch(g.accumulate, cuda.Cover(runs, groupThreads), u(m.buckets), u(m.partials), u(from.owners), u(entries), u(ends), buckets,
			u(points), u(stride), u(first), u(count), flag(fresh), least)
	})
	l.kernel(ctx, l.main, "merge "+q.Name, func() {
		merged := 0
		if m.affineRuns > 0 {
			merged = fewPartials
			l.main.Launch(g.mergeFew, cuda.Cover(min(m.bucketCount(), runs), groupThreads),
				u(m.buckets), u(m.partials), u(from.owners), u(ends), buckets, u(runs), least, u(merged))
		}
		for step := 1; step < runs; step *= mergeRadix {
			nodes := cuda.Cover((runs+mergeRadix*step-1)/(mergeRadix*step), groupThreads)
			nodes.Blocks *= mergeRadix
			l.main.Launch(g.merge, nodes, u(m.buckets), u(m.partials), u(from.owners), u(ends), buckets, u(runs), u(step), least, u(merged))
		}
		if m.affineRuns > 0 && !last {
			l.main.Launch(g.flatten, cuda.Grid{Blocks: g.affineWave, Threads: groupThreads}, u(m.buckets), u(m.partials), u(from.owners), u(runs))
		}
	})
	l.main.Record(l.fences[m.inFlight%2])
	m.inFlight++
}
