package circom

import (
	"errors"
	"fmt"
	"math"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/inputfile"
)

const (
	r1csHeader      = 1
	r1csConstraints = 2
	r1csGates       = 4
	r1csGateUses    = 5

	termSize = 4 + arith.ScalarSize // a column and a plain value
)

var r1csFormat = format{magic: "r1cs", version: 1, kind: inputfile.Constraints, sections: map[uint32]string{
	r1csHeader: "header", r1csConstraints: "constraints", r1csGates: "custom gates", r1csGateUses: "uses of custom gates",
}}

// ReadR1CS reads a .r1cs. It refuses a circuit that has custom gates.
func ReadR1CS(path string) (*ConstraintSystem, error) {
	return binfile.Read(path, r1csFormat.magic, parseR1CS)
}

func parseR1CS(data []byte) (*ConstraintSystem, error) {
	bodies, err := r1csFormat.split(data)
	if err != nil {
		return nil, err
	}
	if err := r1csFormat.require(bodies, r1csHeader, r1csConstraints); err != nil {
		return nil, err
	}
	for _, id := range []uint32{r1csGates, r1csGateUses} {
		if count := (&cursor{rest: bodies[id]}).uint32(); count > 0 {
			return nil, errors.New("the circuit has custom gates, which Groth16 cannot prove")
		}
	}

	h := &cursor{rest: bodies[r1csHeader]}
	prime := h.prime()
	variables, outputs, inputs := h.uint32(), h.uint32(), h.uint32()
	h.bytes(4 + 8) // the counts of private inputs and of labels
	rows := h.uint32()
	if h.short {
		return nil, r1csFormat.tooShort(r1csHeader)
	}
	// Each variable has a label of 8 bytes, or a longer term.
	if variables > len(data)/8 {
		return nil, fmt.Errorf("it claims %d variables, more than its %d bytes can describe", variables, len(data))
	}
	cs := &ConstraintSystem{Variables: variables, Public: outputs + inputs}
	if cs.Curve, err = curveOf(prime); err != nil {
		return nil, err
	}
	if err := cs.parseConstraints(bodies[r1csConstraints], rows); err != nil {
		return nil, err
	}
	if err := cs.validate(); err != nil {
		return nil, err
	}
	factor := Coefficient(cs.Curve, fieldOf(cs.Curve).One())
	for _, m := range cs.matrices() {
		fieldOf(cs.Curve).ScaleVector(m.Values, m.Values, factor)
	}
	return cs, nil
}

// parseConstraints leaves the values plain. It measures before it allocates.
func (cs *ConstraintSystem) parseConstraints(body []byte, rows int) error {
	var terms [3]int
	c := &cursor{rest: body}
	for i := 0; i < 3*rows && !c.short; i++ {
		n := c.uint32()
		c.bytes(n * termSize)
		terms[i%3] += n
	}
	if c.short || len(c.rest) > 0 {
		return fmt.Errorf("%s does not hold the %d that the header claims", r1csFormat.describe(r1csConstraints), rows)
	}
	matrices := cs.matrices()
	for i, m := range matrices {
		if uint64(terms[i]) > math.MaxUint32 {
			return fmt.Errorf("matrix %c has %d entries, too many for 32-bit offsets", 'A'+i, terms[i])
		}
		m.Offsets = make([]uint32, 1, rows+1)
		m.Columns, m.Values = make([]uint32, 0, terms[i]), make([]curve.Scalar, 0, terms[i])
	}
	c = &cursor{rest: body}
	for i := range 3 * rows {
		m := matrices[i%3]
		for range c.uint32() {
			term := c.bytes(termSize)
			m.Columns, m.Values = append(m.Columns, le.Uint32(term)), append(m.Values, arith.Scalars(term[4:])[0])
		}
		m.Offsets = append(m.Offsets, uint32(len(m.Columns)))
	}
	return nil
}
