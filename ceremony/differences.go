package ceremony

import (
	"cmp"
	"hash"
	"math/big"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/circom"
)

// addDifferences hashes what stands for H in a circuit's hash: the n - 1 points Pₙ₊ᵢ - Pᵢ of the powers of τ.
//
// From 2^15 rows on, snarkjs hashes one more than that. If the circuit fills the .ptau, there is no such power, and it takes
// the bytes that follow the section. So one circuit has one hash with a .ptau that it fills, and another with any larger one.
func (s *setup) addDifferences(h hash.Hash) error {
	powers, n := s.powers.Lists[circom.TauG1], s.header.Domain.Size()
	count := n - 1
	s.addCount(h, count)
	if n >= 1<<15 {
		count++
	}
	for piece, part := range s.Cover(powers.Slice(0, min(count, powers.Len()-n))) {
		points := piece.For(part)
		piece.Read(func() error {
			both := make([]byte, 2*part.Size)
			if err := cmp.Or(part.ReadInto(both[:part.Size], int64(n*part.PointSize())), part.ReadInto(both[part.Size:], 0)); err != nil {
				return err
			}
			arith.ID(s.curve).Lists(int(curve.G1)).Subtract(both)
			points.Data = both[:part.Size]
			return nil
		})
		points.Hash(h, whole)
	}
	if n+count <= powers.Len() {
		return nil
	}
	beyond, errBeyond := powers.At(powers.Len())
	last, err := powers.At(n - 1)
	s.Add(powers.Name).Finish(func() error {
		_, err := h.Write(addUnreduced(beyond, last.Neg()))
		return err
	})
	return cmp.Or(errBeyond, err)
}

// addUnreduced returns the hashed form of the sum that snarkjs gets for p, whose coordinates are arbitrary words, and q.
// Its arithmetic subtracts the modulus at most once, and drops what overflows, so that of the field would give another.
func addUnreduced(p, q curve.Point) []byte {
	type number = *big.Int
	modulus, size := arith.ID(p.Curve()).Group(int(curve.G1)).BaseModulus(), len(p.Bytes())/2
	r := new(big.Int).Lsh(big.NewInt(1), uint(8*size))
	negatedInverse := new(big.Int).Sub(r, new(big.Int).ModInverse(modulus, r))
	reduce := func(v number) number {
		if v.Cmp(modulus) >= 0 {
			v.Sub(v, modulus)
		}
		return v.Mod(v, r)
	}
	add := func(a, b number) number { return reduce(new(big.Int).Add(a, b)) }
	twice := func(a number) number { return add(a, a) }
	sub := func(a, b number) number {
		v := new(big.Int).Sub(a, b)
		if v.Sign() < 0 {
			v.Add(v, modulus)
		}
		return v.Mod(v, r)
	}
	mul := func(a, b number) number {
		v := new(big.Int).Mul(a, b)
		k := new(big.Int).Mul(v, negatedInverse)
		v.Add(v, k.Mul(k.Mod(k, r), modulus))
		return reduce(v.Div(v, r))
	}

	x1, y1 := arith.LittleEndian(p.Bytes()[:size]), arith.LittleEndian(p.Bytes()[size:])
	run, rise := sub(arith.LittleEndian(q.Bytes()[:size]), x1), twice(sub(arith.LittleEndian(q.Bytes()[size:]), y1))
	i := twice(twice(mul(run, run)))
	j, v := mul(run, i), mul(x1, i)
	x := sub(sub(mul(rise, rise), j), twice(v))
	y := sub(mul(sub(v, x), rise), twice(mul(y1, j)))

	// The point is (x / z², y / z³), and each of the three is R times its value.
	overZ := new(big.Int).Exp(twice(run), new(big.Int).Sub(modulus, big.NewInt(2)), modulus)
	overZ.Mul(overZ, r)
	x.Mul(x, new(big.Int).Exp(overZ, big.NewInt(2), modulus))
	y.Mul(y, new(big.Int).Exp(overZ, big.NewInt(3), modulus))
	plain := func(v number) []byte {
		return v.Mod(v.Mul(v, new(big.Int).ModInverse(r, modulus)), modulus).FillBytes(make([]byte, size))
	}
	return slices.Concat(plain(x), plain(y))
}
