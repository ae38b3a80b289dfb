package arith

import (
	"cmp"
	"context"
	"math/big"
	"math/bits"
	"slices"

	"github.com/holiman/uint256"

	"github.com/provegraph/provegraph/internal/lanes"
)

// Lists works on long lists of a group's points, on every processor. Scalars are plain. What is
// derived from the scalars of a product is wiped, so they may be secret.
type Lists interface {
	// Transform multiplies each point by its scalar, unless scalars is nil, and then replaces each block of
	// 2*len(roots) points by its transform, in bit-reversed order. roots has the first half of the powers of
	// that transform's root. It stops early once ctx is done.
	Transform(ctx context.Context, points []byte, scalars, roots []Scalar)
	// SumProducts sets point i of dst to the sum of scalars[j] * points[j], for j from
	// ends[i-1] up to ends[i]. It overwrites points.
	SumProducts(dst, points []byte, scalars []Scalar, ends []uint32)
	// Subtract subtracts each point of the list's second half from its counterpart in the first.
	Subtract(points []byte)
	// Shorten negates each term's point and scalar where that makes the scalar smaller.
	Shorten(points []byte, scalars []Scalar)

	// Split writes the scalars' digits.
	Split(dst []Digits, scalars []Scalar)
	// Beta returns the element of the base field by which λ multiplies x.
	Beta() []byte

	// OnCurve reports whether all of the points are on the curve.
	OnCurve(points []byte) bool
	// InGroup reports whether points of the curve are all in the group. It errs with a probability of 2^-128.
	InGroup(points []byte) bool
	// Cofactor returns the number of the curve's points for each of the group's. The caller must not change it.
	Cofactor() *big.Int
	// Marshal is [Group.Marshal] for each point, except that infinity is all zeros. dst may be points.
	Marshal(dst, points []byte)
}

// lists has coordinates of degree elements E.
type lists[E comparable, V ~[]E, PE element[E], PV vector[V, E]] struct {
	*lattice
	group    Group
	degree   int
	beta     E
	r        Scalar
	cofactor *big.Int
}

func newLists[E comparable, V ~[]E, PE element[E], PV vector[V, E]](s *suite, g Group, cofactor string) Lists {
	l := &lists[E, V, PE, PV]{lattice: newLattice(s.fr.Modulus().Big()), group: g, r: s.fr.Modulus()}
	l.cofactor, _ = new(big.Int).SetString(cofactor, 16)
	lambda, _ := ScalarFromBig(l.lambda)
	generator, image := View[E](g.Generator()), View[E](g.Mul(g.Generator(), lambda))
	l.degree = len(generator) / 2
	PE(&l.beta).Mul(&image[0], PE(&l.beta).Inverse(&generator[0]))
	return l
}

func (l *lists[E, V, PE, PV]) point(points V, i int) V { return points[2*l.degree*i:][:2*l.degree] }
func (l *lists[E, V, PE, PV]) count(points []byte) int { return len(points) / l.group.PointSize() }
func (l *lists[E, V, PE, PV]) Beta() []byte            { return bytesOf(new(l.beta)) }
func (l *lists[E, V, PE, PV]) Cofactor() *big.Int      { return l.cofactor }

func (l *lists[E, V, PE, PV]) negatePoint(points V, i int) {
	l.group.Lanes().NegatePoint(View[uint64](l.point(points, i)))
}

func (l *lists[E, V, PE, PV]) Split(dst []Digits, scalars []Scalar) {
	mustMatch(len(dst), len(scalars))
	Parallel(len(dst), vectorGrain, func(lo, hi int) {
		Scrubbed(func() {
			for i := lo; i < hi; i++ {
				l.split(&dst[i], &scalars[i])
			}
		})
	})
}

// scale multiplies count of the points. term gives the index of each, and its scalar.
func (l *lists[E, V, PE, PV]) scale(points V, count int, term func(j int) (int, *Scalar)) {
	minusOne := l.r
	minusOne[0]--
	size := l.group.Lanes().BatchSize() / 2 // which leaves room for the tables
	Parallel(count, size/2, func(lo, hi int) {
		m, products := newMultiplier(l.group.Lanes(), View[uint64](l.Beta()), min(size, hi-lo)), make([]product, 0, hi-lo)
		Scrubbed(func() {
			for j := lo; j < hi; j++ {
				index, k := term(j)
				if *k == minusOne {
					l.negatePoint(points, index)
				} else if *k != (Scalar{1}) {
					p := product{index: int32(index)}
					l.split(&p.digits, k)
					p.length = int32(p.digits.length())
					products = append(products, p)
				}
			}
			// A batch takes as long as its longest scalar.
			slices.SortFunc(products, func(p, q product) int { return cmp.Compare(q.length, p.length) })
			for some := range slices.Chunk(products, size) {
				m.multiply(View[uint64](points), some)
			}
			clear(products)
			m.wipe()
		})
	})
}

// eachPair loads count pairs of the points into batches, and calls work on each with their indices.
func (l *lists[E, V, PE, PV]) eachPair(points V, count int, first func(j int) int, gap int, work func(b *lanes.Batch, firsts []uint32)) {
	memory := View[uint64](points)
	eachBatch(l.group.Lanes(), count, func(b *lanes.Batch, at []uint32, lo int) {
		list(at, func(i int) int { return first(lo + i) })
		b.Load(b.P, memory, at)
		b.Load(b.Q, memory[gap*b.PointWords():], at)
		work(b, at)
	})
}

// addPairs adds to each of count points the one that lies gap after it, or with minus subtracts it.
func (l *lists[E, V, PE, PV]) addPairs(points V, count int, first func(j int) int, gap int, minus bool) {
	l.eachPair(points, count, first, gap, func(b *lanes.Batch, at []uint32) {
		if minus {
			b.NegateAll(b.Q)
		}
		b.AddTo(b.P, b.Q)
		b.Store(View[uint64](points), at, b.P)
	})
}

func (l *lists[E, V, PE, PV]) Transform(ctx context.Context, points []byte, scalars, roots []Scalar) {
	all, n := V(View[E](points)), l.count(points)
	if scalars != nil {
		mustMatch(n, len(scalars))
		l.scale(all, n, func(i int) (int, *Scalar) { return i, &scalars[i] })
	}
	for gap := len(roots); gap > 0 && ctx.Err() == nil; gap /= 2 {
		first := func(j int) int { return j + j&-gap }
		second := func(j int) int { return first(j) + gap }
		l.eachPair(all, n/2, first, gap, func(b *lanes.Batch, at []uint32) {
			memory := View[uint64](points)
			b.NegateAll(b.Q)
			b.AddTo(b.P, b.Q)
			b.Store(memory[gap*b.PointWords():], at, b.P)
			b.NegateAll(b.Q)
			b.Load(b.P, memory, at)
			b.AddTo(b.P, b.Q)
			b.Store(memory, at, b.P)
		})
		l.scale(all, n/2, func(j int) (int, *Scalar) { return second(j), &roots[j%gap*(len(roots)/gap)] })
	}
}

func (l *lists[E, V, PE, PV]) Subtract(points []byte) {
	n := l.count(points) / 2
	l.addPairs(View[E](points), n, func(j int) int { return j }, n, true)
}

func (l *lists[E, V, PE, PV]) SumProducts(dst, points []byte, scalars []Scalar, ends []uint32) {
	mustMatch(l.count(points), len(scalars))
	l.scale(View[E](points), len(scalars), func(i int) (int, *Scalar) { return i, &scalars[i] })
	l.sumSegments(View[E](dst), View[E](points), ends)
}

// sumSegments adds each segment's points in pairs, then those sums in pairs, and so on.
func (l *lists[E, V, PE, PV]) sumSegments(dst, points V, ends []uint32) {
	mustMatch(len(dst), 2*l.degree*len(ends))
	var pairs []int
	for gap := 1; gap == 1 || len(pairs) > 0; gap *= 2 {
		start := 0
		pairs = pairs[:0]
		for _, end := range ends {
			for i := start; i+gap < int(end); i += 2 * gap {
				pairs = append(pairs, i)
			}
			start = int(end)
		}
		l.addPairs(points, len(pairs), func(j int) int { return pairs[j] }, gap, false)
	}
	clear(dst)
	start := 0
	for i, end := range ends {
		if start < int(end) {
			copy(l.point(dst, i), l.point(points, start))
		}
		start = int(end)
	}
}

func (l *lists[E, V, PE, PV]) Shorten(points []byte, scalars []Scalar) {
	mustMatch(l.count(points), len(scalars))
	Parallel(len(scalars), vectorGrain, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			if shorter((*uint256.Int)(&scalars[i]), &scalars[i], &l.r) != 0 {
				l.negatePoint(View[E](points), i)
			}
		}
	})
}

func (l *lists[E, V, PE, PV]) Marshal(dst, points []byte) {
	mustMatch(len(dst), len(points))
	size := l.group.PointSize() / 2
	Parallel(len(points)/size, vectorGrain, func(lo, hi int) {
		var overR E
		bytesOf(&overR)[0] = 1
		plain := V(View[E](dst[lo*size : hi*size]))
		PV(&plain).ScalarMul(View[E](points[lo*size:hi*size]), &overR)
		for coordinate := range slices.Chunk(View[uint64](plain), size/8) {
			slices.Reverse(coordinate)
			for i, word := range coordinate {
				coordinate[i] = bits.ReverseBytes64(word)
			}
		}
	})
}
