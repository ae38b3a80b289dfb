package card

import (
	"context"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/schema"
)

const sortTile = 16 * sortThreads // as in sort.cuh

// prepare queues, ahead of the arithmetic, all that a batch needs before it
// can be accumulated: its list of terms, its points and its sort.
func (m *msm) prepare(ctx context.Context, b batch, to side) error {
	l, s, q := m.lane, m.lane.ahead, m.query
	if m.listed {
		l.kernel(ctx, s, "list "+q.Name, func() {
			s.Fill(to.listed, 0, 1)
			s.Launch(m.kernels.list, cuda.Cover((b.to+31)/32-b.from/32, splitThreads),
				u(m.variables), u(to.slots), u(to.listed), u(m.terms.chosen), u(q.MaskPtr), u(b.from), u(b.to), u(m.terms.Wide))
		})
	}
	switch {
	case m.fetches(b):
		// The bus limits this kernel, so a few blocks keep it full.
		l.kernel(ctx, s, "fetch "+q.Name, func() {
			s.Launch(m.kernels.fetch, cuda.Grid{Blocks: max(l.card.Context.Info().Multiprocessors/2, 1), Threads: splitThreads},
				u(to.points), u(q.HostPtr), u(to.slots), u(to.listed), u(q.Slot(q.Cut)), u(m.point/16))
		})
	case b.streamed:
		if err := m.upload(ctx, to.points, q.Points(q.Cut, b.from), q.Points(q.Cut, b.to)); err != nil {
			return err
		}
	}
	if m.sorted {
		l.kernel(ctx, s, "sort "+q.Name, func() { m.sort(b, to) })
	}
	return nil
}

// upload brings in all the points of a streamed batch, by their indices among the streamed ones.
func (m *msm) upload(ctx context.Context, to cuda.Ptr, first, end int) error {
	l, q, transfer := m.lane, m.query, Transfer{schema.ContentKey, true}
	if q.HostPtr != 0 {
		points := q.Host[first*m.point : end*m.point]
		l.copying(ctx, l.ahead, transfer, schema.ToDevice, len(points), true, func() { l.ahead.CopyIn(to, points) })
		return nil
	}
	// The copier has a stream of its own, so wait here for the buffer's last user.
	if err := l.ahead.Sync(); err != nil {
		return err
	}
	return l.copier.Upload(ctx, transfer, to, q.Host[first*m.point:end*m.point], false)
}

// fetches reports whether a batch gets only its listed points from the host,
// in the order of the list, instead of all points in its range.
func (m *msm) fetches(b batch) bool { return b.streamed && m.terms.chosen != 0 && m.query.HostPtr != 0 }

func (m *msm) sort(b batch, to side) {
	k, s, w := m.kernels, m.lane.ahead, m.windows
	slots, firstSlot := to.slots, b.from
	if m.fetches(b) {
		slots, firstSlot = 0, 0
	}
	bins, fine := u(m.bins()), u(w.Fine())
	tiles := cuda.Grid{Blocks: b.bound*m.digits()/sortTile + m.bins(), Threads: sortThreads}

	s.Fill(m.binCursors, 0, int64(m.bins()))
	s.Fill(to.ends, 0, int64(m.bucketCount()))
	m.cutDigits(b, to)
	s.Launch(k.scanBins, cuda.Grid{Blocks: 1, Threads: sortThreads}, u(m.binCursors), u(m.binStarts), u(m.tileEnds), bins)
	s.Launch(k.fillBins, cuda.Grid{Blocks: cuda.Cover(b.bound, sortTile).Blocks, Rows: m.digits(), Threads: sortThreads},
		u(to.binned), u(m.binCursors), u(to.entries), u(slots), u(firstSlot), u(b.bound), u(w.Copies), u(w.Spacing), u(w.Sets), fine, u(m.query.Copies))
	s.Launch(k.countBuckets, tiles, u(to.ends), u(to.binned), u(m.binStarts), u(m.tileEnds), bins, fine)
	s.Launch(k.scanBuckets, cuda.Grid{Blocks: m.bins(), Threads: sortThreads}, u(to.ends), u(m.binStarts), fine)
	s.Launch(k.fillBuckets, tiles, u(to.entries), u(to.ends), u(to.binned), u(m.binStarts), u(m.tileEnds), bins, fine)
}

// cutDigits writes the digits where the sorted entries will be, and counts those of each bin.
func (m *msm) cutDigits(b batch, to side) {
	k, s, w, t := m.kernels, m.lane.ahead, m.windows, m.terms
	grid := cuda.Cover(b.bound, digitThreads)
	grid.Blocks, grid.Rows = min(grid.Blocks, max(3*m.lane.card.Context.Info().Multiprocessors/m.vectors, 1)), m.vectors
	if t.BitVectors > 0 {
		s.Launch(k.bitDigits, grid, u(to.entries), u(m.binCursors), u(t.Scalars), u(m.variables), u(to.listed),
			u(b.from), u(b.bound), u(t.BitVectors), u(w.Fine()), u(t.BitStride/4))
		return
	}
	if !m.listed {
		t.Scalars = t.Scalars.Add(int64(b.from) * arith.ScalarSize)
	}
	s.Launch(k.digits, grid, u(to.entries), u(m.binCursors), u(t.Scalars), u(m.variables), u(to.listed),
		u(b.bound), u(w.Copies), u(w.Spacing), u(w.Sets), u(w.Fine()), u(t.Variables), flag(t.Wide != 0))
}
