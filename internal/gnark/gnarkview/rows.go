package gnarkview

import (
	"errors"

	"github.com/consensys/gnark/constraint"

	"github.com/provegraph/provegraph/internal/arith"
)

// CheckCounts bounds a system's counts by its size, so that memory may be taken by them.
func (s System) CheckCounts() error {
	// All wires but a hint's unused outputs appear in the instructions' data.
	const unusedOutputs = 1 << 20
	if len(s.Public) == 0 || s.NbInternalVariables < 0 || s.NbInternalVariables > len(s.CallData)+unusedOutputs ||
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
