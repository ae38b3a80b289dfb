package curve

import (
	"errors"
	"fmt"
)

// Domain is the set of the n = 2^LogSize roots of unity on which polynomials are
// interpolated, together with one coset of it.
type Domain struct {
	LogSize int
	Root    Scalar // a primitive n-th root of unity; row i is at Root^i
	Shift   Scalar // the coset's generator; for a zkey, a 2n-th root of unity
}

// Size returns n.
func (d Domain) Size() int { return 1 << d.LogSize }

// Validate checks that Root has order n in the scalar field of c, and that
// Shift is outside the domain.
func (d Domain) Validate(c Curve) error {
	const maxLogSize = 32
	fr := c.fr()
	if d.LogSize < 0 || d.LogSize > maxLogSize {
		return fmt.Errorf("a domain cannot have 2^%d points", d.LogSize)
	}
	if !d.Root.Less(fr.Modulus()) || !d.Shift.Less(fr.Modulus()) {
		return errors.New("the domain's root or shift is outside the scalar field")
	}
	n, root := uint64(1)<<d.LogSize, fr.ToMontgomery(d.Root)
	if fr.Exp(root, n) != fr.One() || n > 1 && fr.Exp(root, n/2) == fr.One() {
		return fmt.Errorf("the domain's root does not have order 2^%d", d.LogSize)
	}
	if d.Shift.IsZero() || fr.Exp(fr.ToMontgomery(d.Shift), n) == fr.One() {
		return errors.New("the domain's shift does not give a coset")
	}
	return nil
}
