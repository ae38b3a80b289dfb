package device

import (
	"context"
	"errors"
	"math/bits"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// Linear applies linear maps to points of G1 that are in host memory, on a card if the backend
// has one. It takes no tokens, and is safe for concurrent use. Its scalars are plain.
type Linear struct {
	// Max is the most points or sums that one call takes. It is a power of two.
	Max int

	backend     *Backend
	size        int // of a point
	transform   func(ctx context.Context, points []byte, scalars, roots []curve.Scalar) error
	sumProducts func(ctx context.Context, dst, points []byte, scalars []curve.Scalar, ends []uint32) error
}

// Linear returns the maps for a curve.
func (b *Backend) Linear(c curve.Curve) (Linear, error) {
	if err := b.enter(); err != nil {
		return Linear{}, err
	}
	defer b.leave()
	l, err := b.working().engine.linear(c)
	l.backend, l.size = b, c.PointSize(curve.G1)
	return l, err
}

func (cpuEngine) linear(c curve.Curve) (Linear, error) {
	group := arith.ID(c).Group(int(curve.G1))
	return Linear{
		Max: 1 << 14,
		transform: func(_ context.Context, points []byte, scalars, roots []curve.Scalar) error {
			group.Transform(points, scalars, roots)
			return nil
		},
		sumProducts: func(_ context.Context, dst, points []byte, scalars []curve.Scalar, ends []uint32) error {
			group.SumProducts(dst, points, scalars, ends)
			return nil
		},
	}, nil
}

func (e *cardEngine) linear(c curve.Curve) (Linear, error) {
	kernels, err := e.card.Kernels(c)
	return Linear{
		Max: e.crew.Copier.MaxLinear(c),
		transform: func(ctx context.Context, points []byte, scalars, roots []curve.Scalar) error {
			return e.crew.Copier.Transform(ctx, kernels, points, scalars, roots)
		},
		sumProducts: func(ctx context.Context, dst, points []byte, scalars []curve.Scalar, ends []uint32) error {
			return e.crew.Copier.SumProducts(ctx, kernels, dst, points, scalars, ends)
		},
	}, err
}

func (l Linear) call(ctx context.Context, valid bool, work func() error) error {
	if !valid {
		return errors.New("the numbers of points, scalars and results do not go together")
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := l.backend.enter(); err != nil {
		return err
	}
	defer l.backend.leave()
	return work()
}

// Transform multiplies each point by its scalar, and then replaces each block of 2*len(roots)
// points by its transform, in bit-reversed order. roots has the first half of the powers of
// that transform's root. With no roots, it only multiplies.
func (l Linear) Transform(ctx context.Context, points []byte, scalars, roots []curve.Scalar) error {
	n, block := len(scalars), max(2*len(roots), 1)
	valid := n <= l.Max && len(points) == n*l.size && bits.OnesCount(uint(block)) == 1 && n%block == 0
	return l.call(ctx, valid, func() error { return l.transform(ctx, points, scalars, roots) })
}

// SumProducts sets point i of dst to the sum of scalars[j] * points[j], for j from ends[i-1]
// up to ends[i]. One thread adds up each sum, so keep them short.
func (l Linear) SumProducts(ctx context.Context, dst, points []byte, scalars []curve.Scalar, ends []uint32) error {
	n := len(scalars)
	valid := max(n, len(ends)) <= l.Max && len(points) == n*l.size && len(dst) == len(ends)*l.size &&
		slices.IsSorted(ends) && len(ends) > 0 && int(ends[len(ends)-1]) == n
	return l.call(ctx, valid, func() error { return l.sumProducts(ctx, dst, points, scalars, ends) })
}
