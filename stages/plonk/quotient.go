package plonk

import "github.com/provegraph/provegraph/gpu/device"

// quotient finds h, and cuts it into three parts of n+2 coefficients.
//
//	gate = Ql·l + Qr·r + Qm·l·r + Qo·o + Σ Qcpᵢ·πᵢ + Qk + PI
//	copy = z(ωX)·Π (wⱼ + β·Sⱼ + γ) - z(X)·Π (wⱼ + β·uʲ·X + γ)
//	h    = (gate + α·copy) / (Xⁿ - 1) + α²·(z - 1) / (n·(X - 1))
//
// The numerator N = gate + α·copy has 4n+6 coefficients. Its values on the 4n-th roots of unity give M = N mod (X⁴ⁿ - 1),
// and those on the domain are zero, so three cosets are enough. The six top coefficients T are found on the host.
//
//	N / (Xⁿ - 1) = M / (Xⁿ - 1) + T·(1 + Xⁿ + X²ⁿ + X³ⁿ)
func (r *round) quotient(in CommittedProduct) Quotient {
	r.placeAll(r.n, &in.LRO, &in.Pi, in.Proof)
	r.place(z, r.n, &in.Z)
	c, out := r.challenges(in.Proof), Quotient{Proof: in.Proof}
	var top []scalar
	r.compute("interpolate", func(a algebra) {
		for j, name := range lro {
			out.LRO[j] = a.blinded(name, in.LRO[j], a.Blinding.LRO[j][:]...)
		}
		for i, values := range in.Pi {
			out.Pi = append(out.Pi, a.blinded(piName(i), values))
		}
		out.Z = a.blinded(z, in.Z, a.Blinding.Z[:]...)
		top = a.topOfNumerator(out, c)
	})
	var remainders [cosets]vector
	for i := range remainders {
		remainders[i] = r.vector(parts[i], r.n)
		r.compute("numerator on a coset", func(a algebra) { a.remainder(remainders[i], out, c, i+1) })
	}
	r.compute("divide", func(a algebra) {
		h, start, steps := a.front.Slice(0, 3*a.n+len(top)), a.front.Slice(0, a.n+excess), a.long[4]
		a.join(h, remainders, a.constantTerm(a.temp[3], in.Proof), top)
		a.Divide(steps, out.Z, one)
		a.Set(start, of(start), product{{times(a.mul(c.Alpha, c.Alpha, a.inverse(scalar{uint64(a.n)})), steps)}})
		out.H = a.cut(h)
	})
	return out
}

// remainder sets dst to the coefficients of N - Qk - PI modulo a coset's vanishing polynomial. It takes the
// fixed polynomials one at a time, because a small card has room to compute only one.
func (a algebra) remainder(dst vector, q Quotient, c Challenges, coset int) {
	fixed := func(i int) vector { return a.fixedOnCoset(i, coset, a.temp[5]) }
	add := func(p product) { a.Set(dst, of(dst), p) }

	var w [3]vector
	for j := range w {
		w[j] = a.onCoset(a.long[j], q.LRO[j], coset)
	}
	z, x := a.onCoset(a.long[3], q.Z, coset), a.temp[4]
	a.Powers(x, a.shiftOf(coset), a.Domain.Root)
	a.Set(dst, append(a.ownNames(w, x, c), sum{times(a.neg(c.Alpha), z)}))

	permuted := a.temp[4]
	a.Set(permuted, product{{device.Addend{Factor: c.Alpha, X: z, Rotation: 1}}, copyFactor(w[0], c.Beta, fixed(s1), c.Gamma)})
	a.Set(permuted, product{{whole(permuted)}, copyFactor(w[1], c.Beta, fixed(s2), c.Gamma)})
	add(product{{whole(permuted)}, copyFactor(w[2], c.Beta, fixed(s3), c.Gamma)})

	add(of(fixed(ql), w[0]))
	add(of(fixed(qr), w[1]))
	add(of(fixed(qm), w[0], w[1]))
	add(of(fixed(qo), w[2]))
	for i, pi := range q.Pi {
		add(of(fixed(qcp+i), a.onCoset(a.long[4], pi, coset)))
	}

	a.interpolate(dst, dst)
	a.Stretch(dst, dst, a.inverse(a.shiftOf(coset)))
}

// constantTerm returns the coefficients of Qk + PI, in dst. They are their own remainder for every coset.
func (a algebra) constantTerm(dst vector, p Proof) vector {
	a.fixedValues(qk, dst)
	if public := a.Job.Public; len(public) > 0 {
		a.addAt(dst, 0, public...)
	}
	for i, c := range a.Commitments {
		value, err := a.hashOf(p.Commitments[i])
		a.fail(err)
		a.addAt(dst, c.Row, value)
	}
	a.interpolate(dst, dst)
	return dst
}

// topOfNumerator returns T. Only the six top coefficients of each factor of the copy constraint reach it.
func (a algebra) topOfNumerator(q Quotient, c Challenges) []scalar {
	const count = 6
	// top returns a polynomial's coefficients up to a degree, times a factor. It is zero outside its n or more coefficients.
	top := func(p vector, degree int, factor scalar) []scalar {
		first, values := degree+1-count, make([]scalar, count)
		copy(values[max(-first, 0):], a.Read(p.Slice(max(first, 0), min(degree+1, p.Len))))
		a.ScaleVector(values, values, a.ToMontgomery(factor))
		return values
	}
	// with adds a short polynomial, which reaches so high only in the smallest circuits.
	with := func(w []scalar, low ...scalar) []scalar {
		w = append([]scalar(nil), w...)
		for degree, k := range low {
			if at := degree + count - (a.n + 2); at >= 0 {
				w[at] = a.add(w[at], k)
			}
		}
		return w
	}
	own, permuted := [][]scalar{top(q.Z, a.n+2, a.neg(c.Alpha))}, [][]scalar{top(q.Z, a.n+2, c.Alpha)}
	for i, k := range permuted[0] {
		permuted[0][i] = a.mul(k, a.pow(a.Domain.Root, 3*a.n+3-count+i))
	}
	for j := range q.LRO {
		w, s := top(q.LRO[j], a.n+1, one), top(a.fixed(s1+j, a.temp[0]), a.n+1, c.Beta)
		a.AddVector(s, s, w)
		own, permuted = append(own, with(w, c.Gamma, a.mul(c.Beta, a.pow(a.Domain.Shift, j)))), append(permuted, with(s, c.Gamma))
	}
	both := a.convolve(own...)
	a.AddVector(both, both, a.convolve(permuted...))
	return both[len(both)-count:]
}

// join sets h to N / (Xⁿ - 1). On coset c, Xⁿ is a fourth root of unity t. With the remainders R there, M has the
// blocks of n coefficients Mⱼ = Σ R·t⁻ʲ / 4, and block j of M / (Xⁿ - 1) is minus the sum of those up to Mⱼ.
func (a algebra) join(h vector, remainders [cosets]vector, shared vector, top []scalar) {
	var weights [cosets]scalar
	for j := range 3 {
		block := sum{times(scalar{}, shared)}
		for i, remainder := range remainders {
			weights[i] = a.Sub(weights[i], a.inverse(a.mul(scalar{4}, a.pow(a.shiftOf(i+1), j*a.n))))
			block[0].Factor = a.add(block[0].Factor, weights[i])
			block = append(block, times(weights[i], remainder))
		}
		a.Set(h.Slice(j*a.n, (j+1)*a.n), product{block})
	}
	a.Write(h.Slice(3*a.n, h.Len), top)
	for j := range 3 {
		a.addAt(h, j*a.n, top...)
	}
}

// cut returns the parts of h. A random value may move from each part to the next, and cancels in h1 + Xⁿ⁺²·h2 + X²ⁿ⁺⁴·h3.
func (a algebra) cut(h vector) (cut [3]vector) {
	size := a.n + 2
	for j, name := range parts {
		cut[j] = a.vector(name, a.n+excess)
		a.Set(cut[j], of(h.Slice(j*size, (j+1)*size)))
	}
	for j, k := range a.Blinding.Quotient {
		a.addAt(cut[j], size, k)
		a.addAt(cut[j+1], 0, a.neg(k))
	}
	return cut
}

// commitH commits to each part of h.
func (r *round) commitH(in Quotient) CommittedQuotient {
	for j, name := range parts {
		r.place(name, r.n+excess, &in.H[j])
		in.Proof.H[j] = r.commit(powers, in.H[j])
	}
	return CommittedQuotient(in)
}
