package gpu

import (
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/internal/libcuda"
)

// specOf describes a key to the device.
func specOf(key *groth16.ProvingKey, packed bool) device.Spec {
	spec := device.Spec{Curve: key.Curve, Domains: []curve.Domain{key.Domain}, Vectors: layout.Vectors(key, packed)}
	// Those that can share a sort are neighbours. H comes last, because its streaming hides behind its arithmetic.
	for _, q := range []Query{A, L, B1, B2, H} {
		query := q.Of(key)
		set := device.PointSet{Name: q.String(), Group: q.Group(), Source: query.Points, First: query.First, Mask: query.Mask, Vector: layout.A}
		if q != H {
			set.Vector, set.Sparse = layout.Witness, true
		}
		spec.Points = append(spec.Points, set)
	}
	if key.HasMatrices() {
		spec.Matrices = []device.Matrix{
			{Name: layout.A, Matrix: key.MatrixA, Tiled: key.TiledA, Vector: layout.Witness},
			{Name: layout.B, Matrix: key.MatrixB, Tiled: key.TiledB, Vector: layout.Witness},
		}
	}
	spec.Backing = key.Backing
	return spec
}

// ForOneProof returns the options of a process that will make one proof with a key and exit. It takes one card,
// and no more of it than the key needs. With "auto", a proof that would end before a card had started stays on the CPU.
func ForOneProof(key *groth16.ProvingKey, o device.Options) device.Options {
	// The guess assumes the witness that suits the CPU best, all zeros and ones, so that leaving the CPU is not a loss.
	n := key.Domain.Size()
	o.Brief = layout.IsBrief(key.Curve, n)
	o.OneShot = new(specOf(key, false))
	o.OneShot.Vectors = append(o.OneShot.Vectors, device.VectorSpec{Name: "room for prepared points", Len: min(4*n, libcuda.MaxLen)})
	return o
}
