package device

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/internal/validate"
)

// ErrBadSpec is wrapped by the error for a [Spec] that is not consistent.
var ErrBadSpec = errors.New("bad specification")

// validate checks everything but the points themselves and the matrices' entries.
func (s *Spec) validate() error {
	if !s.Curve.Valid() {
		return fmt.Errorf("%w: it has no curve", ErrBadSpec)
	}
	for _, d := range s.Domains {
		if err := validate.Domain(s.Curve, d); err != nil {
			return fmt.Errorf("%w: %w", ErrBadSpec, err)
		}
		if d.Size() > libcuda.MaxLen {
			return fmt.Errorf("%w: a domain has 2^%d points, and the limit is 2^30", ErrBadSpec, d.LogSize)
		}
	}
	if err := validateEach("vector", s.Vectors, s.validateVector); err != nil {
		return err
	}
	if err := validateEach("point set", s.Points, s.validateSet); err != nil {
		return err
	}
	if err := cmp.Or(validateEach("derived vector", s.Derived, s.validateVector), validateEach("table", s.Tables, s.validateTable)); err != nil {
		return err
	}
	return validateEach("matrix", s.Matrices, func(m Matrix) error {
		switch {
		case m.Matrix == nil && m.Tiled == nil:
			return errors.New("it is nil")
		case m.Matrix != nil && m.Tiled != nil:
			return errors.New("it is given both whole and in tiles")
		}
		i, err := lookUp("vector", s.Vectors, m.Vector)
		if err == nil && s.Vectors[i].Packed && m.Tiled == nil {
			return errors.New("its vector is packed, so it must be in tiles")
		}
		return err
	})
}

// validateWhole also reads every entry of the matrices.
func (s *Spec) validateWhole() error {
	if err := s.validate(); err != nil {
		return err
	}
	return validateEach("matrix", s.Matrices, func(m Matrix) error {
		if m.Tiled != nil {
			return validate.Tiled(s.Curve, m.Tiled, s.vector(m.Vector).Len)
		}
		return validate.Matrix(s.Curve, m.Matrix, s.vector(m.Vector).Len)
	})
}

func validateEach[T interface{ name() string }](kind string, list []T, check func(T) error) error {
	for i, entry := range list {
		if first, _ := lookUp(kind, list, entry.name()); first != i {
			return fmt.Errorf("%w: there is more than one %s named %q", ErrBadSpec, kind, entry.name())
		}
		if err := check(entry); err != nil {
			return fmt.Errorf("%w: %s %q: %w", ErrBadSpec, kind, entry.name(), err)
		}
	}
	return nil
}

func (s *Spec) validateVector(v VectorSpec) error {
	switch {
	case v.Len < 1 || v.Len > libcuda.MaxLen:
		return fmt.Errorf("it has %d elements, and must have from 1 to 2^30", v.Len)
	case v.Use > Temporary:
		return fmt.Errorf("its use, %d, is unknown", v.Use)
	case v.Packing != nil && !v.Packing.Fits(s.Curve, v.Len):
		return errors.New("its packing is for another length or curve")
	case v.Packed && (v.Packing == nil || v.Use != Working):
		return errors.New("only a working vector with a packing can be kept packed")
	}
	return nil
}

func (s *Spec) validateSet(set PointSet) error {
	if set.Group != curve.G1 && set.Group != curve.G2 {
		return errors.New("its group is neither G1 nor G2")
	}
	if err := validate.Source(s.Curve, set.Group, set.Source); err != nil {
		return err
	}
	i, err := lookUp("vector", s.Vectors, set.Vector)
	if err != nil {
		return err
	}
	if s.Vectors[i].Use == Temporary {
		return errors.New("its vector is temporary, and so cannot be the scalars of an MSM")
	}
	return arith.CheckSelection(set.Source.Len(), set.First, set.Mask, 0, s.Vectors[i].Len)
}

func (s *Spec) validateTable(t Table) error {
	r := arith.ID(s.Curve).Fr().Modulus()
	outside := func(v curve.Scalar) bool { return !v.Less(r) }
	switch {
	case len(t.Indices) < 1 || len(t.Indices) > libcuda.MaxLen:
		return fmt.Errorf("it has %d indices, and must have from 1 to 2^30", len(t.Indices))
	case bits.OnesCount(uint(len(t.Factors))) > 1:
		return errors.New("the number of its factors is not a power of two")
	case slices.ContainsFunc(t.Values, outside) || slices.ContainsFunc(t.Factors, outside):
		return errors.New("it has a value outside the scalar field")
	}
	return nil
}
