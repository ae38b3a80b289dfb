package arith

import (
	"crypto/rand"
	"math/bits"
	"slices"
)

func (l *lists[E, V, PE, PV]) OnCurve(points []byte) bool {
	size := l.group.PointSize()
	return TryParallel(l.count(points), vectorGrain, func(lo, hi int) error {
		if !l.group.OnCurve(points[lo*size : hi*size]) {
			return errNotOnCurve
		}
		return nil
	}) == nil
}

// InGroup throws a long list's points into buckets at random, and checks the buckets' sums. Wherever the
// other points have fallen, a point from outside the group leaves all sums inside it in at most one bucket.
func (l *lists[E, V, PE, PV]) InGroup(points []byte) bool {
	n, size := l.count(points), l.group.PointSize()
	if l.cofactor.BitLen() == 1 {
		return true
	}
	// A check costs about as much as 200 additions, so more buckets pay only for more points.
	if width := min(bits.Len(uint(n))-10, 8); width > 0 {
		buckets, rounds := 1<<width, (128+width-1)/width
		sums, sorted, random, digits := make([]byte, rounds*buckets*size), make([]byte, len(points)), make([]byte, n), make([]int32, n)
		for round := range slices.Chunk(sums, buckets*size) {
			_, _ = rand.Read(random) // never fails
			for i, choice := range random {
				digits[i] = 1 + int32(choice)&int32(buckets-1)
			}
			l.fillBuckets(View[E](round), View[E](sorted), View[E](points), digits)
		}
		points = sums
	}
	return TryParallel(l.count(points), 16, func(lo, hi int) (err error) {
		for ; lo < hi && err == nil; lo++ {
			err = l.group.Check(points[lo*size:][:size])
		}
		return err
	}) == nil
}

func (g *group[F, A, J, E, PF, PA, PJ]) Lift(x []byte, larger bool) ([]byte, bool) {
	// y² = x³ + b, and the generator gives b.
	known, point := View[F](g.Generator()), append(slices.Clone(View[F](x)), *new(F))
	cube := func(x *F) *F { return PF(new(F)).Mul(PF(new(F)).Square(x), x) }
	square := PF(new(F)).Sub(PF(new(F)).Square(&known[1]), cube(&known[0]))
	PF(square).Add(square, cube(&point[0]))
	if PF(square).Legendre() < 0 {
		return nil, false
	}
	y := PF(&point[1])
	y.Sqrt(square)
	if y.LexicographicallyLargest() != larger {
		y.Neg(&point[1])
	}
	return View[byte](point), true
}
