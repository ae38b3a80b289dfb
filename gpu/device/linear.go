package device

import (
	"context"
	"errors"
	"math"
	"math/bits"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/card"
	"github.com/provegraph/provegraph/internal/arith"
)

// The linear maps apply to points of G1 that are in host memory, on a card if the backend has one.
// They take no tokens, and are safe for concurrent use. Their scalars are plain.

// MaxMapped returns the most points or sums that one call of [Backend.TransformPoints] or
// [Backend.SumProducts] takes. It is a power of two.
func (b *Backend) MaxMapped(c curve.Curve) int {
	most := 1 << 14
	if b.onCard {
		most = math.MaxInt
		for _, d := range b.devices {
			most = min(most, d.engine.(*cardEngine).crew.Copier.MaxLinear(c))
		}
	}
	return most
}

func (b *Backend) mapPoints(ctx context.Context, c curve.Curve, valid bool, onCPU func(arith.Group), onCard func(*card.Copier, *card.Kernels) error) error {
	if !valid {
		return errors.New("the numbers of points, scalars and results do not go together")
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := b.enter(); err != nil {
		return err
	}
	defer b.leave()
	e, isCard := b.working().engine.(*cardEngine)
	if !isCard {
		onCPU(arith.ID(c).Group(int(curve.G1)))
		return nil
	}
	kernels, err := e.card.Kernels(c)
	if err != nil {
		return err
	}
	return onCard(e.crew.Copier, kernels)
}

// TransformPoints multiplies each point by its scalar, and then replaces each block of 2*len(roots)
// points by its transform, in bit-reversed order. roots has the first half of the powers of
// that transform's root. With no roots, it only multiplies.
func (b *Backend) TransformPoints(ctx context.Context, c curve.Curve, points []byte, scalars, roots []curve.Scalar) error {
	n, block := len(scalars), max(2*len(roots), 1)
	valid := n <= b.MaxMapped(c) && len(points) == n*c.PointSize(curve.G1) && bits.OnesCount(uint(block)) == 1 && n%block == 0
	return b.mapPoints(ctx, c, valid,
		func(g arith.Group) { g.Transform(points, scalars, roots) },
		func(on *card.Copier, k *card.Kernels) error { return on.Transform(ctx, k, points, scalars, roots) })
}

// SumProducts sets point i of dst to the sum of scalars[j] * points[j], for j from ends[i-1]
// up to ends[i]. One thread adds up each sum, so keep them short.
func (b *Backend) SumProducts(ctx context.Context, c curve.Curve, dst, points []byte, scalars []curve.Scalar, ends []uint32) error {
	n, size := len(scalars), c.PointSize(curve.G1)
	valid := max(n, len(ends)) <= b.MaxMapped(c) && len(points) == n*size && len(dst) == len(ends)*size &&
		slices.IsSorted(ends) && len(ends) > 0 && int(ends[len(ends)-1]) == n
	return b.mapPoints(ctx, c, valid,
		func(g arith.Group) { g.SumProducts(dst, points, scalars, ends) },
		func(on *card.Copier, k *card.Kernels) error {
			return on.SumProducts(ctx, k, dst, points, scalars, ends)
		})
}
