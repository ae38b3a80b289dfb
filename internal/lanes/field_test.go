package lanes

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	blsfp "github.com/consensys/gnark-crypto/ecc/bls12-381/fp"
	blsfr "github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	bnfp "github.com/consensys/gnark-crypto/ecc/bn254/fp"
	bnfr "github.com/consensys/gnark-crypto/ecc/bn254/fr"
	"github.com/stretchr/testify/require"
)

func TestFieldsEqualGnarks(t *testing.T) {
	has := HasIFMA
	defer func() { HasIFMA = has }()
	for path, wide := range map[string]bool{"wide": true, "portable": false} {
		t.Run(path, func(t *testing.T) {
			if wide && !has {
				t.Skip("this processor lacks AVX-512 IFMA")
			}
			HasIFMA = wide
			compare[bnfp.Element, bnfp.Vector](t, bnfp.Modulus(), bnfp.BatchInvert)
			compare[bnfr.Element, bnfr.Vector](t, bnfr.Modulus(), bnfr.BatchInvert)
			compare[blsfp.Element, blsfp.Vector](t, blsfp.Modulus(), blsfp.BatchInvert)
			compare[blsfr.Element, blsfr.Vector](t, blsfr.Modulus(), blsfr.BatchInvert)
		})
	}
}

// extreme returns the words of a number below p, whose limbs of 52 or 64 bits are mostly empty or full.
func extreme(random *rand.Rand, p *big.Int, words int) []uint64 {
	v, width := new(big.Int), []uint{52, 64}[random.IntN(2)]
	for range 8 {
		limb := []uint64{0, 0, 1, 1<<64 - 1, 1<<64 - 1, random.Uint64()}[random.IntN(6)]
		v.Lsh(v, width).Or(v, new(big.Int).SetUint64(limb&(1<<width-1)))
	}
	v.Mod(v, new(big.Int).Lsh(big.NewInt(1), uint(p.BitLen()-1)))
	switch random.IntN(8) {
	case 0:
		v.SetInt64(random.Int64N(2))
	case 1:
		v.Sub(p, big.NewInt(1+random.Int64N(2)))
	case 2, 3:
		v.Sub(p, v).Mod(v, p)
	}
	all := make([]uint64, words)
	for i, word := range v.Bits() {
		all[i] = uint64(word)
	}
	return all
}

func compare[E comparable, V ~[]E, PE interface {
	element[E]
	Add(a, b *E) *E
	Sub(a, b *E) *E
	Mul(a, b *E) *E
	Neg(a *E) *E
	Inverse(a *E) *E
}, PV vector[V, E]](t *testing.T, p *big.Int, invertAll func([]E) []E) {
	const blocks, n = 1003, 1003 * Width
	f, random := NewField[E, V, PE, PV](p, invertAll), rand.New(rand.NewPCG(1, uint64(p.BitLen())))
	at := make([]uint32, n)
	for i, place := range random.Perm(n) {
		at[i] = uint32(place)
	}
	var values [4][]E
	var x [4]Vec
	for i := range x {
		var memory []uint64
		for range n {
			memory = append(memory, extreme(random, p, f.Words)...)
		}
		values[i], x[i] = View[E](memory), f.Make(blocks)
		f.Load(x[i], memory, f.Words, at)
	}
	z, zero := f.Make(blocks), *new(E)
	check := func(name string, want func(z PE, a, b, c, d *E)) {
		got := make([]E, n)
		f.Store(View[uint64](got), f.Words, at, z)
		for i := range got {
			var expected E
			want(&expected, &values[0][i], &values[1][i], &values[2][i], &values[3][i])
			if got[i] != expected {
				require.Failf(t, "a wrong result", "%s of %x and %x modulo %x", name, values[0][i], values[1][i], p)
			}
		}
	}
	f.Mul(z, x[0], x[1])
	check("product", func(z PE, a, b, _, _ *E) { z.Mul(a, b) })
	f.Add(z, x[0], x[1])
	check("sum", func(z PE, a, b, _, _ *E) { z.Add(a, b) })
	f.Sub(z, x[0], x[1])
	check("difference", func(z PE, a, b, _, _ *E) { z.Sub(a, b) })
	f.Square(z, x[0])
	check("square", func(z PE, a, _, _, _ *E) { z.Mul(a, a) })
	f.Dot(z, x[0], x[1], x[2], x[3])
	check("dot product", func(z PE, a, b, c, d *E) { z.Add(z.Mul(a, b), PE(new(E)).Mul(c, d)) })

	zeros := make(Mask, blocks)
	f.Zeros(zeros, x[0])
	f.Fill(z, f.one)
	f.Choose(x[0], z, zeros)
	f.Invert(z, x[0], f.Make(2*blocks))
	check("inverse", func(z PE, a, _, _, _ *E) {
		if z.Inverse(a); *a == zero {
			z.SetOne()
		}
	})
	for _, v := range values[1] {
		got := []E{v}
		f.Negate(View[uint64](got))
		require.Equal(t, *PE(new(E)).Neg(&v), got[0])
	}

	memory := View[uint64](slices.Clone(values[0]))
	at[n/2] = n
	require.Panics(t, func() { f.Load(z, slices.Clip(memory), f.Words, at) })
	require.Panics(t, func() { f.Store(slices.Clip(memory), f.Words, at, z) })
	require.Panics(t, func() { f.Mul(z, x[0], x[1][:len(z)-f.block]) })
}
