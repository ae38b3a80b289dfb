package arith

import (
	"math/big"
	"math/bits"

	"github.com/consensys/gnark-crypto/ecc"
	"github.com/holiman/uint256"
)

// Digits is a scalar as k₀ + k₁λ, where λ is a cube root of unity in the scalar field. Multiplying a point
// by λ only multiplies its x by a constant, so the two halves share 128 doublings.
//
// Each half has 32 digits from -8 to 7, lowest first, which are stored in four bits with 8 added.
type Digits [2][2]uint64

const zeroDigits = 0x8888888888888888

func (d *Digits) at(half, i int) int { return int(d[half][i/16]>>(i%16*4)&15) - 8 }

// length returns how many digits the longer half has.
func (d *Digits) length() int {
	if high := (d[0][1] ^ zeroDigits) | (d[1][1] ^ zeroDigits); high != 0 {
		return 16 + (bits.Len64(high)+3)/4
	}
	return (bits.Len64((d[0][0]^zeroDigits)|(d[1][0]^zeroDigits)) + 3) / 4
}

// lattice is a short basis of the pairs (k₀, k₁) that stand for zero.
type lattice struct {
	lambda *big.Int
	basis  [2][2]uint256.Int // in two's complement
	// The nearest such pair to (k, 0) has k * ratios[i] / 2^320 times basis[i], rounded.
	ratios [2]uint256.Int
}

func newLattice(r *big.Int) *lattice {
	l, third := &lattice{lambda: big.NewInt(1)}, new(big.Int).Div(r, big.NewInt(3))
	for base := int64(2); l.lambda.BitLen() == 1; base++ {
		l.lambda.Exp(big.NewInt(base), third, r)
	}
	var short ecc.Lattice
	ecc.PrecomputeLattice(r, l.lambda, &short)
	vectors := [2]*[2]big.Int{&short.V1, &short.V2}
	for i, cofactor := range []*big.Int{&short.V2[1], new(big.Int).Neg(&short.V1[1])} {
		ratio := new(big.Int).Lsh(cofactor, 320)
		ratio.Quo(ratio, &short.Det)
		for half := range 2 {
			l.basis[i][half].SetFromBig(new(big.Int).Mul(&vectors[i][half], big.NewInt(int64(ratio.Sign()))))
		}
		l.ratios[i].SetFromBig(ratio.Abs(ratio))
	}
	return l
}

// split allocates nothing, so a secret k leaves traces only on the stack.
func (l *lattice) split(dst *Digits, k *Scalar) {
	halves := [2]uint256.Int{uint256.Int(*k)}
	for i := range l.basis {
		var wide [8]uint64
		for a := range k {
			var carry uint64
			for b, factor := range l.ratios[i] {
				hi, lo := bits.Mul64(k[a], factor)
				lo, first := bits.Add64(lo, carry, 0)
				sum, second := bits.Add64(wide[a+b], lo, 0)
				wide[a+b], carry = sum, hi+first+second
			}
			wide[a+len(k)] = carry
		}
		var count, term uint256.Int
		count.AddUint64(&uint256.Int{wide[5], wide[6]}, wide[4]>>63)
		for half := range halves {
			halves[half].Sub(&halves[half], term.Mul(&count, &l.basis[i][half]))
		}
	}
	for half := range halves {
		halves[half].Add(&halves[half], &uint256.Int{zeroDigits, zeroDigits})
		dst[half] = [2]uint64(halves[half][:2])
	}
}
