package curve

import (
	"errors"
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/internal/arith"
)

// Matrix is a sparse matrix in compressed sparse row form, such as one side of
// a constraint system, with a row for each constraint and a column for each
// variable. Row i has the entries from Offsets[i] up to Offsets[i+1], and
// entries in the same place add up.
type Matrix struct {
	Offsets []uint32
	Columns []uint32
	// Values holds each coefficient times R squared, as a zkey does, so that a
	// Montgomery product with a plain witness value is in Montgomery form.
	Values []Scalar
}

// Rows returns the number of rows. A key's domain may have more, which are zero.
func (m *Matrix) Rows() int { return max(len(m.Offsets)-1, 0) }

// Validate checks that the matrix is well formed, with values in the scalar
// field of c and a column for each of so many variables.
func (m *Matrix) Validate(c Curve, variables int) error {
	if len(m.Offsets) == 0 || m.Offsets[0] != 0 || !slices.IsSorted(m.Offsets) {
		return errors.New("its offsets do not rise from 0")
	}
	if n := int(m.Offsets[m.Rows()]); n != len(m.Columns) || n != len(m.Values) {
		return fmt.Errorf("its offsets count %d entries but it has %d columns and %d values", n, len(m.Columns), len(m.Values))
	}
	r := c.fr().Modulus()
	return arith.TryParallel(len(m.Columns), 1<<16, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			if int(m.Columns[i]) >= variables {
				return fmt.Errorf("it uses variable %d but there are only %d", m.Columns[i], variables)
			}
			if !m.Values[i].Less(r) {
				return errors.New("a coefficient is outside the scalar field")
			}
		}
		return nil
	})
}
