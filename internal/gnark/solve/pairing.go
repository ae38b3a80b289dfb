package solve

import (
	"errors"
	"math/big"
	"sync"

	"github.com/consensys/gnark"
	"github.com/consensys/gnark-crypto/ecc/bn254"
	"github.com/consensys/gnark-crypto/ecc/bn254/fp"
	"github.com/consensys/gnark-crypto/ecc/bn254/fr"
	"github.com/consensys/gnark/std/math/emulated"
)

// A circuit checks a product of BN254's pairings without the final exponentiation (Novakovic and Eagen, "On
// Proving Pairings", section 4.3.2). For the Miller loop's value f, a hint gives it c and u with
//
//	c^λ = f u,    λ = 6z + 2 + p - p² + p³ = 3 r m
//
// where u is a power of a 27th root of unity that makes f u a cube. gnark finds c with up to seven exponents
// of 3,000 bits. This finds the same c with three, and writes each in base p, since x^p is nearly free.
type residueConstants struct {
	// root is the 27th root of unity, and the other two are its powers by character and cubeRoot.
	root, rootCharacter, correction bn254.E12
	// These give the cubic character, the root of degree r m, and a cube root up to a 27th root of unity.
	character, rmRoot, cubeRoot exponent
}

// An exponent is in base p, lowest digit first.
type exponent [12]big.Int

var residues = sync.OnceValue(func() *residueConstants {
	const z = 4965661367192848881 // the curve's seed
	p, r, three := fp.Modulus(), fr.Modulus(), big.NewInt(3)
	powerOfP := func(n int64) *big.Int { return new(big.Int).Exp(p, big.NewInt(n), nil) }
	over := func(x, y *big.Int) *big.Int { return new(big.Int).Div(x, y) }
	order := new(big.Int).Sub(powerOfP(12), bigOne)
	inBaseP := func(x *big.Int) (e exponent) {
		rest := new(big.Int).Mod(x, order)
		for i := range e {
			rest.DivMod(rest, p, &e[i])
		}
		return e
	}
	m := new(big.Int).Mul(big.NewInt(z), big.NewInt(6))
	m.Add(m, big.NewInt(2)).Add(m, p).Sub(m, powerOfP(2)).Add(m, powerOfP(3)).Div(m, r).Div(m, three)
	h, s := over(order, r), over(order, big.NewInt(27))
	k := &residueConstants{
		character: inBaseP(over(order, three)),
		rmRoot:    inBaseP(m.Mul(m.ModInverse(m, h), new(big.Int).ModInverse(r, h))),
		cubeRoot:  inBaseP(over(new(big.Int).Add(s, bigOne), three)),
	}
	var w bn254.E12 // generates the tower
	w.C1.B0.A0.SetOne()
	k.root = power(w, new(inBaseP(s)))
	k.rootCharacter, k.correction = power(k.root, &k.character), power(k.root, &k.cubeRoot)
	return k
})

// power returns x^e. All of e's digits share the squarings.
func power(x bn254.E12, e *exponent) (z bn254.E12) {
	const window = 4
	var table [len(e)][1 << window]bn254.E12 // x^(d pⁱ)
	table[0][0].SetOne()
	for d := 1; d < 1<<window; d++ {
		table[0][d].Mul(&table[0][d-1], &x)
		for i := 1; i < len(e); i++ {
			table[i][d].Frobenius(&table[i-1][d])
		}
	}
	z.SetOne()
	for low := fp.Bits / window * window; low >= 0; low -= window {
		for range window {
			z.Square(&z)
		}
		for i := range e {
			var d uint
			for bit := range window {
				d |= e[i].Bit(low+bit) << bit
			}
			if d != 0 {
				z.Mul(&z, &table[i][d])
			}
		}
	}
	return z
}

var errLeftToGnark = errors.New("the fast form does not take these inputs")

// residueWitness returns c and u.
func residueWitness(f bn254.E12) (c, u bn254.E12, _ error) {
	if f.IsZero() {
		return c, u, errLeftToGnark
	}
	k := residues()
	u.SetOne()
	for character := power(f, &k.character); !character.IsOne(); character.Mul(&character, &k.rootCharacter) {
		u.Mul(&u, &k.root)
	}
	cube := power(*f.Mul(&f, &u), &k.rmRoot)
	c = power(cube, &k.cubeRoot)
	for range 27 {
		if f.Square(&c).Mul(&f, &c).Equal(&cube) {
			return c, u, nil
		}
		c.Mul(&c, &k.correction)
	}
	return c, u, errLeftToGnark
}

// checkPairings takes the points of G1 and then those of G2, as emulated elements. It gives 1 / c, and the half of u that is not zero.
func checkPairings(w *worker, in, out []scalar) bool {
	return w.callOriginal(func(_ *big.Int, in, out []*big.Int) error { return emulated.UnwrapHint(in, out, pairingWitness) }, in, out) == nil
}

func pairingWitness(_ *big.Int, in, out []*big.Int) error {
	pairs := len(in) / 6
	// gnark v0.14 reads only two pairs correctly.
	if len(in) != 6*pairs || len(out) != 18 || gnark.Version.Minor == 14 && pairs != 2 {
		return errLeftToGnark
	}
	p, lines := make([]bn254.G1Affine, pairs), make([][2][len(bn254.LoopCounter)]bn254.LineEvaluationAff, pairs)
	for i := range pairs {
		var q bn254.G2Affine
		for j, z := range []*fp.Element{&p[i].X, &p[i].Y} {
			z.SetBigInt(in[2*i+j])
		}
		for j, z := range []*fp.Element{&q.X.A0, &q.X.A1, &q.Y.A0, &q.Y.A1} {
			z.SetBigInt(in[2*pairs+4*i+j])
		}
		lines[i] = bn254.PrecomputeLines(q)
	}
	f, err := bn254.MillerLoopFixedQ(p, lines)
	if err != nil {
		return err
	}
	c, u, err := residueWitness(f)
	c.Inverse(&c)
	for i, x := range []*bn254.E2{&c.C0.B0, &c.C0.B1, &c.C0.B2, &c.C1.B0, &c.C1.B1, &c.C1.B2, &u.C0.B0, &u.C0.B1, &u.C0.B2} {
		x.A0.BigInt(out[2*i])
		x.A1.BigInt(out[2*i+1])
	}
	return err
}
