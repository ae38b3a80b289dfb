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
	longVector    = "long" // the quotient for prepared points that have two for each row
	bitsVector    = "bits" // of the witnesses that are summed together
)

// specOf describes a key to the device. It checks only what it needs to do so.
func specOf(key *groth16.ProvingKey, o LoadOptions) (device.Spec, error) {
	if key == nil || !key.Curve.Valid() || key.Domain.Validate(key.Curve) != nil {
		return device.Spec{}, &groth16.InputError{Err: key.Validate()}
	}
	n := key.Domain.Size()
	if max(key.Variables, n) > device.MaxLen {
		return device.Spec{}, fmt.Errorf("the key has %d variables and %d rows, and the limit is 2^30", key.Variables, n)
	}
	spec := device.Spec{Curve: key.Curve, Domains: []groth16.Domain{key.Domain}, Vectors: vectorsOf(key, o), Keep: o.Keep, NoCopies: o.Keep}
	// H comes last, because its streaming hides behind its arithmetic.
	for _, q := range slices.Concat(sortOrder, []Query{H}) {
		query := q.Of(key)
		set := device.PointSet{Name: q.String(), Group: q.Group(), Source: query.Points, First: query.First, Mask: query.Mask, Vector: aVector}
		if q != H {
			set.Vector, set.Sparse = witnessVector, true
		}
		if name := o.shortcuts().set(q); name != set.Name {
			prepared := device.PointSet{Name: name, Group: groth16.G1, Source: o.Prepared.L, Vector: witnessVector}
			if q == H {
				prepared.Source, prepared.Vector = o.Prepared.H, o.quotientVector(key)
			}
			spec.Points, set.OnDemand = append(spec.Points, prepared), true
		}
		set.OnDemand = set.OnDemand || q == B1 && o.NoB1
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

func vectorsOf(key *groth16.ProvingKey, o LoadOptions) []device.VectorSpec {
	n := key.Domain.Size()
	vectors := []device.VectorSpec{
		{Name: witnessVector, Len: key.Variables, Use: device.ReadOnly, Split: true, Packing: key.Packing},
		{Name: aVector, Len: n}, {Name: bVector, Len: n}, {Name: cVector, Len: n, Use: device.Temporary},
	}
	if o.Packed {
		vectors[0].Use, vectors[0].Packed, vectors[2].Use = device.Working, true, device.Temporary
		vectors = vectors[:3]
		if isMostlyBits(key.Packing, key.Variables) {
			vectors = append(vectors, device.VectorSpec{Name: bitsVector, Len: device.MaxBitVectors * bitScalars(key.Variables)})
		}
	}
	if o.quotientVector(key) == longVector {
		vectors = append(vectors, device.VectorSpec{Name: longVector, Len: 2 * n})
	}
	return vectors
}

// quotientVector names the vector for the scalars of the prepared H points.
func (o LoadOptions) quotientVector(key *groth16.ProvingKey) string {
	if o.Prepared != nil && o.Prepared.H.Len() > key.Domain.Size() {
		return longVector
	}
	return aVector
}

// check finds options that do not suit a valid key.
func (o LoadOptions) check(key *groth16.ProvingKey) error {
	switch p, n := o.Prepared, key.Domain.Size(); {
	case p != nil && (p.H == nil || p.L == nil || !key.HasMatrices() || p.L.Len() != key.Variables || p.H.Len() != n && p.H.Len() != 2*n):
		return errors.New("the prepared points are not for this key")
	case o.Packed && (key.Packing == nil || key.TiledA == nil || o.quotientVector(key) == longVector):
		return errors.New("only a key with a packing and tiled matrices can keep its witnesses packed, and it must be prepared with its C matrix or not at all")
	}
	return nil
}

// validSpecOf is specOf for a key that passes all of its checks.
func validSpecOf(key *groth16.ProvingKey, o LoadOptions) (device.Spec, error) {
	if err := inputfile.Guard(key.Validate); err != nil {
		return device.Spec{}, &groth16.InputError{Err: err}
	}
	if err := o.check(key); err != nil {
		return device.Spec{}, err
	}
	return specOf(key, o)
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
