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
	SetOne() *T
	IsOne() bool
}

type pairing[A1, A2, T any, PT target[T]] struct {
	millerLoop          func([]A1, []A2) (T, error)
	finalExponentiation func(*T, ...*T) T
}

func newPairing[A1, A2, T any, PT target[T]](loop func([]A1, []A2) (T, error), final func(*T, ...*T) T) Pairing {
	return pairing[A1, A2, T, PT]{loop, final}
}

func (p pairing[A1, A2, T, PT]) Product(g1, g2 []byte) []byte { return bytesOf(p.product(g1, g2)) }
func (p pairing[A1, A2, T, PT]) IsOne(g1, g2 []byte) bool     { return PT(p.product(g1, g2)).IsOne() }

func (p pairing[A1, A2, T, PT]) product(g1, g2 []byte) *T {
	left, right := View[A1](g1), View[A2](g2)
	mustMatch(len(left), len(right))
	var mu sync.Mutex
	product := PT(PT(new(T)).SetOne())
	Parallel(len(left), 1, func(lo, hi int) {
		part, err := p.millerLoop(left[lo:hi], right[lo:hi])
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
