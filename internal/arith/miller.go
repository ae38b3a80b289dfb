package arith

import (
	"math/big"
	"slices"

	"github.com/consensys/gnark-crypto/ecc"
	bls "github.com/consensys/gnark-crypto/ecc/bls12-381"
	bn "github.com/consensys/gnark-crypto/ecc/bn254"

	"github.com/provegraph/provegraph/internal/lanes"
)

// A loop describes a curve's Miller loop to [lanes.Curve.LineProducts].
type loop[A2 any] struct {
	twist lanes.Curve
	steps []int
	// addends returns the points that the steps add for q: itself, its negative, and any more.
	addends func(q A2) []A2
	xi      []uint64
	// places says where the coefficient of each power of w lies in gnark-crypto's tower.
	places [6]int
}

// stepsOf returns the steps that multiply by a number, which is in decimal.
func stepsOf(number string) (steps []int) {
	n, _ := new(big.Int).SetString(number, 10)
	digits := make([]int8, n.BitLen()+1)
	for _, digit := range slices.Backward(digits[:ecc.NafDecomposition(n, digits)-1]) {
		steps = append(steps, lanes.Doubling)
		if digit != 0 {
			steps = append(steps, int(1-digit)/2)
		}
	}
	return steps
}

// bn254Loop multiplies by 6x + 2, and then adds π(q) and -π²(q), where π is the Frobenius map.
func bn254Loop(twist lanes.Curve) loop[bn.G2Affine] {
	xi := new(bn.E2).MulByNonResidue(new(bn.E2).SetOne())
	return loop[bn.G2Affine]{twist, append(stepsOf("29793968203157093288"), 2, 3), func(q bn.G2Affine) []bn.G2Affine {
		all := []bn.G2Affine{q, *new(bn.G2Affine).Neg(&q), q, q}
		for i, from := range []*bn.G2Affine{&all[0], &all[2]} {
			to := &all[2+i]
			to.X.Conjugate(&from.X).MulByNonResidue1Power2(&to.X)
			to.Y.Conjugate(&from.Y).MulByNonResidue1Power3(&to.Y)
		}
		all[3].Neg(&all[3])
		return all
	}, View[uint64](bytesOf(xi)), [6]int{0, 3, 1, 4, 2, 5}}
}

// bls12381Loop multiplies by -x, which inverts the pairing. The twist is of the other kind, so w is the inverse
// of the tower's. Reversing the coefficients then multiplies by a power of that, which the final exponentiation removes.
func bls12381Loop(twist lanes.Curve) loop[bls.G2Affine] {
	xi := new(bls.E2).MulByNonResidue(new(bls.E2).SetOne())
	return loop[bls.G2Affine]{twist, stepsOf("15132376222941642752"), func(q bls.G2Affine) []bls.G2Affine {
		return []bls.G2Affine{q, *new(bls.G2Affine).Neg(&q)}
	}, View[uint64](bytesOf(xi.Inverse(xi))), [6]int{5, 2, 4, 1, 3, 0}}
}

// millerOnLanes returns a value whose final exponentiation is the product of the pairings, or on BLS12-381 its inverse.
func (p pairing[A1, A2, T, PT]) millerOnLanes(left []A1, right []A2) (product T, _ error) {
	var g1 []A1
	var addends [][]uint64
	for i, q := range right {
		if left[i] == *new(A1) || q == *new(A2) {
			continue
		}
		own := p.addends(q)
		if g1 == nil {
			addends = make([][]uint64, len(own))
		}
		g1 = append(g1, left[i])
		for list := range own {
			addends[list] = append(addends[list], View[uint64](own[list:list+1])...)
		}
	}
	PT(&product).SetOne()
	if g1 == nil {
		return product, nil
	}
	lines, factor := p.twist.LineProducts(View[uint64](g1), addends, p.steps, p.xi), make([]T, 1)
	for i, step := range p.steps {
		for k, place := range p.places {
			copy(View[uint64](factor)[place*len(p.xi):][:len(p.xi)], lines[(6*i+k)*len(p.xi):])
		}
		if step == lanes.Doubling {
			PT(&product).Square(&product)
		}
		PT(&product).Mul(&product, &factor[0])
	}
	return product, nil
}
