package arith

import "sync"

// Pairing is a curve's optimal ate pairing. It does not check its points.
type Pairing interface {
	// Product returns the product of e(g1[i], g2[i]) as twelve base field
	// elements, which [Group.Coordinates] converts to numbers.
	Product(g1, g2 []byte) []byte
	// IsOne reports whether that product is one.
	IsOne(g1, g2 []byte) bool
}

type target[T any] interface {
	*T
	Mul(a, b *T) *T
	Square(a *T) *T
	SetOne() *T
	IsOne() bool
}

type pairing[A1, A2 comparable, T any, PT target[T]] struct {
	loop[A2]
	millerLoop          func([]A1, []A2) (T, error)
	finalExponentiation func(*T, ...*T) T
}

func newPairing[A1, A2 comparable, T any, PT target[T]](l loop[A2], miller func([]A1, []A2) (T, error), final func(*T, ...*T) T) Pairing {
	return pairing[A1, A2, T, PT]{l, miller, final}
}

func (p pairing[A1, A2, T, PT]) Product(g1, g2 []byte) []byte {
	return bytesOf(p.product(g1, g2, 1, p.millerLoop))
}

func (p pairing[A1, A2, T, PT]) IsOne(g1, g2 []byte) bool {
	// Each step on the lanes takes an inversion, which the pairs of one goroutine share.
	const leastOnLanes, grain = 10, 64
	if p.twist.IsWide() && len(View[A1](g1)) >= leastOnLanes {
		return PT(p.product(g1, g2, grain, p.millerOnLanes)).IsOne()
	}
	return PT(p.product(g1, g2, 1, p.millerLoop)).IsOne()
}

func (p pairing[A1, A2, T, PT]) product(g1, g2 []byte, grain int, miller func([]A1, []A2) (T, error)) *T {
	left, right := View[A1](g1), View[A2](g2)
	mustMatch(len(left), len(right))
	var mu sync.Mutex
	product := PT(PT(new(T)).SetOne())
	Parallel(len(left), grain, func(lo, hi int) {
		part, err := miller(left[lo:hi], right[lo:hi])
		if err != nil {
			panic(err) // it fails only on the lengths
		}
		mu.Lock()
		defer mu.Unlock()
		product.Mul(product, &part)
	})
	result := p.finalExponentiation(product)
	return &result
}
