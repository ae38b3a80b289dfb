package arith

import (
	"bytes"
	"io"
	"sync"

	bls "github.com/consensys/gnark-crypto/ecc/bls12-381"
	blsfp "github.com/consensys/gnark-crypto/ecc/bls12-381/fp"
	blsfr "github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	blsfft "github.com/consensys/gnark-crypto/ecc/bls12-381/fr/fft"
	bn "github.com/consensys/gnark-crypto/ecc/bn254"
	bnfp "github.com/consensys/gnark-crypto/ecc/bn254/fp"
	bnfr "github.com/consensys/gnark-crypto/ecc/bn254/fr"
	bnfft "github.com/consensys/gnark-crypto/ecc/bn254/fr/fft"
)

// table is the one list of the supported curves. A new curve needs a row here,
// and its primes and units in cuda/internal/kernels.
var table = map[ID]struct {
	names []string
	suite func() *suite
}{
	BN254:    {[]string{"bn254", "bn128", "alt-bn128"}, bn254Suite},
	BLS12381: {[]string{"bls12-381"}, bls12381Suite},
}

var bn254Suite = sync.OnceValue(func() *suite {
	_, _, g1, g2 := bn.Generators()
	return &suite{
		fr: newField[bnfr.Element, bnfr.Vector](bnfr.Modulus(),
			readTransforms[bnfft.Domain, bnfr.Element](bnfft.DIT, bnfft.DIF, bnfft.OnCoset())),
		g1:      newGroup[bnfp.Element, bn.G1Affine, bn.G1Jac, bnfr.Element](g1, bnfp.Modulus()),
		g2:      newGroup[bn.E2, bn.G2Affine, bn.G2Jac, bnfr.Element](g2, bnfp.Modulus()),
		pairing: newPairing(bn.MillerLoop, bn.FinalExponentiation),
	}
})

var bls12381Suite = sync.OnceValue(func() *suite {
	_, _, g1, g2 := bls.Generators()
	return &suite{
		fr: newField[blsfr.Element, blsfr.Vector](blsfr.Modulus(),
			readTransforms[blsfft.Domain, blsfr.Element](blsfft.DIT, blsfft.DIF, blsfft.OnCoset())),
		g1:      newGroup[blsfp.Element, bls.G1Affine, bls.G1Jac, blsfr.Element](g1, blsfp.Modulus()),
		g2:      newGroup[bls.E2, bls.G2Affine, bls.G2Jac, blsfr.Element](g2, blsfp.Modulus()),
		pairing: newPairing(bls.MillerLoop, bls.FinalExponentiation),
	}
})

type fftDomain[D, E, Decimation, Option any] interface {
	*D
	io.ReaderFrom
	FFT(a []E, decimation Decimation, options ...Option)
	FFTInverse(a []E, decimation Decimation, options ...Option)
}

// readTransforms adapts one of gnark-crypto's fft packages.
func readTransforms[D, E, Decimation, Option any, PD fftDomain[D, E, Decimation, Option]](
	dit, dif Decimation, onCoset Option,
) func(encodedDomain []byte) transforms {
	options := map[bool][]Option{true: {onCoset}}
	return func(encodedDomain []byte) transforms {
		d := PD(new(D))
		if _, err := d.ReadFrom(bytes.NewReader(encodedDomain)); err != nil {
			panic(err) // NewDomain encoded it
		}
		return transforms{
			evaluate:    func(a []Scalar) { d.FFT(View[E](a), dit) },
			interpolate: func(a []Scalar, coset bool) { d.FFTInverse(View[E](a), dif, options[coset]...) },
		}
	}
}
