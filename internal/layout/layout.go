// Package layout says what a Groth16 key and its partitions have on a device, and how much memory that takes.
// Package gpu reserves it, and package stages computes in it.
package layout

import (
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/libcuda"
)

// The names of a partition's vectors. A key's matrices have the names of their products.
const (
	Witness = "witness"
	A       = "a" // becomes the quotient, and is as long as that if the key has two points for each row
	B       = "b"
	C       = "c"
	Bits    = "bits" // of the witnesses that are summed together
)

// Vectors lists a partition's memory. A packed plan is for the largest keys, so it keeps b in the slot's scratch area.
func Vectors(key *groth16.ProvingKey, packed bool) []device.VectorSpec {
	n := key.Domain.Size()
	witness := device.VectorSpec{Name: Witness, Len: key.Variables, Use: device.ReadOnly, Split: true}
	b := device.VectorSpec{Name: B, Len: n}
	if packed {
		witness.Use, witness.Packing, witness.Packed, b.Use = device.Working, key.Packing, true, device.Temporary
	}
	vectors := []device.VectorSpec{witness, {Name: A, Len: max(n, key.H.Len())}, b}
	if HasC(key, packed) {
		vectors = append(vectors, device.VectorSpec{Name: C, Len: n, Use: device.Temporary})
	}
	if SharesOnes(key, packed) {
		vectors = append(vectors, device.VectorSpec{Name: Bits, Len: libcuda.MaxBitVectors * key.Packing.BitScalars()})
	}
	return vectors
}

// HasC reports whether the quotient is computed in three vectors, and not in two. Only then are a and b used if
// they are given: with prepared points or a packed witness, the quotient comes from the witness.
func HasC(key *groth16.ProvingKey, packed bool) bool {
	return !packed && key.Form != groth16.PreparedRows
}

// SharesOnes reports whether one pass over the key sums the points under the ones of several witnesses.
func SharesOnes(key *groth16.ProvingKey, packed bool) bool {
	return packed && key.Packing.PackedLen() < key.Variables/4
}

// CanPack reports whether a card can keep the key's witnesses packed.
func CanPack(key *groth16.ProvingKey) bool {
	return key.Packing != nil && key.TiledA != nil && key.Form != groth16.CosetValues
}
