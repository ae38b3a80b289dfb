package gpu

import (
	"errors"
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// The names of a partition's vectors. The matrices have the names of their products.
const (
	witnessVector = "witness"
	aVector       = "a" // becomes the quotient
	bVector       = "b"
	cVector       = "c"
)

// specOf describes a key to the device. It checks only what it needs to do so.
func specOf(key *groth16.ProvingKey) (device.Spec, error) {
	if key == nil || !key.Curve.Valid() || key.Domain.Validate(key.Curve) != nil {
		return device.Spec{}, &groth16.InputError{Err: key.Validate()}
	}
	n := key.Domain.Size()
	if max(key.Variables, n) > device.MaxLen {
		return device.Spec{}, fmt.Errorf("the key has %d variables and %d rows, and the limit is 2^30", key.Variables, n)
	}
	spec := device.Spec{
		Curve:   key.Curve,
		Domains: []groth16.Domain{key.Domain},
		Vectors: []device.VectorSpec{
			{Name: witnessVector, Len: key.Variables, Use: device.ReadOnly, Split: true, Packing: key.Packing},
			{Name: aVector, Len: n}, {Name: bVector, Len: n}, {Name: cVector, Len: n, Use: device.Temporary},
		},
	}
	// H comes last, because its streaming hides behind its arithmetic.
	for _, q := range slices.Concat(sortOrder, []Query{H}) {
		query := q.Of(key)
		set := device.PointSet{Name: q.String(), Group: q.Group(), Source: query.Points, First: query.First, Mask: query.Mask, Vector: aVector}
		if q != H {
			set.Vector, set.Sparse = witnessVector, true
		}
		spec.Points = append(spec.Points, set)
	}
	if key.HasMatrices() {
		spec.Matrices = []device.Matrix{
			{Name: aVector, Matrix: key.MatrixA, Tiled: key.TiledA, Vector: witnessVector},
			{Name: bVector, Matrix: key.MatrixB, Tiled: key.TiledB, Vector: witnessVector},
		}
	}
	spec.Backing, _ = key.Backing.(device.MappedFile)
	return spec, nil
}

// validSpecOf is specOf for a key that passes all of its checks.
func validSpecOf(key *groth16.ProvingKey) (device.Spec, error) {
	if err := inputfile.Guard(key.Validate); err != nil {
		return device.Spec{}, &groth16.InputError{Err: err}
	}
	return specOf(key)
}

// blameInput turns the device's errors that the key or the witness has caused into
// a [*groth16.InputError].
func blameInput(err error) error {
	_, blamed := errors.AsType[*groth16.InputError](err)
	outside, isRange := errors.AsType[*device.RangeError](err)
	switch {
	case blamed:
	case isRange:
		return &groth16.InputError{Err: fmt.Errorf("value %d of the witness is not below the order of %v", outside.Index, outside.Curve)}
	case errors.Is(err, inputfile.ErrChanged):
		return &groth16.InputError{Err: fmt.Errorf("the key's file: %w", err)}
	case errors.Is(err, device.ErrBadSpec):
		return &groth16.InputError{Err: fmt.Errorf("the key: %w", err)}
	}
	return err
}
