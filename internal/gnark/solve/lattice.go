package solve

import (
	"math/big"
	"slices"
)

// To multiply a point by s with an endomorphism λ, gnark v0.16 asks a hint for four short numbers with
//
//	u₁ + λ u₂ + s (v₁ + λ v₂) ≡ 0 (mod r)
//
// It finds them by LLL reduction of seven generators of that lattice, in rational arithmetic. This takes
// the same steps in integers, so it finds the same numbers without any GCD.
const generators, dimension = 7, 4

type vector [dimension]big.Int

// lattice has the Gram-Schmidt data of its first rows. For an independent row i, gram[i] is the Gram determinant
// of the independent rows up to it, and scaled[k][i] is that times μ(k, i). Both are 0 for a dependent one.
type lattice struct {
	rows   [generators]*vector
	gram   [generators]big.Int
	scaled [generators][generators]big.Int
	bound  big.Int

	x, y, z big.Int
}

var bigOne, big99, big100 = big.NewInt(1), big.NewInt(99), big.NewInt(100)

// splitScalar takes the header of gnark's emulated hints, a modulus r, and s and λ, each after its count of limbs.
// It gives the signs of the four numbers, and then the limbs of their magnitudes.
func splitScalar(w *worker, in, out []scalar) bool {
	header := []scalar{{0}, {dimension}, {2}, {dimension}, {0}, {0}}
	if len(in) < len(header)+2 || !slices.Equal(in[:len(header)], header) {
		return false
	}
	limbs, okLimbs := number(&in[6], 1, 8)
	width, okWidth := number(&in[7], 8, 128)
	if !okLimbs || !okWidth || len(out) != dimension*(1+limbs) {
		return false
	}
	var r, s, lambda big.Int
	rest := slices.Concat(in[6:7], in[8:]) // so that the modulus follows its count too
	for _, z := range []*big.Int{&r, &s, &lambda} {
		if len(rest) == 0 {
			return false
		}
		count, ok := number(&rest[0], 1, min(len(rest)-1, 16))
		if !ok {
			return false
		}
		w.limbs.join(z, width, rest[1:][:count])
		rest = rest[1+count:]
	}
	if len(rest) > 0 || r.BitLen() < 64 {
		return false
	}
	short := newLattice(&r, &s, &lambda).reduce()
	for i := range short {
		out[i] = (scalar{})
		if short[i].Sign() < 0 {
			out[i][0] = 1
		}
		if !split(out[dimension+i*limbs:][:limbs], &short[i], width) {
			return false
		}
	}
	return true
}

func newLattice(r, s, lambda *big.Int) *lattice {
	l := new(lattice)
	for i := range l.rows {
		l.rows[i] = new(vector)
		if i < dimension {
			l.rows[i][i].Set(r)
		}
	}
	l.rows[4][0].Neg(l.x.Mod(lambda, r))
	l.rows[5][0].Mod(l.y.Neg(s), r)
	l.rows[6][2].Neg(&l.x)
	for i := dimension; i < generators; i++ {
		l.rows[i][i-3].SetInt64(1)
	}
	l.bound.Sqrt(l.x.Sqrt(r))
	return l
}

// norm returns a row's largest magnitude, or nil if its v₁ and v₂ are both zero.
func (v *vector) norm() (largest *big.Int) {
	if v[2].Sign() == 0 && v[3].Sign() == 0 {
		return nil
	}
	for i := range v {
		if largest == nil || v[i].CmpAbs(largest) > 0 {
			largest = &v[i]
		}
	}
	return largest
}

func (l *lattice) isShort(v *vector) bool { return v.norm() != nil && v.norm().CmpAbs(&l.bound) <= 0 }

// reduce returns the first row that comes within the bound, or else the shortest in the end.
func (l *lattice) reduce() (best *vector) {
	if i := slices.IndexFunc(l.rows[:], l.isShort); i >= 0 {
		return l.rows[i]
	}
	l.orthogonalize(0)
	for k := 1; k < generators; {
		l.orthogonalize(k)
		for j := k - 1; j >= 0; j-- {
			if l.subtract(k, j) && l.isShort(l.rows[k]) {
				return l.rows[k]
			}
		}
		if l.isInOrder(k) {
			k++
			continue
		}
		l.rows[k-1], l.rows[k] = l.rows[k], l.rows[k-1]
		if k == 1 {
			l.orthogonalize(0)
		}
		k = max(k-1, 1)
	}
	for _, v := range l.rows {
		if v.norm() != nil && (best == nil || v.norm().CmpAbs(best.norm()) < 0) {
			best = v
		}
	}
	return best
}

// orthogonalize computes row k's data from that of the rows before it. Each division is exact.
func (l *lattice) orthogonalize(k int) {
	for j := range k + 1 {
		u := l.scaled[k][j].SetInt64(0)
		if j < k && l.gram[j].Sign() == 0 {
			continue
		}
		for i := range dimension {
			u.Add(u, l.x.Mul(&l.rows[k][i], &l.rows[j][i]))
		}
		before := bigOne
		for i := range j {
			if l.gram[i].Sign() != 0 {
				l.x.Sub(l.x.Mul(u, &l.gram[i]), l.y.Mul(&l.scaled[k][i], &l.scaled[j][i]))
				u.QuoRem(&l.x, before, &l.y)
				before = &l.gram[i]
			}
		}
	}
	l.gram[k].Set(&l.scaled[k][k])
}

// subtract takes the nearest multiple of row j from row k if |μ(k, j)| > 1/2, and reports whether it did.
func (l *lattice) subtract(k, j int) bool {
	twice, q := l.x.Lsh(&l.scaled[k][j], 1), &l.z
	if twice.CmpAbs(&l.gram[j]) <= 0 {
		return false
	}
	q.Div(twice.Add(twice, &l.gram[j]), l.y.Lsh(&l.gram[j], 1))
	for i := range dimension {
		l.rows[k][i].Sub(&l.rows[k][i], l.x.Mul(q, &l.rows[j][i]))
	}
	for i := range j + 1 {
		l.scaled[k][i].Sub(&l.scaled[k][i], l.x.Mul(q, &l.scaled[j][i]))
	}
	return true
}

// isInOrder is Lovász's condition for rows k-1 and k, with δ = 99/100.
func (l *lattice) isInOrder(k int) bool {
	before := bigOne
	for i := range k - 1 {
		if l.gram[i].Sign() != 0 {
			before = &l.gram[i]
		}
	}
	l.x.Add(l.x.Mul(&l.gram[k], before), l.y.Mul(&l.scaled[k][k-1], &l.scaled[k][k-1]))
	l.z.Mul(&l.x, big100)
	l.x.Mul(l.y.Mul(&l.gram[k-1], &l.gram[k-1]), big99)
	return l.z.Cmp(&l.x) >= 0
}
