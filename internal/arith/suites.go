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

	"github.com/provegraph/provegraph/internal/lanes"
)

// table is the one list of the supported curves. A new curve needs a row here,
// and its primes and units in cuda/internal/kernels.
var table = map[ID]struct {
	names []string
	suite func() *suite
}{
	BN254:    {[]string{"bn254", "bn128", "alt-bn128"}, sync.OnceValue(bn254Suite)},
	BLS12381: {[]string{"bls12-381"}, sync.OnceValue(bls12381Suite)},
}

func bn254Suite() *suite {
	_, _, g1, g2 := bn.Generators()
	fr := newField[bnfr.Element, bnfr.Vector](bnfr.Modulus(), bnfr.BatchInvert, readTransforms[bnfft.Domain, bnfr.Element](bnfft.DIT, bnfft.DIF, bnfft.OnCoset()))
	fp := lanes.NewField[bnfp.Element, bnfp.Vector](bnfp.Modulus(), bnfp.BatchInvert)
	s := &suite{
		fr:      fr,
		g1:      newGroup[bnfp.Element, bn.G1Affine, bn.G1Jac, bnfr.Element](g1, bnfp.Modulus(), fr, lanes.Curve{Field: fp, Degree: 1}),
		g2:      newGroup[bn.E2, bn.G2Affine, bn.G2Jac, bnfr.Element](g2, bnfp.Modulus(), fr, lanes.Curve{Field: fp, Degree: 2}),
		pairing: newPairing(bn254Loop(lanes.Curve{Field: fp, Degree: 2}), bn.MillerLoop, bn.FinalExponentiation),
	}
	s.codecs = [2]Codec{newCodec[bnfp.Element, bnfp.Element](twoFlags, s.g1), newCodec[bnfp.Element, bn.E2](twoFlags, s.g2)}
	return withLists[bnfp.Element, bnfp.Vector](s, "1", "30644e72e131a029b85045b68181585e06ceecda572a2489345f2299c0f9fa8d")
}

func bls12381Suite() *suite {
	_, _, g1, g2 := bls.Generators()
	fr := newField[blsfr.Element, blsfr.Vector](blsfr.Modulus(), blsfr.BatchInvert, readTransforms[blsfft.Domain, blsfr.Element](blsfft.DIT, blsfft.DIF, blsfft.OnCoset()))
	fp := lanes.NewField[blsfp.Element, blsfp.Vector](blsfp.Modulus(), blsfp.BatchInvert)
	s := &suite{
		fr:      fr,
		g1:      newGroup[blsfp.Element, bls.G1Affine, bls.G1Jac, blsfr.Element](g1, blsfp.Modulus(), fr, lanes.Curve{Field: fp, Degree: 1}),
		g2:      newGroup[bls.E2, bls.G2Affine, bls.G2Jac, blsfr.Element](g2, blsfp.Modulus(), fr, lanes.Curve{Field: fp, Degree: 2}),
		pairing: newPairing(bls12381Loop(lanes.Curve{Field: fp, Degree: 2}), bls.MillerLoop, bls.FinalExponentiation),
	}
	s.codecs = [2]Codec{newCodec[blsfp.Element, blsfp.Element](threeFlags, s.g1), newCodec[blsfp.Element, bls.E2](threeFlags, s.g2)}
	return withLists[blsfp.Element, blsfp.Vector](s, "396c8c005555e1568c00aaab0000aaab",
		"5d543a95414e7f1091d50792876a202cd91de4547085abaa68a205b2e5a7ddfa628f1cb4d9e82ef21537e293a6691ae1616ec6e786f0c70cf1c38e31c7238e5")
}

// withLists takes the cofactors of G1 and G2 in hex.
func withLists[E comparable, V ~[]E, PE element[E], PV vector[V, E]](s *suite, cofactors ...string) *suite {
	for i, g := range []Group{s.g1, s.g2} {
		s.lists[i] = sync.OnceValue(func() Lists { return newLists[E, V, PE, PV](s, g, cofactors[i]) })
	}
	return s
}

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
