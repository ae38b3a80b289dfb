package curve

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
