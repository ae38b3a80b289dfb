package workload

import (
	"fmt"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/circom"
)

// Circuit is a generated circuit that fills its domain, with as many variables
// as rows and all but one private variable in A, B and L.
//
// Variable 1 is public. Each later one has a constraint: a boolean wire has
// x x = x, and any other has p (p + q) = x, where p is the last such wire before
// it and q a random earlier one.
type Circuit struct {
	System *circom.ConstraintSystem
	// inputs holds p and q for each wire that is not boolean, else zeros.
	inputs [][2]uint32
}

// NewCircuit returns a circuit with a domain of 2^logSize, in which about that
// share of the wires is boolean.
func NewCircuit(c curve.Curve, logSize int, boolean float64) (*Circuit, error) {
	if logSize < 2 || logSize > 28 {
		return nil, fmt.Errorf("the size must be from 2^2 to 2^28, not 2^%d", logSize)
	}
	if !(boolean >= 0 && boolean <= 1) {
		return nil, fmt.Errorf("the share of boolean wires must be from 0 to 1, not %v", boolean)
	}
	n, one := 1<<logSize, circom.Coefficient(c, curve.Scalar{1})
	cs := &circom.ConstraintSystem{Curve: c, Variables: n, Public: 1}
	circuit := &Circuit{System: cs, inputs: make([][2]uint32, n)}
	row := func(m *curve.Matrix, columns ...uint32) {
		for _, column := range columns {
			m.Columns, m.Values = append(m.Columns, column), append(m.Values, one)
		}
		m.Offsets = append(m.Offsets, uint32(len(m.Columns)))
	}
	row(&cs.A)
	row(&cs.B)
	row(&cs.C)

	const kinds, wiring Stream = 1, 2
	full := []uint32{1}
	for v := uint32(2); int(v) < n; v++ {
		if float64(kinds.Word(int(v))>>11)/(1<<53) < boolean {
			row(&cs.A, v)
			row(&cs.B, v)
			row(&cs.C, v)
			continue
		}
		last, other := full[len(full)-1], full[wiring.Word(int(v))%uint64(len(full))]
		row(&cs.A, last)
		row(&cs.B, last, other)
		row(&cs.C, v)
		circuit.inputs[v], full = [2]uint32{last, other}, append(full, v)
	}
	return circuit, nil
}

// Witness writes the satisfying witness that a seed selects.
func (c *Circuit) Witness(dst []curve.Scalar, seed Stream) {
	fr := arith.ID(c.System.Curve).Fr()
	dst[0], dst[1] = fr.One(), seed.Scalars(c.System.Curve)(1)
	for v := 2; v < len(c.inputs); v++ {
		switch p, q := c.inputs[v][0], c.inputs[v][1]; {
		case p != 0:
			dst[v] = fr.Mul(dst[p], fr.Add(dst[p], dst[q]))
		case seed.Word(v)&1 == 1:
			dst[v] = dst[0]
		default:
			dst[v] = curve.Scalar{}
		}
	}
	fr.FromMontgomeryVector(dst, dst)
}

// Gate returns p and q of a variable from 2 on, or false if it is boolean.
func (c *Circuit) Gate(v int) (p, q int, ok bool) {
	return int(c.inputs[v][0]), int(c.inputs[v][1]), c.inputs[v][0] != 0
}
