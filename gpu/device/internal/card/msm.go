package card

import (
	"cmp"
	"context"

	"github.com/sourcegraph/conc/iter"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/arena"
	"github.com/provegraph/provegraph/gpu/device/internal/plan"
	"github.com/provegraph/provegraph/internal/arith"
)

// Turn is the use of a lane, which a long MSM gives up between batches when
// more urgent work waits.
type Turn interface {
	Lane() *Lane
	Contended() bool
	// Yield blocks until it is this turn again, perhaps on another lane.
	Yield(ctx context.Context) error
}

// MSM returns, for each query, the sum of its points times their terms. For a stack
// it returns all the queries' sums for its first vector, then those for the next, and so on.
func (k *Kernels) MSM(ctx context.Context, turn Turn, terms Terms, queries ...*Query) (sums []curve.Point, err error) {
	m := &msm{kernels: k, turn: turn, lane: turn.Lane(), terms: terms}
	for range terms.results() {
		for _, q := range queries {
			m.sums = append(m.sums, k.curve.Infinity(q.Group))
		}
	}
	defer func() {
		if m.lane != nil {
			m.lane.finish(&err)
		}
	}()
	for i, q := range queries {
		if err := m.run(ctx, i, q); err != nil {
			return nil, err
		}
	}
	return m.sums, m.collect()
}

// MSMAll stacks vectors of n scalars at the end of the scratch area, and leaves the rest to their MSMs.
func (k *Kernels) MSMAll(ctx context.Context, turn Turn, vectors []cuda.Ptr, n int, queries ...*Query) ([]curve.Point, error) {
	l := turn.Lane()
	free := l.Scratch.Size - arena.Align(int64(n*len(vectors))*arith.ScalarSize)
	stack := l.Scratch.Ptr.Add(free)
	l.kernel(ctx, l.main, "stack", func() { k.Stack(l.main, stack, n, vectors, true) })
	return k.MSM(ctx, turn, Terms{Scalars: stack, Variables: n, Stacked: len(vectors), Scratch: free}, queries...)
}

// msm is the state of one call of [Kernels.MSM].
type msm struct {
	kernels *Kernels
	turn    Turn
	lane    *Lane // nil while it is given up
	terms   Terms
	sums    []curve.Point
	pending []reduction
	// inFlight counts the batches queued since the lane was last idle.
	inFlight int
	lastSort sortKey

	// The query in hand.
	query *Query
	shape
	buffers
}

// reduction is a result on its way to the host.
type reduction struct {
	index  int // among the sums
	shifts []int
	sums   []byte
}

// sortKey is equal for two queries that can use one sort.
type sortKey struct {
	mask    *Mask
	windows plan.Windows
	copies  int
	only    batch
}

func (m *msm) run(ctx context.Context, index int, q *Query) (err error) {
	var batches []batch
	if m.shape, batches, err = m.kernels.plan(m.terms, q, cmp.Or(m.terms.Scratch, m.lane.Scratch.Size)); err != nil || len(batches) == 0 {
		return err
	}
	m.query = q
	started := false
	for i, b := range batches {
		// The host stays one batch ahead of the card: far enough that the card
		// never waits, near enough to give way soon. The batch before last has
		// then also left the side that this one needs.
		if m.inFlight >= 2 {
			if err := m.lane.fences[m.inFlight%2].Sync(); err != nil {
				return err
			}
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
		// A stack lies in the scratch area, so it cannot give way. It takes only milliseconds.
		if m.inFlight > 0 && m.terms.Stacked == 0 && m.turn.Contended() {
			if started {
				m.reduce(ctx, index)
			}
			if err := m.giveWay(ctx); err != nil {
				return err
			}
			started = false
		}
		if !started {
			m.start()
		}
		side, key := m.buffers.sides[i%m.shape.sides], sortKey{q.Mask, m.windows, q.Copies, b}
		if len(batches) > 1 || b.streamed || key != m.lastSort {
			if err := m.prepare(ctx, b, side); err != nil {
				return err
			}
		}
		m.lastSort = sortKey{}
		if len(batches) == 1 {
			m.lastSort = key
		}
		m.accumulate(ctx, b, side, !started, i == len(batches)-1)
		started = true
	}
	m.reduce(ctx, index)
	return nil
}

// start lays the scratch area out and empties the buckets.
func (m *msm) start() {
	l := m.lane
	m.buffers = m.carve(l.Scratch.Carve())
	l.ahead.WaitFor(l.main) // the last query may have had its buckets there
	l.main.Fill(m.buckets, 0, int64(m.bucketCount())*int64(2*m.point/4))
}

// giveWay empties the lane and lets more urgent work use it.
func (m *msm) giveWay(ctx context.Context) error {
	if err := m.collect(); err != nil {
		return err
	}
	m.lane, m.lastSort = nil, sortKey{}
	if err := m.turn.Yield(ctx); err != nil {
		return err
	}
	m.lane = m.turn.Lane()
	return nil
}

// reduce folds the buckets into one sum for each bit, and sends those home.
func (m *msm) reduce(ctx context.Context, index int) {
	l, w, g := m.lane, m.windows, m.kernels.group(m.query.Group)
	l.kernel(ctx, l.main, "reduce "+m.query.Name, func() {
		for level := w.Widest() - 2; level >= 0; level-- {
			grid := cuda.Cover((w.Widest()-1-level)<<level, groupThreads)
			grid.Rows = m.vectors * w.Sets
			l.main.Launch(g.fold, grid, u(m.buckets), u(w.Spacing), u(w.Sets), u(level))
		}
		l.main.Launch(g.collect, cuda.Grid{Blocks: w.Sets, Rows: m.vectors, Threads: 32}, u(m.packaged), u(m.buckets), u(w.Spacing), u(w.Sets))
	})
	size, queries := w.Spacing*2*m.point, len(m.sums)/m.terms.results()
	all, shifts := l.download(ctx, m.packaged, m.vectors*size), w.Shifts()
	if m.terms.BitVectors > 0 { // each is the sum for one bit, after the total
		all, size, shifts = all[2*m.point:], 2*m.point, []int{0}
	}
	for v := range m.terms.results() {
		m.pending = append(m.pending, reduction{v*queries + index, shifts, all[v*size:][:size]})
	}
}

// collect waits for the card, and weighs the sums that it sent.
func (m *msm) collect() (err error) {
	m.lane.finish(&err)
	if err != nil {
		return err
	}
	// The card is idle meanwhile, so they are weighed side by side.
	c := m.kernels.curve
	weighed, err := iter.MapErr(m.pending, func(r *reduction) (curve.Point, error) {
		group := m.sums[r.index].Group()
		return c.PointFromBytes(group, arith.ID(c).Group(int(group)).Horner(r.sums, r.shifts))
	})
	if err != nil {
		return err
	}
	for i, r := range m.pending {
		m.sums[r.index] = m.sums[r.index].Add(weighed[i])
	}
	m.pending, m.inFlight = nil, 0
	return nil
}
