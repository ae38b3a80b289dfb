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

// MaxPoints returns the most points of a group, or sums of them, that one call of [Slot.TransformPoints],
// [Slot.SumProducts] or [Slot.InGroup] takes. It is a power of two, which keeps the call short.
func (b *Backend) MaxPoints(c curve.Curve, g curve.Group) int {
	if !b.onCard {
		return 1 << 16
	}
	most := 1 << 19
	for _, d := range b.devices {
		for _, lane := range d.engine.(*cardEngine).crew.Lanes {
			most = min(most, lane.MaxLinear(c.PointSize(g)))
		}
	}
	return most
}

var errMismatch = errors.New("the points, scalars and results do not go together")

// onPoints checks a list of points in host memory, and calls the device's twin of an operation on it.
func (s *Slot) onPoints(ctx context.Context, points curve.Points, valid bool, onCPU func(arith.Lists), onCard func(*card.Lane, *card.Kernels) error) error {
	if !valid || !s.takes(points) {
		return errMismatch
	}
	loaded, slot, err := s.ready(ctx)
	if err != nil {
		return err
	}
	if im, isCard := loaded.(*cardImage); isCard {
		return onCard(im.crew.Lanes[slot], im.kernels)
	}
	onCPU(arith.ID(points.Curve).Lists(int(points.Group)))
	return context.Cause(ctx)
}

func (s *Slot) takes(p curve.Points) bool {
	return p.Curve == s.spec().Curve && (p.Group == curve.G1 || p.Group == curve.G2) &&
		len(p.Data)%p.Curve.PointSize(p.Group) == 0 && p.Len() <= s.grant.resident.backend.MaxPoints(p.Curve, p.Group)
}

// TransformPoints multiplies each point by its plain scalar, unless scalars is nil, and then replaces each block of
// 2*len(roots) points by its transform, in bit-reversed order. roots has the first half of the plain powers of that
// transform's root. With no roots, it only multiplies.
//
// The points must be in their group. The scalars may be secret: the device wipes its copies of them.
func (s *Slot) TransformPoints(ctx context.Context, points curve.Points, scalars, roots []curve.Scalar) error {
	block := max(2*len(roots), 1)
	valid := s.takes(points) && (scalars == nil || len(scalars) == points.Len()) && bits.OnesCount(uint(block)) == 1 && points.Len()%block == 0 && points.Len() > 0
	return s.onPoints(ctx, points, valid,
		func(l arith.Lists) { l.Transform(ctx, points.Data, scalars, roots) },
		func(l *card.Lane, k *card.Kernels) error { return l.Transform(ctx, k, points, scalars, roots) })
}

// SumProducts sets point i of dst to the sum of scalars[j] * points[j], for j from ends[i-1] up to ends[i]. That is
// a sparse matrix times a list of points, once the caller has gathered each term's point. The scalars are plain.
// The points must be in their group, and may be overwritten.
func (s *Slot) SumProducts(ctx context.Context, dst, points curve.Points, scalars []curve.Scalar, ends []uint32) error {
	valid := s.takes(dst) && s.takes(points) && dst.Group == points.Group && dst.Len() == len(ends) && points.Len() == len(scalars) &&
		len(ends) > 0 && slices.IsSorted(ends) && int(ends[len(ends)-1]) == len(scalars)
	return s.onPoints(ctx, points, valid,
		func(l arith.Lists) { l.SumProducts(dst.Data, points.Data, scalars, ends) },
		func(l *card.Lane, k *card.Kernels) error { return l.SumProducts(ctx, k, dst, points, scalars, ends) })
}

// InGroup reports whether all of the points are on their curve and in their group. On the CPU,
// a long list with a point outside the group passes with a probability of 2^-128.
func (s *Slot) InGroup(ctx context.Context, points curve.Points) (in bool, err error) {
	if !s.takes(points) {
		return false, errMismatch
	}
	lists := arith.ID(points.Curve).Lists(int(points.Group))
	if on := lists.OnCurve(points.Data); !on || lists.Cofactor().BitLen() == 1 || points.Len() == 0 {
		return on, nil
	}
	err = s.onPoints(ctx, points, true,
		func(l arith.Lists) { in = l.InGroup(points.Data) },
		func(l *card.Lane, k *card.Kernels) (err error) {
			in, err = l.InGroup(ctx, k, points)
			return err
		})
	return in, err
}

// MSMOver is [Slot.MSM] for points in host memory that are used only once. The device must hold the scalars, one for each point.
func (s *Slot) MSMOver(ctx context.Context, points curve.Points, scalars Vector) (sum curve.Point, err error) {
	if scalars, err = s.held(scalars); err != nil {
		return sum, err
	}
	if points.Curve != s.spec().Curve || points.Len() != scalars.Len || s.inScratch(scalars) {
		return sum, errMismatch
	}
	im, err := s.onCard(ctx)
	if errors.Is(err, ErrNeedsCard) {
		return points.Curve.PointFromBytes(points.Group, arith.ID(points.Curve).Group(int(points.Group)).MSM(points.Data, nil, scalars.Host))
	} else if err != nil {
		return sum, err
	}
	streamed := &card.Query{Name: "points", Group: points.Group, Copies: 1, To: points.Len(), Host: points.Data}
	sums, err := im.kernels.MSM(ctx, cardTurn{s.turn, im.crew}, im.termsOf(scalars), streamed)
	if err != nil {
		return sum, err
	}
	return sums[0], nil
}
