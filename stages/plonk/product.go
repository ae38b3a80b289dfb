package plonk

// copyFactor is w + β·x + γ, where x names a cell.
func copyFactor(w vector, beta scalar, x vector, gamma scalar) sum {
	return sum{whole(w), times(beta, x), constant(gamma)}
}

// ownNames is Π (wⱼ + β·uʲ·X + γ).
func (a algebra) ownNames(w [3]vector, x vector, c Challenges) (p product) {
	for j := range w {
		p = append(p, copyFactor(w[j], a.mul(c.Beta, a.pow(a.Domain.Shift, j)), x, c.Gamma))
	}
	return p
}

// product finds the running product that proves that the cells of each wire are equal.
//
//	z(1) = 1,   z(ωX) = z(X) · Π (wⱼ + β·uʲ·X + γ) / Π (wⱼ + β·Sⱼ + γ)
func (r *round) product(in CommittedColumns) Product {
	r.placeAll(r.n, &in.LRO, &in.Pi, in.Proof)
	c, out := r.challenges(in.Proof), Product{Columns(in), r.vector(z, r.n)}
	r.compute("running product", func(a algebra) {
		x, denominators, inverses := a.temp[3], a.temp[4], a.temp[5]
		var permuted product
		for j, w := range in.LRO {
			permuted = append(permuted, copyFactor(w, c.Beta, a.fixedValues(s1+j, a.temp[j]), c.Gamma))
		}
		a.Set(denominators, permuted)
		a.Invert(inverses, denominators)
		a.Powers(x, one, a.Domain.Root)
		a.Set(out.Z, append(a.ownNames(in.LRO, x, c), sum{whole(inverses)}))
		a.PrefixProducts(out.Z, out.Z)
	})
	return out
}

// commitZ commits to z.
//
//	[z] = Σ zᵢ·Lagrangeᵢ + [b·(Xⁿ - 1)]
func (r *round) commitZ(in Product) CommittedProduct {
	r.place(z, r.n, &in.Z)
	in.Proof.Z = r.blind(r.commit(lagrange, in.Z), r.Blinding.Z[:])
	return CommittedProduct(in)
}
