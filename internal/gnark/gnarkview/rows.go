package gnarkview

import (
	"errors"

	"github.com/consensys/gnark/constraint"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// CheckCounts bounds a system's counts by its size, so that memory may be taken by them.
func (s System) CheckCounts() error {
	// All wires but a hint's unused outputs appear in the instructions' data.
	const unusedOutputs = 1 << 20
	if s.Shape().Public < 0 || s.NbInternalVariables < 0 || s.NbInternalVariables > len(s.CallData)+unusedOutputs ||
		s.NbConstraints < 0 || s.NbConstraints > len(s.Instructions) || len(s.Coefficients) <= constraint.CoeffIdMinusOne {
		return errors.New("its counts make no sense")
	}
	return nil
}

// EachRow visits the constraints among the instructions from lo up to hi, with their
// terms in A, B and C. It panics where the system is damaged.
func (s System) EachRow(lo, hi int, visit func(row uint32, sides *[3][]constraint.Term)) {
	var sides [3][]constraint.Term
	for _, packed := range s.Instructions[lo:hi] {
		switch blueprint := s.Blueprints[packed.BlueprintID].(type) {
		case *constraint.BlueprintGenericR1C:
			data := s.CallData[packed.StartCallData:]
			terms := arith.View[constraint.Term](data[4:])
			for side, count := range data[1:4] {
				sides[side], terms = terms[:count], terms[count:]
			}
		case constraint.BlueprintR1C:
			var row constraint.R1C
			blueprint.DecompressR1C(&row, packed.Unpack(s.System))
			sides = [3][]constraint.Term{row.L, row.R, row.O}
		default:
			continue
		}
		visit(packed.ConstraintOffset, &sides)
	}
}

// EachGate is [System.EachRow] for a sparse system. A gate has gnark's own numbers for its wires.
func (s System) EachGate(lo, hi int, visit func(row uint32, gate *constraint.SparseR1C)) {
	var gate constraint.SparseR1C
	for _, packed := range s.Instructions[lo:hi] {
		if blueprint, ok := s.Blueprints[packed.BlueprintID].(constraint.BlueprintSparseR1C); ok {
			blueprint.DecompressSparseR1C(&gate, packed.Unpack(s.System))
			visit(packed.ConstraintOffset, &gate)
		}
	}
}

// wiresOf reads the wires off the columns, which are all that gnark's solver gives for a sparse system.
func (s System) wiresOf(l, r, o []curve.Scalar) []curve.Scalar {
	all := make([]curve.Scalar, s.Shape().Wires)
	all[0] = arith.ID(s.Curve).Fr().One()
	wires, public := all[1:], len(s.Public)
	wires[0] = r[len(r)-1] // an unused cell has it, and if there is none the gates set it
	copy(wires, l[:public])
	s.EachGate(0, len(s.Instructions), func(row uint32, gate *constraint.SparseR1C) {
		i := public + int(row)
		wires[gate.XA], wires[gate.XB], wires[gate.XC] = l[i], r[i], o[i]
	})
	return all
}
