package device

import (
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// Vector is a list of scalars that is on the host, on the item's card, or on both, or
// else [Vector.Packed]. It lasts as long as the item's [Workspace].
//
// A stage that changes one of the two copies must clear the field of the other in
// the Vector that it passes on. Pointing Host at other memory is enough by itself.
type Vector struct {
	Len int
	// Host is nil if the scalars are only on the card.
	Host []curve.Scalar
	// Device is where kernels read them, or null on the CPU. For a read-only vector
	// that does not fit on the card it points into pinned host memory.
	Device cuda.Ptr

	packed packedPart
}

// packedPart locates elements of a vector that a card keeps in the form of its [VectorSpec.Packing].
type packedPart struct {
	at     cuda.Ptr // of the whole packed form
	vector int      // in the spec
	first  int
}

// Packed reports whether the scalars are only on the card, in the form of a [curve.Packing]. Host and
// Device are then both empty. [Workspace.Read] and [Workspace.Expand] give the plain scalars.
func (v Vector) Packed() bool { return v.packed.at != 0 && v.Host == nil && v.Device == 0 }

// same reports whether both are one vector in one place.
func (v Vector) same(w Vector) bool {
	return v.Len == w.Len && v.Device == w.Device && v.packed == w.packed && (v.Host == nil && w.Host == nil || sameMemory(v.Host, w.Host))
}

// VectorOf returns a vector that is only on the host.
func VectorOf(values []curve.Scalar) Vector { return Vector{Len: len(values), Host: values} }

// Slice returns the elements from lo up to but not including hi, without copying.
// It panics if they are out of range.
func (v Vector) Slice(lo, hi int) Vector {
	if lo < 0 || hi < lo || hi > v.Len {
		panic(fmt.Sprintf("device: elements %d to %d of a vector of %d", lo, hi, v.Len))
	}
	v.Len = hi - lo
	if v.Host != nil {
		v.Host = v.Host[lo:hi]
	}
	if v.Device != 0 {
		v.Device = v.Device.Add(int64(lo) * arith.ScalarSize)
	}
	if v.packed.at != 0 {
		v.packed.first += lo
	}
	return v
}

// checked returns v with a Host of exactly its length.
func (v Vector) checked() (Vector, error) {
	switch {
	case v.Len < 0 || v.Host != nil && len(v.Host) < v.Len:
		return v, fmt.Errorf("a vector's length is %d, but it has %d scalars on the host", v.Len, len(v.Host))
	case v.Len > 0 && v.Host == nil && v.Device == 0 && !v.Packed():
		return v, errors.New("a vector is neither on the host nor on the card")
	}
	return v.Slice(0, v.Len), nil
}

// sameMemory reports whether two slices start at the same element.
func sameMemory(x, y []curve.Scalar) bool { return len(x) > 0 && len(y) > 0 && &x[0] == &y[0] }

// Buffer is memory on a card.
type Buffer struct {
	Ptr  cuda.Ptr
	Size int64
}
