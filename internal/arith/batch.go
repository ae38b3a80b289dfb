package arith

import (
	"math/bits"
	"unsafe"
)

// batchLanes is how many points share an inversion. Their tables still fit in a core's cache.
const batchLanes = 512

// lanes are affine points side by side. In G2 a coordinate has all its real parts, and then all its imaginary ones.
type lanes[V any] struct{ x, y V }

// A batch takes the same step on many affine points at once, so that they share one inversion
// and their arithmetic is that of gnark-crypto's vectors. It serves one goroutine.
type batch[E comparable, V ~[]E, PE element[E], PV vector[V, E]] struct {
	*lists[E, V, PE, PV]
	n int // a power of two

	memory   []V // the coordinates that were ever needed
	taken    int
	receiver V // of a vector's method, which would otherwise move to the heap

	rise, run, t, u, norms V
	aside                  lanes[V] // the sums that have no chord
	asideAt                []int
}

// start makes the batch one of at least count lanes, and takes back its coordinates.
func (b *batch[E, V, PE, PV]) start(count int) {
	b.n, b.taken = 1<<bits.Len(uint(count-1)), 0
	b.rise, b.run, b.t, b.u, b.norms, b.aside = b.coordinate(), b.coordinate(), b.coordinate(), b.coordinate(), b.coordinate(), b.lanes()
}

func (b *batch[E, V, PE, PV]) coordinate() V {
	if b.taken == len(b.memory) {
		b.memory = append(b.memory, make(V, b.degree*batchLanes))
	}
	b.taken++
	return b.memory[b.taken-1][:b.degree*b.n]
}

func (b *batch[E, V, PE, PV]) lanes() lanes[V] { return lanes[V]{b.coordinate(), b.coordinate()} }

// load returns count of the points, followed by infinities.
func (b *batch[E, V, PE, PV]) load(points V, count int, index func(lane int) int) lanes[V] {
	p := b.lanes()
	if count < b.n {
		clear(p.x)
		clear(p.y)
	}
	for lane := range count {
		b.set(p, lane, b.point(points, index(lane)))
	}
	return p
}

func (b *batch[E, V, PE, PV]) store(points V, count int, index func(lane int) int, p lanes[V]) {
	for lane := range count {
		b.get(b.point(points, index(lane)), p, lane)
	}
}

func (b *batch[E, V, PE, PV]) set(p lanes[V], lane int, point V) {
	for part := range b.degree {
		p.x[part*b.n+lane], p.y[part*b.n+lane] = point[part], point[b.degree+part]
	}
}

func (b *batch[E, V, PE, PV]) get(point V, p lanes[V], lane int) V {
	for part := range b.degree {
		point[part], point[b.degree+part] = p.x[part*b.n+lane], p.y[part*b.n+lane]
	}
	return point
}

func (b *batch[E, V, PE, PV]) move(dst, src lanes[V], lane int) {
	for i := lane; i < len(dst.x); i += b.n {
		dst.x[i], dst.y[i] = src.x[i], src.y[i]
	}
}

func (b *batch[E, V, PE, PV]) isZero(v V, lane int) bool {
	var zero E
	lowest := *(*uint64)(unsafe.Pointer(&v[lane])) // which nearly always decides
	return lowest == 0 && v[lane] == zero && v[len(v)-b.n+lane] == zero
}

func (b *batch[E, V, PE, PV]) into(dst V) PV {
	b.receiver = dst
	return &b.receiver
}

func (b *batch[E, V, PE, PV]) negate(dst, v V) {
	clear(b.t)
	b.into(dst).Sub(b.t, v)
}

// mul sets dst, which must be neither x nor y, to x y. In G2, u² is -1 on both curves.
func (b *batch[E, V, PE, PV]) mul(dst, x, y V) {
	if b.degree == 1 {
		b.into(dst).Mul(x, y)
		return
	}
	n := b.n
	b.into(dst[:n]).Add(x[:n], x[n:])
	b.into(dst[n:]).Add(y[:n], y[n:])
	b.into(dst[n:]).Mul(dst[:n], dst[n:])
	b.into(b.norms).Mul(x, y)
	b.into(dst[:n]).Sub(b.norms[:n], b.norms[n:])
	b.into(dst[n:]).Sub(dst[n:], b.norms[:n])
	b.into(dst[n:]).Sub(dst[n:], b.norms[n:])
}

// square sets dst, which must not be x, to x².
func (b *batch[E, V, PE, PV]) square(dst, x V) {
	if b.degree == 1 {
		b.into(dst).Mul(x, x)
		return
	}
	n := b.n
	b.into(dst[:n]).Add(x[:n], x[n:])
	b.into(dst[n:]).Sub(x[:n], x[n:])
	b.into(dst[:n]).Mul(dst[:n], dst[n:])
	b.into(dst[n:]).Mul(x[:n], x[n:])
	b.into(dst[n:]).Add(dst[n:], dst[n:])
}

// invert inverts a coordinate that has no zero.
func (b *batch[E, V, PE, PV]) invert(v V) {
	if b.degree == 1 {
		b.invertBase(v, b.t)
		return
	}
	n := b.n
	norm, negated := b.norms[:n], b.norms[n:]
	b.into(b.norms).Mul(v, v)
	b.into(norm).Add(norm, b.norms[n:])
	b.invertBase(norm, b.t)
	clear(negated)
	b.into(negated).Sub(negated, norm)
	b.into(v).Mul(v, b.norms)
}

// invertBase inverts the products of v's two halves, and gets the halves' inverses from those.
func (b *batch[E, V, PE, PV]) invertBase(v, spare V) {
	half := len(v) / 2
	if half == 0 {
		PE(&v[0]).Inverse(&v[0])
		return
	}
	low, high, products, rest := v[:half], v[half:], spare[:half], spare[half:2*half]
	b.into(products).Mul(low, high)
	b.invertBase(products, rest)
	b.into(rest).Mul(products, high)
	b.into(high).Mul(products, low)
	copy(low, rest)
}

// follow replaces p by its sum with the point over x on the line through it of slope rise / run.
func (b *batch[E, V, PE, PV]) follow(p lanes[V], x V) {
	slope := b.u
	b.invert(b.run)
	b.mul(slope, b.rise, b.run)
	b.square(b.t, slope)
	b.into(b.t).Sub(b.t, x)
	b.into(b.t).Sub(b.t, p.x)
	b.into(b.run).Sub(p.x, b.t)
	copy(p.x, b.t)
	b.mul(b.t, slope, b.run)
	b.into(p.y).Sub(b.t, p.y)
}

// double doubles p. Only infinity has y = 0, and a slope of zero leaves it as it is.
func (b *batch[E, V, PE, PV]) double(p lanes[V]) {
	b.square(b.t, p.x)
	b.into(b.rise).Add(b.t, b.t)
	b.into(b.rise).Add(b.rise, b.t)
	b.into(b.run).Add(p.y, p.y)
	for lane := range b.n {
		if b.isZero(b.run, lane) {
			b.run[lane] = b.one
		}
	}
	b.follow(p, p.x)
}

// add adds q to p, for any points of the curve.
func (b *batch[E, V, PE, PV]) add(p, q lanes[V]) {
	b.into(b.rise).Sub(q.y, p.y)
	b.into(b.run).Sub(q.x, p.x)
	b.asideAt = b.asideAt[:0]
	for lane := range b.n {
		switch {
		case b.isZero(q.y, lane):
			b.move(b.aside, p, lane)
		case b.isZero(p.y, lane):
			b.move(b.aside, q, lane)
		case b.isZero(b.run, lane):
			first, second := b.get(make(V, 2*b.degree), p, lane), b.get(make(V, 2*b.degree), q, lane)
			b.set(b.aside, lane, View[E](b.group.Add(View[byte](first), View[byte](second))))
		default:
			continue
		}
		b.run[lane], b.asideAt = b.one, append(b.asideAt, lane)
	}
	b.follow(p, q.x)
	for _, lane := range b.asideAt {
		b.move(p, b.aside, lane)
	}
}

// tableSize is the largest digit of [Digits].
const tableSize = 8

// product is a point to multiply, by its index in a list.
type product struct {
	digits        Digits
	index, length int32
}

// multiply computes some products, of which the first is the longest.
func (b *batch[E, V, PE, PV]) multiply(points V, products []product) {
	b.start(len(products))
	index := func(lane int) int { return int(products[lane].index) }
	sum, term := b.load(points, len(products), index), b.lanes()

	// Entry j is j+1 times the point: its x for each half, and its y for each sign.
	var table [tableSize]struct{ x, y [2]V }
	for j := range table {
		entry := &table[j]
		entry.x, entry.y = [2]V{b.coordinate(), b.coordinate()}, [2]V{b.coordinate(), b.coordinate()}
		if j == 1 {
			b.double(sum)
		} else if j > 1 {
			b.add(sum, lanes[V]{table[0].x[0], table[0].y[0]})
		}
		copy(entry.x[0], sum.x)
		copy(entry.y[0], sum.y)
		b.into(entry.x[1]).ScalarMul(sum.x, &b.beta)
		b.negate(entry.y[1], sum.y)
	}

	clear(sum.x)
	clear(sum.y)
	for i := int(products[0].length) - 1; i >= 0; i-- {
		for half := range 2 {
			clear(term.y)
			needed := false
			for lane := range products {
				if digit := products[lane].digits.at(half, i); digit != 0 {
					entry := &table[max(digit, -digit)-1]
					b.move(term, lanes[V]{entry.x[half], entry.y[uint(digit)>>63]}, lane)
					needed = true
				}
			}
			if needed {
				b.add(sum, term)
			}
		}
		for range min(i, 1) * 4 {
			b.double(sum)
		}
	}
	b.store(points, len(products), index, sum)
}
