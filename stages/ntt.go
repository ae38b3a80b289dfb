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
// The key's [groth16.QuotientForm] says whether h is given as values or as coefficients. With
// prepared points it gives their scalars, many of which are zero.
func NTT() stage.Stage[Uploaded, Quotient] { return onDevice[Uploaded, Quotient]{ntt, nttAll} }

func ntt(ctx context.Context, _ stage.Item, slot *gpu.Slot, in Uploaded) (Quotient, error) {
	h, err := slot.QuotientFrom(ctx, vectorsOf(slot, in))
	return Quotient{h}, err
}

func nttAll(ctx context.Context, _ []stage.Item, batch gpu.Batch, in []Uploaded) []stage.Result[Quotient] {
	quotients := batch.Quotients(ctx, each(in, func(i int, u Uploaded) gpu.Vectors { return vectorsOf(batch[i], u) }))
	return then(quotients, func(_ int, h gpu.Vector) (Quotient, error) { return Quotient{h}, nil })
}

// vectorsOf fills in what the input leaves out from what was uploaded.
func vectorsOf(slot *gpu.Slot, in Uploaded) gpu.Vectors {
	v := gpu.Vectors(in)
	if v.A.Len == 0 && v.B.Len == 0 {
		v = slot.Uploaded()
	}
	v.Witness = witnessOf(slot, in)
	return v
}
