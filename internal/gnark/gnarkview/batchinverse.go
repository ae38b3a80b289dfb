package gnarkview

import (
	"reflect"
	"strings"

	"github.com/consensys/gnark/constraint"
)

// BatchInverse gives the solver of gnark v0.14 the instruction that range checks and
// lookups use from v0.15 on. It solves a wire for the inverse of each of its sums, with
// 0 for 0. Its data is its size, and counted sums. It embeds a blueprint whose data also
// starts with its size, which is all that the solver asks of that one.
type BatchInverse struct{ constraint.Blueprint }

// IsBatchInverse reports whether a blueprint is that instruction's, in either version.
func IsBatchInverse(b constraint.Blueprint) bool {
	_, ours := b.(BatchInverse)
	return ours || definedIn(b, Module+"constraint") && strings.HasPrefix(reflect.TypeOf(b).Elem().Name(), "BlueprintBatchInverse[")
}

// Solve inverts only the product of the sums, and divides each out of that.
func (BatchInverse) Solve(s constraint.Solver[constraint.U64], in constraint.Instruction) error {
	n, rest := in.Calldata[1], in.Calldata[2:]
	sums, before := make([]constraint.U64, n), make([]constraint.U64, n)
	product := s.One()
	for i := range sums {
		sum, words := s.Read(rest)
		sums[i], rest = sum, rest[words:]
		if !sum.IsZero() {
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
