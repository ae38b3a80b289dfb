package plonk

import (
	"slices"

	"github.com/provegraph/provegraph/gpu/device"
)

type (
	vector  = device.Vector
	sum     = device.Sum
	product = device.Product
)

func times(k scalar, v vector) device.Addend { return device.Addend{Factor: k, X: v} }
func whole(v vector) device.Addend           { return times(one, v) }
func constant(k scalar) device.Addend        { return device.Addend{Factor: k} }

// of is the elementwise product of some vectors.
func of(factors ...vector) (p product) {
	for _, v := range factors {
		p = append(p, sum{whole(v)})
	}
	return p
}

// algebra is the device's operations, with those on the key's polynomials.
type algebra struct {
	*device.Ops
	*round
	// There are six temporaries, which long has with n+3 elements and temp with n. front is the first three as one.
	long, temp [6]vector
	front      vector
}

// addAt adds a few scalars to a vector's elements from one on.
func (a algebra) addAt(v vector, first int, values ...scalar) {
	part := v.Slice(first, first+len(values))
	sums := a.Read(part)
	a.AddVector(sums, sums, values)
	a.Write(part, sums)
}

// interpolate sets dst to the n coefficients of the polynomial that has those values on the domain.
func (a algebra) interpolate(dst, values vector) {
	a.InverseNTT(a.Domain, dst, values, device.Inverse{})
	a.Reverse(dst)
}

// blinded interpolates into the named vector, and adds b·(Xⁿ - 1).
func (a algebra) blinded(name string, values vector, b ...scalar) vector {
	p, high, low := a.vector(name, a.n+excess), make([]scalar, excess), make([]scalar, excess)
	for i, k := range b {
		high[i], low[i] = k, a.neg(k)
	}
	a.interpolate(p.Slice(0, a.n), values)
	a.Write(p.Slice(a.n, p.Len), high)
	a.addAt(p, 0, low...)
	return p
}

// cosets is how many the quotient is evaluated on. Coset c, from 1, is the domain times the c-th power of [Circuit.cosetRoot].
const cosets = 3

func (r *round) shiftOf(coset int) scalar {
	root, _ := r.cosetRoot()
	return r.pow(root, coset)
}

// onCoset returns a polynomial's values on a coset, at the start of dst. dst may be p.
func (a algebra) onCoset(dst, p vector, coset int) vector {
	a.Stretch(dst.Slice(0, p.Len), p, a.shiftOf(coset))
	for first := a.n; first < p.Len; first += a.n { // Xⁿ is 1 on the domain
		high := dst.Slice(first, min(first+a.n, p.Len))
		low := dst.Slice(0, high.Len)
		a.Set(low, of(low), of(high))
	}
	values := dst.Slice(0, a.n)
	a.Reverse(values)
	a.NTT(a.Domain, values)
	return values
}

// fixedValues returns a fixed polynomial's values on the domain, in dst.
func (a algebra) fixedValues(i int, dst vector) vector {
	a.Gather(dst, fixedName(i), vector{})
	return dst
}

// fixed returns a fixed polynomial's coefficients. If the device does not keep them, they are in spare.
func (a algebra) fixed(i int, spare vector) vector {
	return a.Derived(fixedName(i), spare, func(dst vector) { a.interpolate(dst, a.fixedValues(i, dst)) })
}

// fixedOnCoset is [algebra.fixed] for its values on a coset.
func (a algebra) fixedOnCoset(i, coset int, spare vector) vector {
	return a.Derived(cosetName(i, coset), spare, func(dst vector) { a.onCoset(dst, a.fixed(i, dst), coset) })
}

// A term is a multiple of a polynomial, and of its commitment. The polynomial is the job's own, or else one of the fixed ones.
type term struct {
	multiple
	own   vector
	fixed int
}

func (r *round) fixedTerm(factor scalar, i int) term {
	return term{multiple: multiple{factor, r.Key.fixed[i]}, fixed: i}
}

// combine sets dst, which is none of the terms, to their sum. At least one is the job's own.
func (a algebra) combine(dst vector, terms []term) {
	const mostAtOnce = 16
	var own sum
	for _, t := range terms {
		if t.own.Len > 0 {
			own = append(own, times(t.factor, t.own))
		}
	}
	var before []product
	for some := range slices.Chunk(own, mostAtOnce) {
		a.Set(dst, append(before, product{some})...)
		before = []product{of(dst)}
	}
	for _, t := range terms {
		if t.own.Len == 0 {
			a.Set(dst, of(dst), product{{times(t.factor, a.fixed(t.fixed, a.temp[0]))}})
		}
	}
}
