package lanes

import "slices"

type element[E any] interface {
	*E
	SetOne() *E
}

type vector[V, E any] interface {
	*V
	Add(a, b V)
	Sub(a, b V)
	Mul(a, b V)
}

// portable keeps a Vec as one of gnark-crypto's.
type portable[E comparable, V ~[]E, PV vector[V, E]] struct{}

func (portable[E, V, PV]) Mul(z, x, y Vec) { PV(new(V(View[E](z)))).Mul(View[E](x), View[E](y)) }
func (portable[E, V, PV]) Add(z, x, y Vec) { PV(new(V(View[E](z)))).Add(View[E](x), View[E](y)) }
func (portable[E, V, PV]) Sub(z, x, y Vec) { PV(new(V(View[E](z)))).Sub(View[E](x), View[E](y)) }

func (p portable[E, V, PV]) Square(z, x Vec) { p.Mul(z, x, x) }

func (p portable[E, V, PV]) Dot(z, a, b, c, d Vec) {
	const piece = 1 << 7 * 12 // whole blocks of either length
	second := make(Vec, min(piece, len(z)))
	defer clear(second)
	for lo := 0; lo < len(z); lo += piece {
		hi := min(lo+piece, len(z))
		p.Mul(second[:hi-lo], c[lo:hi], d[lo:hi])
		p.Mul(z[lo:hi], a[lo:hi], b[lo:hi])
		p.Add(z[lo:hi], z[lo:hi], second[:hi-lo])
	}
}

func (portable[E, V, PV]) Load(z Vec, memory []uint64, stride int, at []uint32) {
	for i, elements := 0, View[E](z); i < len(elements); i++ {
		elements[i] = View[E](memory[stride*int(at[i]):])[0]
	}
}

func (portable[E, V, PV]) Store(memory []uint64, stride int, at []uint32, x Vec) {
	for i, e := range slices.Backward(View[E](x)) {
		View[E](memory[stride*int(at[i]):])[0] = e
	}
}

func (portable[E, V, PV]) Zeros(m Mask, x Vec) {
	var zero E
	clear(m)
	for i, e := range View[E](x) {
		if e == zero {
			m.Set(i, 1)
		}
	}
}

func (portable[E, V, PV]) Choose(z, x Vec, m Mask) {
	to, from := View[E](z), View[E](x)
	for i := range to {
		if m[i/Width]>>(i%Width)&1 != 0 {
			to[i] = from[i]
		}
	}
}
