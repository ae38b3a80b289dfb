package gpu

import (
	"runtime"
	"slices"
	"time"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
)

// The names of a partition's vectors on the device.
const (
	WitnessVector = "witness"
	AVector       = "a" // becomes the quotient, and is as long as that if the key has two points for each row
	BVector       = "b"
	cVector       = "c"
	bitsVector    = "bits" // of the witnesses that are summed together
)

// specOf describes a key to the device.
func specOf(key *groth16.ProvingKey, packed bool) device.Spec {
	spec := device.Spec{Curve: key.Curve, Domains: []curve.Domain{key.Domain}, Vectors: vectorsOf(key, packed)}
	// H comes last, because its streaming hides behind its arithmetic.
	for _, q := range slices.Concat(sortOrder, []Query{H}) {
		query := q.Of(key)
		set := device.PointSet{Name: q.String(), Group: q.Group(), Source: query.Points, First: query.First, Mask: query.Mask, Vector: AVector}
		if q != H {
			set.Vector, set.Sparse = WitnessVector, true
		}
		spec.Points = append(spec.Points, set)
	}
	if key.HasMatrices() {
		spec.Matrices = []device.Matrix{
			{Name: AVector, Matrix: key.MatrixA, Tiled: key.TiledA, Vector: WitnessVector},
			{Name: BVector, Matrix: key.MatrixB, Tiled: key.TiledB, Vector: WitnessVector},
		}
	}
	spec.Backing, _ = key.Backing.(device.MappedFile)
	return spec
}

// vectorsOf lists a partition's memory. A packed plan is for the largest keys, so it keeps b in the slot's scratch area.
func vectorsOf(key *groth16.ProvingKey, packed bool) []device.VectorSpec {
	n := key.Domain.Size()
	witness := device.VectorSpec{Name: WitnessVector, Len: key.Variables, Use: device.ReadOnly, Split: true}
	b := device.VectorSpec{Name: BVector, Len: n}
	if packed {
		witness.Use, witness.Packing, witness.Packed, b.Use = device.Working, key.Packing, true, device.Temporary
	}
	vectors := []device.VectorSpec{witness, {Name: AVector, Len: max(n, key.H.Len())}, b}
	if hasC(key, packed) {
		vectors = append(vectors, device.VectorSpec{Name: cVector, Len: n, Use: device.Temporary})
	}
	if sharesOnes(key, packed) {
		vectors = append(vectors, device.VectorSpec{Name: bitsVector, Len: device.MaxBitVectors * key.Packing.BitScalars()})
	}
	return vectors
}

// hasC reports whether the quotient is computed in three vectors, and not in two.
func hasC(key *groth16.ProvingKey, packed bool) bool {
	return !packed && key.Form != groth16.PreparedRows
}

// ForOneProof returns the options of a process that will make one proof with a key and exit. It takes one card,
// and no more of it than the key needs. With "auto", a proof that would end before a card had started stays on the CPU.
func ForOneProof(key *groth16.ProvingKey, o device.Options) device.Options {
	// The guess assumes the witness that suits the CPU best, all zeros and ones, so that leaving the CPU is not a
	// loss. On one processor of an H100's host, a row costs about 0.2 µs for each byte of a point of G1.
	const cardStart = 350 * time.Millisecond
	n, perRow := key.Domain.Size(), time.Duration(key.Curve.PointSize(curve.G1))*200*time.Nanosecond
	o.Brief = time.Duration(n)*perRow/time.Duration(runtime.GOMAXPROCS(0)) < cardStart

	o.OneShot = new(specOf(key, false))
	o.OneShot.Vectors = append(o.OneShot.Vectors, device.VectorSpec{Name: "room for prepared points", Len: min(4*n, device.MaxLen)})
	return o
}
