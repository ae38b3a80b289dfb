package groth16

import (
	"slices"

	"github.com/sourcegraph/conc/iter"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// A term is a point times a plain scalar, which may be secret.
type term struct {
	scalar curve.Scalar
	point  curve.Point
}

// combinations are lists of terms, none empty, whose points are all in one group.
type combinations [][]term

// sums returns the sum of each list.
func (all combinations) sums() []curve.Point {
	// Each step of a shared product takes an inversion, which a few terms would not repay.
	const leastShared = 12
	terms, sums := slices.Concat(all...), make([]curve.Point, len(all))
	defer clear(terms)
	if len(terms) < leastShared {
		products := iter.Map(terms, func(t *term) curve.Point { return t.point.Mul(t.scalar) })
		for i, own := range all {
			sums[i] = products[0]
			for _, p := range products[1:len(own)] {
				sums[i] = sums[i].Add(p)
			}
			products = products[len(own):]
		}
		return sums
	}

	c, g := terms[0].point.Curve(), terms[0].point.Group()
	points, scalars := make([]byte, 0, len(terms)*c.PointSize(g)), make([]curve.Scalar, 0, len(terms))
	var ends []uint32
	for _, own := range all {
		for i := range own {
			points, scalars = append(points, own[i].point.Bytes()...), append(scalars, own[i].scalar)
		}
		ends = append(ends, uint32(len(scalars)))
	}
	defer clear(scalars)
	result := curve.Points{Curve: c, Group: g, Data: make([]byte, len(all)*c.PointSize(g))}
	arith.ID(c).Lists(int(g)).SumProducts(result.Data, points, scalars, ends)
	for i := range sums {
		sums[i] = result.At(i)
	}
	return sums
}
