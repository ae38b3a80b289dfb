package arith

import (
	"crypto/rand"
	"math/bits"
	mathrand "math/rand/v2"

	"github.com/provegraph/provegraph/internal/lanes"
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
		sums := make([]byte, rounds*buckets*size)
		Parallel(rounds, 1, func(lo, hi int) {
			b, choices, additions := l.group.Lanes().NewBuckets((hi-lo)*buckets), make([]byte, hi-lo), make([]lanes.Addition, hi-lo)
			var seed [32]byte
			_, _ = rand.Read(seed[:]) // never fails
			random := mathrand.NewChaCha8(seed)
			b.Start(b.Len(), View[uint64](points))
			for i := range n {
				_, _ = random.Read(choices) // never fails
				for round, choice := range choices {
					additions[round] = lanes.Addition{Bucket: uint32(round*buckets + int(choice)&(buckets-1)), Index: uint32(i)}
				}
				b.Add(additions)
			}
			b.Fold(b.Len(), 0)
			for i := range b.Len() {
				copy(sums[(lo*buckets+i)*size:], View[byte](b.Point(i)))
			}
		})
		points = sums
	}
	return TryParallel(l.count(points), 16, func(lo, hi int) (err error) {
		for ; lo < hi && err == nil; lo++ {
			err = l.group.Check(points[lo*size:][:size])
		}
		return err
	}) == nil
}
