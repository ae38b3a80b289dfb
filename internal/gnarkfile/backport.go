package gnarkfile

import (
	"errors"
	"hash/fnv"
	"math/big"
	"slices"

	"github.com/consensys/gnark"
	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/constraint/solver"

	"github.com/provegraph/provegraph/internal/gnarkview"
)

// From v0.15 on, gnark's range checks and lookups use a new blueprint and a new hint.
// This file gives both to the solver of v0.14.

func init() {
	if !gnarkview.Reworked(gnark.Version) {
		id := fnv.New32a() // a hint's identity is this hash of its name
		_, _ = id.Write([]byte(gnarkview.DivideHint))
		solver.RegisterNamedHint(divideByDifferences, solver.HintID(id.Sum32()))
	}
}

// divideByDifferences takes x, n numerators aᵢ and n offsets tᵢ, and gives aᵢ / (x - tᵢ).
func divideByDifferences(modulus *big.Int, in, out []*big.Int) error {
	if len(in) != 1+2*len(out) {
		return errors.New("it needs a numerator and an offset for each output")
	}
	x, numerators, offsets := in[0], in[1:], in[1+len(out):]
	multiply := func(z, a, b *big.Int) { z.Mod(z.Mul(a, b), modulus) }
	// One inversion serves for all: out[i] is first aᵢ times the differences before i.
	product, difference := big.NewInt(1), new(big.Int)
	for i, v := range out {
		multiply(v, numerators[i], product)
		multiply(product, product, difference.Sub(x, offsets[i]))
	}
	inverse := new(big.Int).ModInverse(product, modulus)
	if inverse == nil {
		return errors.New("a difference is zero")
	}
	for i, v := range slices.Backward(out) {
		multiply(v, v, inverse)
		multiply(inverse, inverse, difference.Sub(x, offsets[i]))
	}
	return nil
}

// batchInverse solves a wire for the inverse of each of its sums, with 0 for 0. Its
// data is its size, and counted sums. It embeds a blueprint whose data also starts
// with its size, which is all that the solver asks of that.
type batchInverse struct{ constraint.Blueprint }

// Solve inverts only the product of the sums, and divides each out of that.
func (batchInverse) Solve(s constraint.Solver[constraint.U64], in constraint.Instruction) error {
	n, rest := in.Calldata[1], in.Calldata[2:]
	sums, before := make([]constraint.U64, n), make([]constraint.U64, n)
	product := s.One()
	for i := range sums {
		sum, words := s.Read(rest)
		if sums[i], rest = sum, rest[words:]; !sum.IsZero() {
			before[i], product = product, s.Mul(product, sum)
		}
	}
	inverse, _ := s.Inverse(product) // no factor is zero
	for i := n; i > 0; {
		i--
		s.SetValue(in.WireOffset+i, s.Mul(inverse, before[i]))
		if !sums[i].IsZero() {
			inverse = s.Mul(inverse, sums[i])
		}
	}
	return nil
}
