package arith

import (
	"encoding/binary"
	"math/bits"
)

// Form is the shape of a quotient. A groth16.QuotientForm converts to it.
type Form uint8

// The forms that the key families use.
const (
	CosetValues          Form = iota // the n values of a*b - c on the coset
	Coefficients                     // the n-1 coefficients of (a*b - c) / (x^n - 1)
	ReversedCoefficients             // the same, in bit-reversed order
)

// transforms are gnark-crypto's, in place, on the domain or on its coset.
// Values are in natural order and coefficients in bit-reversed order, so that
// a round trip needs no permutation.
type transforms struct {
	evaluate, interpolate func(a []Scalar, coset bool)
}

// Domain holds the tables for transforms over the n-th roots of unity and one
// coset of them. It is safe for concurrent use. Its methods work in place, on
// n values in Montgomery form, and use every processor.
type Domain struct {
	transforms
	fr      Field
	logSize int
	// vanishingInverse is 1/(x^n - 1), which is constant on the coset.
	vanishingInverse Scalar
}

func (f *field[E, V, PE, PV]) NewDomain(logSize int, root, shift Scalar) *Domain {
	n := uint64(1) << logSize
	root, shift = f.ToMontgomery(root), f.ToMontgomery(shift)

	// gnark-crypto's constructor chooses the root itself. Only a domain read
	// from its serialised form gets tables for a root of the caller's.
	encoded := binary.BigEndian.AppendUint64(nil, n)
	for _, v := range []Scalar{f.Inverse(f.ToMontgomery(Scalar{n})), root, f.Inverse(root), shift, f.Inverse(shift)} {
		encoded = append(encoded, f.FromMontgomery(v).Big().FillBytes(make([]byte, ScalarSize))...)
	}
	const withTables = 1
	return &Domain{
		transforms:       f.newTransforms(append(encoded, withTables)),
		fr:               f,
		logSize:          logSize,
		vanishingInverse: f.Inverse(f.Sub(f.Exp(shift, n), f.one)),
	}
}

// Size returns n.
func (d *Domain) Size() int { return 1 << d.logSize }

// FFT turns coefficients into values at the powers of the root, both in
// natural order.
func (d *Domain) FFT(a []Scalar) {
	d.BitReverse(a)
	d.evaluate(a, false)
}

// InverseFFT undoes [Domain.FFT].
func (d *Domain) InverseFFT(a []Scalar) {
	mustMatch(len(a), d.Size())
	d.interpolate(a, false)
	d.BitReverse(a)
}

// BitReverse swaps each element with the one whose index has its bits reversed.
func (d *Domain) BitReverse(a []Scalar) {
	mustMatch(len(a), d.Size())
	Parallel(len(a), vectorGrain, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			if j := int(bits.Reverse64(uint64(i)) >> (64 - d.logSize)); i < j {
				a[i], a[j] = a[j], a[i]
			}
		}
	})
}

// Quotient returns the scalars for a key's H points, as a prefix of a, in six
// transforms. a and b hold the two sides of each constraint, and c is scratch
// space. It overwrites all three.
func (d *Domain) Quotient(form Form, a, b, c []Scalar) []Scalar {
	mustMatch(len(a), d.Size())
	d.fr.MulVector(c, a, b)
	for _, v := range [][]Scalar{a, b} {
		d.interpolate(v, false)
		d.evaluate(v, true)
	}
	d.fr.MulVector(a, a, b)
	d.interpolate(c, false)

	if form == CosetValues {
		d.evaluate(c, true)
		d.fr.SubVector(a, a, c)
		return a
	}
	// a*b = h*(x^n - 1) + c, and on the coset x^n is the constant shift^n.
	d.interpolate(a, true)
	d.fr.SubVector(a, a, c)
	d.fr.ScaleVector(a, a, d.vanishingInverse)
	if form == Coefficients {
		d.BitReverse(a)
	}
	return a[:len(a)-1]
}
