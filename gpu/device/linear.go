package device

import (
	"context"
	"errors"
	"math/bits"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/card"
	"github.com/provegraph/provegraph/internal/arith"
)

// Linear applies linear maps to points of G1 that are in host memory, on a card if the backend
// has one. It takes no tokens, and is safe for concurrent use. Its scalars are plain.
type Linear struct {
	// Max is the most points or sums that one call takes. It is a power of two.
	Max int

	backend *Backend
	size    int // of a point
	group   arith.Group
	copier  *card.Copier // nil on the CPU
	kernels *card.Kernels
}

// Linear returns the maps for a curve.
func (b *Backend) Linear(c curve.Curve) (_ Linear, err error) {
	if err := b.enter(); err != nil {
		return Linear{}, err
	}
	defer b.leave()
	l := Linear{Max: 1 << 14, backend: b, size: c.PointSize(curve.G1), group: arith.ID(c).Group(int(curve.G1))}
	if e, onCard := b.working().engine.(*cardEngine); onCard {
		l.Max, l.copier = e.crew.Copier.MaxLinear(c), e.crew.Copier
		l.kernels, err = e.card.Kernels(c)
	}
	return l, err
}

func (l Linear) call(ctx context.Context, valid bool, onCPU func(), onCard func() error) error {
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
	if l.copier != nil {
		return onCard()
	}
	onCPU()
	return nil
}

// Transform multiplies each point by its scalar, and then replaces each block of 2*len(roots)
// points by its transform, in bit-reversed order. roots has the first half of the powers of
// that transform's root. With no roots, it only multiplies.
func (l Linear) Transform(ctx context.Context, points []byte, scalars, roots []curve.Scalar) error {
	n, block := len(scalars), max(2*len(roots), 1)
	valid := n <= l.Max && len(points) == n*l.size && bits.OnesCount(uint(block)) == 1 && n%block == 0
	return l.call(ctx, valid,
		func() { l.group.Transform(points, scalars, roots) },
		func() error { return l.copier.Transform(ctx, l.kernels, points, scalars, roots) })
}

// SumProducts sets point i of dst to the sum of scalars[j] * points[j], for j from ends[i-1]
// up to ends[i]. One thread adds up each sum, so keep them short.
func (l Linear) SumProducts(ctx context.Context, dst, points []byte, scalars []curve.Scalar, ends []uint32) error {
	n := len(scalars)
	valid := max(n, len(ends)) <= l.Max && len(points) == n*l.size && len(dst) == len(ends)*l.size &&
		slices.IsSorted(ends) && len(ends) > 0 && int(ends[len(ends)-1]) == n
	return l.call(ctx, valid,
		func() { l.group.SumProducts(dst, points, scalars, ends) },
		func() error { return l.copier.SumProducts(ctx, l.kernels, dst, points, scalars, ends) })
}
