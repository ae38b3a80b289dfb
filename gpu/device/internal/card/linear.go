package card

import (
	"context"
	"math/bits"
	"slices"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/arena"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/schema"
)

// tablePoints is the size of linear.cuh's Table, in affine points.
const tablePoints = 12

// MaxLinear returns how many points of that size, or sums of them, a lane's linear maps take at once. It is a power of two.
func (l *Lane) MaxLinear(size int) int {
	each := size*(1+2+tablePoints) + 2*arith.ScalarSize
	return 1 << (bits.Len64(uint64(l.Scratch.Size-8*arena.Alignment)/uint64(each)) - 1)
}

// linear is the scratch area during a linear map of some points.
type linear struct {
	*Lane
	*groupKernels
	lists arith.Lists
	n     int

	points, sums, tables, digits, beta cuda.Ptr
	extra                              cuda.Ptr // a scalar for each point or result
}

// upload lays the scratch area out for the points and so many results, and queues the points' copy.
func (l *Lane) upload(ctx context.Context, k *Kernels, points curve.Points, results int) linear {
	n, size, carver := points.Len(), k.curve.PointSize(points.Group), l.Scratch.Carve()
	most := max(n, results)
	m := linear{
		l, k.group(points.Group), arith.ID(k.curve).Lists(int(points.Group)), n,
		carver.Take(most, size), carver.Take(most, 2*size), carver.Take(most*tablePoints, size),
		carver.Take(n, arith.ScalarSize), carver.Take(1, size/2), carver.Take(most, arith.ScalarSize),
	}
	l.copying(ctx, l.main, Transfer{schema.ContentKey, true}, schema.ToDevice, len(points.Data), false, func() { l.main.CopyIn(m.points, points.Data) })
	beta := make([]byte, size/2)
	copy(beta, m.lists.Beta())
	l.main.CopyIn(m.beta, beta)
	return m
}

// uploadDigits goes through the lane's pinned memory, which it wipes. The driver would keep a copy of other memory.
func (m linear) uploadDigits(dst cuda.Ptr, scalars []curve.Scalar) error {
	digits := arith.View[arith.Digits](m.pinned)
	defer clear(digits[:min(len(digits), len(scalars))])
	for some := range slices.Chunk(scalars, len(digits)) {
		size := len(some) * arith.ScalarSize
		m.lists.Split(digits[:len(some)], some)
		m.main.CopyIn(dst, m.pinned[:size])
		if err := m.main.Sync(); err != nil {
			return err
		}
		dst = dst.Add(int64(size))
	}
	return nil
}

// multiply sets the sums to the points times the scalars, which may be nil, and wipes those.
func (m linear) multiply(ctx context.Context, scalars []curve.Scalar) error {
	if scalars == nil {
		m.digits = 0
	}
	defer m.main.Fill(m.digits, 0, int64(len(scalars))*arith.ScalarSize/4)
	if err := m.uploadDigits(m.digits, scalars); err != nil {
		return err
	}
	m.kernel(ctx, m.main, "multiply points", func() {
		m.main.Launch(m.scale, cuda.Cover(m.n, groupThreads), u(m.sums), u(m.tables), u(m.beta), u(m.points), u(m.digits), u(m.n))
	})
	return nil
}

// collect brings the first sums to dst.
func (m linear) collect(ctx context.Context, dst curve.Points) {
	m.kernel(ctx, m.main, "normalize", func() { m.toAffine(m.main, m.points, m.sums, dst.Len()) })
	m.copying(ctx, m.main, Transfer{schema.ContentResult, true}, schema.ToHost, len(dst.Data), false, func() { m.main.CopyOut(dst.Data, m.points) })
}

// Transform is [arith.Lists.Transform] on the card.
func (l *Lane) Transform(ctx context.Context, k *Kernels, points curve.Points, scalars, roots []curve.Scalar) (err error) {
	defer l.finish(&err)
	m, logSize := l.upload(ctx, k, points, 0), bits.Len(uint(len(roots)))
	if err := m.uploadDigits(m.extra, roots); err != nil {
		return err
	}
	if err := m.multiply(ctx, scalars); err != nil {
		return err
	}
	l.kernel(ctx, l.main, "transform points", func() {
		for stage := logSize - 1; stage >= 0; stage-- {
			l.main.Launch(m.butterflies, cuda.Cover(m.n/2, groupThreads), u(m.sums), u(m.tables), u(m.n), u(stage))
			if stage > 0 {
				l.main.Launch(m.twiddle, cuda.Cover(m.n, groupThreads), u(m.sums), u(m.tables), u(m.beta), u(m.extra), u(m.n), u(logSize), u(stage))
			}
		}
	})
	m.collect(ctx, points)
	return nil
}

// SumProducts is [arith.Lists.SumProducts] on the card. A thread adds up a segment of a sum, and then one adds up its segments.
func (l *Lane) SumProducts(ctx context.Context, k *Kernels, dst, points curve.Points, scalars []curve.Scalar, ends []uint32) (err error) {
	const longestSegment = 128
	segments, counts, at := make([]uint32, 0, len(ends)), make([]uint32, len(ends)), uint32(0)
	for i, end := range ends {
		for at < end {
			at = min(at+longestSegment, end)
			segments = append(segments, at)
		}
		counts[i] = uint32(len(segments))
	}

	defer l.finish(&err)
	m := l.upload(ctx, k, points, len(ends))
	l.main.CopyIn(m.extra, WordBytes(slices.Concat(segments, counts)))
	if err := m.multiply(ctx, scalars); err != nil {
		return err
	}
	l.kernel(ctx, l.main, "sum points", func() {
		l.main.Launch(m.sumSegments, cuda.Cover(len(segments), groupThreads), u(m.tables), u(m.sums), u(m.extra), u(len(segments)))
		l.main.Launch(m.sumSegments, cuda.Cover(len(counts), groupThreads), u(m.sums), u(m.tables), u(m.extra.Add(4*int64(len(segments)))), u(len(counts)))
	})
	m.collect(ctx, dst)
	return nil
}

// InGroup is [arith.Lists.InGroup] on the card, where it is exact. There must be a point.
func (l *Lane) InGroup(ctx context.Context, k *Kernels, points curve.Points) (_ bool, err error) {
	m := l.upload(ctx, k, points, 0)
	l.main.CopyIn(m.extra, arith.Bytes([]curve.Scalar{arith.ID(k.curve).Fr().Modulus()}))
	l.main.Fill(m.digits, 0, 1)
	l.kernel(ctx, l.main, "check points", func() {
		l.main.Launch(m.findOutsider, cuda.Cover(m.n, groupThreads), u(m.digits), u(m.points), u(m.extra), u(m.n))
	})
	found := l.download(ctx, m.digits, 4)
	l.finish(&err)
	return err == nil && found[0] == 0, err
}
