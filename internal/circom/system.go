package circom

import (
	"errors"
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/validate"
)

// ConstraintSystem is a circuit: a witness w satisfies it if (A·w) * (B·w) = C·w
// in every row. Variable 0 is the constant one, and the public ones follow it.
type ConstraintSystem struct {
	Curve     curve.Curve
	Variables int // with the constant one
	Public    int // without it
	// The matrices have equally many rows. [Coefficient] gives their values.
	A, B, C curve.Matrix
}

// Coefficient returns v in the form that a [curve.Matrix] holds.
func Coefficient(c curve.Curve, v curve.Scalar) curve.Scalar {
	fr := fieldOf(c)
	return fr.ToMontgomery(fr.ToMontgomery(v))
}

func (cs *ConstraintSystem) matrices() [3]*curve.Matrix {
	return [3]*curve.Matrix{&cs.A, &cs.B, &cs.C}
}

func (cs *ConstraintSystem) validate() error {
	if !cs.Curve.Valid() {
		return errors.New("the constraint system has no curve")
	}
	if cs.Public < 0 || cs.Public >= cs.Variables {
		return fmt.Errorf("a circuit cannot have %d public signals among %d variables", cs.Public, cs.Variables)
	}
	for i, m := range cs.matrices() {
		if err := validate.Matrix(cs.Curve, m, cs.Variables); err != nil {
			return fmt.Errorf("matrix %c: %w", 'A'+i, err)
		}
		if m.Rows() != cs.A.Rows() {
			return fmt.Errorf("matrix %c has %d rows but matrix A has %d", 'A'+i, m.Rows(), cs.A.Rows())
		}
	}
	return nil
}

// Complete gives the circuit's key the C matrix, which a zkey lacks. It refuses a key whose A
// and B are another circuit's.
func (cs *ConstraintSystem) Complete(key *groth16.ProvingKey) error {
	if cs.Curve != key.Curve || cs.Variables != key.Variables || cs.Public != key.Public || key.MatrixA == nil || cs.A.Rows() > key.Domain.Size() {
		return fmt.Errorf("it is not the key's circuit: it has %d wires on %v, of which %d are public, and the key has %d on %v and %d",
			cs.Variables, cs.Curve, cs.Public, key.Variables, key.Curve, key.Public)
	}
	fr, point := fieldOf(cs.Curve), make([]curve.Scalar, cs.Variables)
	fr.Powers(point, fr.One(), fr.Random())
	times := func(m *curve.Matrix) []curve.Scalar {
		rows := make([]curve.Scalar, key.Domain.Size())
		fr.MatrixVector(rows, m.Offsets, m.Columns, m.Values, point)
		return rows
	}
	a, b := WithBindingRows(cs)
	if a.Rows() > key.Domain.Size() || !slices.Equal(times(a), times(key.MatrixA)) || !slices.Equal(times(b), times(key.MatrixB)) {
		return errors.New("it is not the key's circuit: their constraints differ")
	}
	key.MatrixC = &cs.C
	return nil
}

// Unsatisfied returns the numbers of the constraints that a witness breaks, counted from 0.
// The witness has a value for each variable.
func (cs *ConstraintSystem) Unsatisfied(witness []curve.Scalar) (rows []int) {
	fr := fieldOf(cs.Curve)
	var sums [3][]curve.Scalar // in Montgomery form
	for i, m := range cs.matrices() {
		sums[i] = make([]curve.Scalar, m.Rows())
		fr.MatrixVector(sums[i], m.Offsets, m.Columns, m.Values, witness)
	}
	for row, c := range sums[2] {
		if fr.Mul(sums[0][row], sums[1][row]) != c {
			rows = append(rows, row)
		}
	}
	return rows
}

// WithBindingRows appends the constraint v * 0 = 0 for each public variable v.
func WithBindingRows(cs *ConstraintSystem) (a, b *curve.Matrix) {
	n := cs.Public + 1
	offsets, columns := make([]uint32, n), make([]uint32, n)
	for v := range n {
		offsets[v], columns[v] = uint32(len(cs.A.Columns)+v+1), uint32(v)
	}
	ones := slices.Repeat([]curve.Scalar{Coefficient(cs.Curve, curve.Scalar{1})}, n)
	a = &curve.Matrix{
		Offsets: slices.Concat(cs.A.Offsets, offsets),
		Columns: slices.Concat(cs.A.Columns, columns),
		Values:  slices.Concat(cs.A.Values, ones),
	}
	emptyRows := slices.Repeat([]uint32{uint32(len(cs.B.Columns))}, n)
	return a, &curve.Matrix{Offsets: slices.Concat(cs.B.Offsets, emptyRows), Columns: cs.B.Columns, Values: cs.B.Values}
}
