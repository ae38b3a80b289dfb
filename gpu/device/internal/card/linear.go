package card

import (
	"context"
	"math/bits"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/arena"
	"github.com/provegraph/provegraph/internal/arith"
)

const tableSize = 8 // as in linear.cuh

// MaxLinear returns how many points of G1 [Copier.Transform] and [Copier.SumProducts] take
// at once. It is a power of two.
func (c *Copier) MaxLinear(on curve.Curve) int {
	size := on.PointSize(curve.G1)
	each := size + 2*arith.ScalarSize + 2*size*(1+tableSize)
	return 1 << (bits.Len64(uint64(c.staging.Size-8*arena.Alignment)/uint64(each)) - 1)
}

// linear is the staging area while it holds the products of some points and scalars.
type linear struct {
	points, sums, tables cuda.Ptr
	extra                cuda.Ptr // a scalar for each point
}

// mapPoints multiplies points by plain scalars, calls rest, and brings as many of
// the sums that it returns to dst as fit there.
func (c *Copier) mapPoints(ctx context.Context, k *Kernels, dst, points []byte, scalars []curve.Scalar, rest func(linear) cuda.Ptr) error {
	n, size := len(scalars), k.curve.PointSize(curve.G1)
	count := len(dst) / size
	return c.turns(ctx, 1, 1, func(int, int) error {
		carver, most := c.staging.Carve(), max(n, count)
		l := linear{carver.Take(most, size), carver.Take(n, 2*size), carver.Take(most*tableSize, 2*size), carver.Take(most, arith.ScalarSize)}
		factors := carver.Take(n, arith.ScalarSize)
		c.stream.CopyIn(l.points, points)
		c.stream.CopyIn(factors, arith.Bytes(scalars))
		c.stream.Launch(k.scale, cuda.Cover(n, groupThreads), u(l.sums), u(l.tables), u(l.points), u(factors), u(n))
		c.normalize(k.group(curve.G1), l.points, rest(l), count)
		c.stream.CopyOut(dst, l.points)
		return nil
	})
}

// Transform is [arith.Group.Transform] on the card.
func (c *Copier) Transform(ctx context.Context, k *Kernels, points []byte, scalars, roots []curve.Scalar) error {
	n, logSize := len(scalars), bits.Len(uint(len(roots)))
	return c.mapPoints(ctx, k, points, points, scalars, func(l linear) cuda.Ptr {
		c.stream.CopyIn(l.extra, arith.Bytes(roots))
		for stage := logSize - 1; stage >= 0; stage-- {
			c.stream.Launch(k.butterflies, cuda.Cover(n/2, groupThreads), u(l.sums), u(l.tables), u(l.extra), u(n), u(logSize), u(stage))
		}
		return l.sums
	})
}

// SumProducts is [arith.Group.SumProducts] on the card.
func (c *Copier) SumProducts(ctx context.Context, k *Kernels, dst, points []byte, scalars []curve.Scalar, ends []uint32) error {
	return c.mapPoints(ctx, k, dst, points, scalars, func(l linear) cuda.Ptr {
		c.stream.CopyIn(l.extra, WordBytes(ends))
		c.stream.Launch(k.sumSegments, cuda.Cover(len(ends), groupThreads), u(l.tables), u(l.sums), u(l.extra), u(len(ends)))
		return l.tables
	})
}
