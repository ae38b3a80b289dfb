package card

import (
	"context"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/tracing/schema"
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
				u(m.variables), u(to.slots), u(to.listed), u(m.terms.chosen), u(q.MaskPtr), u(b.from), u(b.to))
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
		if err := m.upload(ctx, to.points, q.Host[q.Points(q.Cut, b.from)*m.point:q.Points(q.Cut, b.to)*m.point]); err != nil {
			return err
		}
	}
	if m.sorted {
		l.kernel(ctx, s, "sort "+q.Name, func() { m.sort(b, to) })
	}
	return nil
}

// upload brings in all the points of a streamed batch.
func (m *msm) upload(ctx context.Context, to cuda.Ptr, points []byte) error {
	l, transfer := m.lane, Transfer{schema.ContentKey, true}
	if m.query.HostPtr != 0 {
		l.copying(ctx, l.ahead, transfer, schema.ToDevice, len(points), true, func() { l.ahead.CopyIn(to, points) })
		return nil
	}
	// The copier has a stream of its own, so wait here for the buffer's last user.
	if err := l.ahead.Sync(); err != nil {
		return err
	}
	return l.copier.Upload(ctx, transfer, to, points, false)
}

// fetches reports whether a batch gets only its listed points from the host,
// in the order of the list, instead of all points in its range.
func (m *msm) fetches(b batch) bool { return b.streamed && m.terms.chosen != 0 && m.query.HostPtr != 0 }

func (m *msm) sort(b batch, to side) {
	k, s, w := m.kernels, m.lane.ahead, m.windows
	scalars, slots, firstSlot := m.terms.Scalars, to.slots, b.from
	if !m.listed {
		scalars = scalars.Add(int64(b.from) * arith.ScalarSize)
	}
	if m.fetches(b) {
		slots, firstSlot = 0, 0
	}
	bins, fine := u(m.bins()), u(w.Fine())
	some := cuda.Cover(b.bound, digitThreads)
	some.Blocks, some.Rows = min(some.Blocks, max(3*m.lane.card.Context.Info().Multiprocessors/m.vectors, 1)), m.vectors
	tiles := cuda.Grid{Blocks: b.bound*m.digits()/sortTile + m.bins(), Threads: sortThreads}

	s.Fill(m.binCursors, 0, int64(m.bins()))
	s.Fill(to.ends, 0, int64(m.bucketCount()))
	s.Launch(k.digits, some, u(to.entries), u(m.binCursors), u(scalars), u(m.variables), u(to.listed),
		u(b.bound), u(w.Copies), u(w.Spacing), u(w.Sets), fine, u(m.terms.Variables))
	s.Launch(k.scanBins, cuda.Grid{Blocks: 1, Threads: sortThreads}, u(m.binCursors), u(m.binStarts), u(m.tileEnds), bins)
	s.Launch(k.fillBins, cuda.Grid{Blocks: cuda.Cover(b.bound, sortTile).Blocks, Rows: m.digits(), Threads: sortThreads},
		u(m.binned), u(m.binCursors), u(to.entries), u(slots), u(firstSlot), u(b.bound), u(w.Copies), u(w.Spacing), u(w.Sets), fine)
	s.Launch(k.countBuckets, tiles, u(to.ends), u(m.binned), u(m.binStarts), u(m.tileEnds), bins, fine)
	s.Launch(k.scanBuckets, cuda.Grid{Blocks: m.bins(), Threads: sortThreads}, u(to.ends), u(m.binStarts), fine)
	s.Launch(k.fillBuckets, tiles, u(to.entries), u(to.ends), u(m.binned), u(m.binStarts), u(m.tileEnds), bins, fine)
}
