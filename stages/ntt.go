package stages

import (
	"context"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/stage"
)

// NTT returns the stage that computes the quotient, and gives the memory of b back early.
//
//	a = MatrixA · w,  b = MatrixB · w    unless the input has them
//	h = (A B - C) / (Xⁿ - 1)             where A, B and C interpolate a, b and a∘b
//
// The key's [groth16.QuotientForm] says whether h is given as values or as coefficients.
func NTT() stage.Stage[Uploaded, Quotient] { return onDevice(ntt) }

func ntt(ctx context.Context, slot *gpu.Slot, in Uploaded) (_ Quotient, err error) {
	sides := gpu.Vectors(in)
	if sides.A.Len == 0 && sides.B.Len == 0 {
		if sides = slot.Uploaded(); sides.A.Len == 0 {
			sides, err = slot.Evaluate(ctx, witnessOf(slot, in))
		}
	}
	if err != nil {
		return Quotient{}, err
	}
	h, err := slot.QuotientOf(ctx, sides.A, sides.B)
	return Quotient{h}, err
}
