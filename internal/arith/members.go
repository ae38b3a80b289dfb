package arith

import (
	"crypto/rand"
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
	const buckets, rounds = 1 << 8, 128 / 8
	n, size := l.count(points), l.group.PointSize()
	if l.cofactor.BitLen() == 1 {
		return true
	}
	if n > 2*buckets*rounds {
		sums, sorted, choices := make([]byte, rounds*buckets*size), make([]byte, len(points)), make([]byte, n)
		for round := range slices.Chunk(sums, buckets*size) {
			_, _ = rand.Read(choices) // never fails
			var next [buckets + 1]uint32
			for _, bucket := range choices {
				next[int(bucket)+1]++
			}
			for bucket := range buckets {
				next[bucket+1] += next[bucket]
			}
			for i, bucket := range choices {
				copy(sorted[int(next[bucket])*size:], points[i*size:][:size])
				next[bucket]++
			}
			l.sumSegments(View[E](round), View[E](sorted), next[:buckets])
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
