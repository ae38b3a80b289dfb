package curve

// Domain is the set of the n = 2^LogSize roots of unity on which polynomials are
// interpolated, together with one coset of it.
type Domain struct {
	LogSize int
	Root    Scalar // a primitive n-th root of unity; row i is at Root^i
	Shift   Scalar // the coset's generator; for a zkey, a 2n-th root of unity
}

// Size returns n.
func (d Domain) Size() int { return 1 << d.LogSize }
