package curve

import (
	"errors"
	"fmt"
)

const maxPointSize = 192 // G2 of BLS12-381

// Point is an affine point that knows its curve and group. Points can be
// compared with ==. The zero value belongs to no group: [Point.Validate]
// refuses it and arithmetic panics on it.
type Point struct {
	data  [maxPointSize]byte
	curve Curve
	group Group
}

// PointFromBytes copies a point of g from b. It checks only the length, so
// call [Point.Validate] on a point that is not trusted.
func (c Curve) PointFromBytes(g Group, b []byte) (Point, error) {
	if size := c.PointSize(g); len(b) != size {
		return Point{}, fmt.Errorf("a point of %v on %v has %d bytes, not %d", g, c, size, len(b))
	}
	return c.point(g, b), nil
}

func (c Curve) point(g Group, b []byte) Point {
	p := c.Infinity(g)
	copy(p.data[:], b)
	return p
}

// Curve returns the curve that p is on.
func (p Point) Curve() Curve { return p.curve }

// Group returns the group that p is in.
func (p Point) Group() Group { return p.group }

// Bytes returns a copy of p in the package's layout.
func (p Point) Bytes() []byte { return p.data[:p.curve.PointSize(p.group)] }

// IsInfinity reports whether p is the identity.
func (p Point) IsInfinity() bool { return p.data == [maxPointSize]byte{} }

// Add returns p + q. It panics if they are of different groups.
func (p Point) Add(q Point) Point {
	if p.curve != q.curve || p.group != q.group {
		panic(fmt.Sprintf("curve: adding a point of %v on %v to one of %v on %v", q.group, q.curve, p.group, p.curve))
	}
	switch {
	case p.IsInfinity():
		return q
	case q.IsInfinity():
		return p
	}
	return p.curve.point(p.group, p.curve.group(p.group).Add(p.Bytes(), q.Bytes()))
}

// Neg returns -p.
func (p Point) Neg() Point {
	return p.curve.point(p.group, p.curve.group(p.group).Neg(p.Bytes()))
}

// Mul returns k * p. It does not run in constant time.
func (p Point) Mul(k Scalar) Point {
	return p.curve.point(p.group, p.curve.group(p.group).Mul(p.Bytes(), k))
}

// Validate returns an error unless p is on its curve and in its prime-order
// group.
func (p Point) Validate() error {
	if !p.curve.Valid() {
		return errors.New("the point is missing")
	}
	return p.curve.group(p.group).Check(p.Bytes())
}
