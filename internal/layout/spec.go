package layout

import (
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/libcuda"
)

// Spec describes a key to the device. Its point sets have the names of gpu's queries.
func Spec(key *groth16.ProvingKey, packed bool) device.Spec {
	spec := device.Spec{Curve: key.Curve, Domains: []curve.Domain{key.Domain}, Vectors: Vectors(key, packed)}
	witness := func(name string, g curve.Group, q groth16.Query) device.PointSet {
		return device.PointSet{Name: name, Group: g, Source: q.Points, First: q.First, Mask: q.Mask, Vector: Witness, Sparse: true}
	}
	// Those that can share a sort are neighbours. H comes last, because its streaming hides behind its arithmetic.
	spec.Points = []device.PointSet{
		witness("a", curve.G1, key.A), witness("l", curve.G1, key.L), witness("b1", curve.G1, key.B1), witness("b2", curve.G2, key.B2),
		{Name: "h", Group: curve.G1, Source: key.H, Vector: A},
	}
	if key.HasMatrices() {
		spec.Matrices = []device.Matrix{
			{Name: A, Matrix: key.MatrixA, Tiled: key.TiledA, Vector: Witness},
			{Name: B, Matrix: key.MatrixB, Tiled: key.TiledB, Vector: Witness},
		}
	}
	spec.Backing = key.Backing
	// Beyond this, MSMs take wider windows and fewer batches in a whole scratch area. A witness of bits has only short ones.
	const mostLogSize = 25
	spec.Overlap = key.Domain.LogSize <= mostLogSize || SharesOnes(key, packed)
	return spec
}

// ForOneProof returns the options of a process that will make one proof with a key and exit. It takes one card,
// and no more of it than the key needs. With "auto", a proof that would end before a card had started stays on the CPU.
func ForOneProof(key *groth16.ProvingKey, o device.Options) device.Options {
	// The guess assumes the witness that suits the CPU best, all zeros and ones, so that leaving the CPU is not a loss.
	n := key.Domain.Size()
	o.Brief = IsBrief(key.Curve, n)
	o.OneShot = new(Spec(key, false))
	o.OneShot.Vectors = append(o.OneShot.Vectors, device.VectorSpec{Name: "room for prepared points", Len: min(4*n, libcuda.MaxLen)})
	return o
}
