package arith

import "slices"

// Lagrange returns factor times the Lagrange basis at τ, for the points
// x = shift·root^i. root is plain, and the result is in the form of factor.
//
//	L(τ) = ((τ/shift)^n - 1) / (n (τ/x - 1))
func Lagrange(fr Field, logSize int, root, shift, tau, factor Scalar) []Scalar {
	n, ratio := uint64(1)<<logSize, fr.Mul(tau, fr.Inverse(shift))
	basis := make([]Scalar, n)
	fr.Powers(basis, ratio, fr.Inverse(fr.ToMontgomery(root)))
	ones := slices.Repeat([]Scalar{fr.One()}, min(len(basis), 1<<16))
	for part := range slices.Chunk(basis, len(ones)) {
		fr.SubVector(part, part, ones)
	}
	fr.InverseVector(basis, basis)
	numerator := fr.Mul(fr.Sub(fr.Exp(ratio, n), fr.One()), fr.Inverse(fr.ToMontgomery(Scalar{n})))
	fr.ScaleVector(basis, basis, fr.Mul(numerator, factor))
	return basis
}
