package groth16

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/validate"
)

// Validate checks that the key's counts, masks, matrices, domain and single
// points are consistent. It does not read the points of the queries: a bad one
// gives a proof that fails [Verify].
func (k *ProvingKey) Validate() error {
	if k == nil {
		return errors.New("the key is nil")
	}
	if !k.Curve.Valid() {
		return errors.New("the key has no curve")
	}
	if k.Public < 0 || k.Public >= k.Variables || uint64(k.Variables) > math.MaxUint32 {
		return fmt.Errorf("a key cannot have %d variables of which %d are public", k.Variables, k.Public)
	}
	if err := validate.Domain(k.Curve, k.Domain); err != nil {
		return err
	}
	return cmp.Or(k.validateQueries(), k.validateMatrices(), k.validateSinglePoints())
}

func (k *ProvingKey) validateQueries() error {
	firstOfL := k.Public + 1
	if k.Form == PreparedRows {
		firstOfL = 0
	}
	for _, q := range []struct {
		name   string
		query  Query
		group  curve.Group
		lowest int
	}{{"A", k.A, curve.G1, 0}, {"B1", k.B1, curve.G1, 0}, {"B2", k.B2, curve.G2, 0}, {"L", k.L, curve.G1, firstOfL}} {
		err := validate.Source(k.Curve, q.group, q.query.Points)
		if err == nil {
			err = arith.CheckSelection(q.query.Points.Len(), q.query.First, q.query.Mask, q.lowest, k.Variables)
		}
		if err != nil {
			return fmt.Errorf("query %s: %w", q.name, err)
		}
	}
	if err := validate.Source(k.Curve, curve.G1, k.H); err != nil {
		return fmt.Errorf("query H: %w", err)
	}
	want := k.Domain.Size()
	switch k.Form {
	case CosetValues:
	case Coefficients, ReversedCoefficients:
		want--
	case PreparedRows:
		if !k.HasMatrices() {
			return errors.New("a prepared key needs its matrices")
		}
		if k.H.Len() > want {
			want *= 2
		}
	default:
		return fmt.Errorf("unknown quotient form %d", k.Form)
	}
	if k.H.Len() != want {
		return fmt.Errorf("query H has %d points but the domain needs %d", k.H.Len(), want)
	}
	return nil
}

func (k *ProvingKey) validateMatrices() error {
	switch {
	case (k.MatrixA == nil) != (k.MatrixB == nil) || (k.TiledA == nil) != (k.TiledB == nil):
		return errors.New("the key has only one of its two matrices")
	case k.MatrixA != nil && k.TiledA != nil:
		return errors.New("the key has its matrices both whole and in tiles")
	case k.Packing != nil && !k.Packing.Fits(k.Curve, k.Variables):
		return errors.New("the key's packing is for another curve or number of variables")
	case !k.HasMatrices():
		return nil
	}
	tiled := []*curve.TiledMatrix{k.TiledA, k.TiledB, k.TiledC}
	for i, whole := range []*curve.Matrix{k.MatrixA, k.MatrixB, k.MatrixC} {
		var rows int
		var err error
		switch {
		case whole != nil:
			rows, err = whole.Rows(), validate.Matrix(k.Curve, whole, k.Variables)
		case tiled[i] != nil:
			rows, err = tiled[i].Rows(), validate.Tiled(k.Curve, tiled[i], k.Variables)
		}
		if rows > k.Domain.Size() {
			return fmt.Errorf("matrix %c has %d rows but the domain only %d", 'A'+i, rows, k.Domain.Size())
		}
		if err != nil {
			return fmt.Errorf("matrix %c: %w", 'A'+i, err)
		}
	}
	return nil
}

func (k *ProvingKey) validateSinglePoints() error {
	err := validatePoints(k.Curve,
		namedPoint{"alpha", curve.G1, k.Alpha1}, namedPoint{"beta in G1", curve.G1, k.Beta1}, namedPoint{"delta in G1", curve.G1, k.Delta1},
		namedPoint{"beta in G2", curve.G2, k.Beta2}, namedPoint{"delta in G2", curve.G2, k.Delta2})
	vk := k.VerifyingKey
	switch {
	case err != nil || vk == nil:
		return err
	case vk.Alpha1 != k.Alpha1 || vk.Beta2 != k.Beta2 || vk.Delta2 != k.Delta2:
		return errors.New("the verifying key belongs to another proving key")
	}
	if err := vk.Validate(); err != nil {
		return err
	}
	if vk.IC.Len() != k.Public+1 {
		return fmt.Errorf("the verifying key is for %d public values but the proving key for %d", vk.IC.Len()-1, k.Public)
	}
	return nil
}

// Validate checks that every point of the key is in its group.
func (vk *VerifyingKey) Validate() error {
	err := validatePoints(vk.Curve, namedPoint{"alpha", curve.G1, vk.Alpha1},
		namedPoint{"beta", curve.G2, vk.Beta2}, namedPoint{"gamma", curve.G2, vk.Gamma2}, namedPoint{"delta", curve.G2, vk.Delta2})
	if err != nil {
		return err
	}
	if err := validate.Source(vk.Curve, curve.G1, vk.IC); err != nil {
		return fmt.Errorf("IC: %w", err)
	}
	if vk.IC.Len() == 0 {
		return errors.New("IC has no point for the constant one")
	}
	return arith.TryParallel(vk.IC.Len(), 16, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			if err := vk.IC.At(i).Validate(); err != nil {
				return fmt.Errorf("IC[%d]: %w", i, err)
			}
		}
		return nil
	})
}

// namedPoint is a point together with what an error calls it and the group
// that it must be in.
type namedPoint struct {
	name  string
	group curve.Group
	point curve.Point
}

func validatePoints(c curve.Curve, points ...namedPoint) error {
	for _, n := range points {
		if err := n.point.Validate(); err != nil {
			return fmt.Errorf("%s: %w", n.name, err)
		}
		if n.point.Curve() != c || n.point.Group() != n.group {
			return fmt.Errorf("%s is in %v on %v, not %v on %v", n.name, n.point.Group(), n.point.Curve(), n.group, c)
		}
	}
	return nil
}
