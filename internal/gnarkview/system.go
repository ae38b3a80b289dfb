package gnarkview

import (
	"errors"
	"slices"

	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"
	blscs "github.com/consensys/gnark/constraint/bls12-381"
	bncs "github.com/consensys/gnark/constraint/bn254"
	"github.com/consensys/gnark/constraint/solver"

	"github.com/provegraph/provegraph/groth16"
)

// System is a rank-1 constraint system. It is safe for concurrent use.
type System struct {
	*constraint.System
	Curve groth16.Curve
	// Solve returns the solver's own errors, which print private values.
	Solve func(witness.Witness, ...solver.Option) (Solution, error)
}

// Solution has a value for each wire, and both sides of each constraint, all in
// Montgomery form.
type Solution struct{ W, A, B []groth16.Scalar }

// SystemOf returns the view of a constraint system.
func SystemOf(cs constraint.ConstraintSystem) (System, error) {
	var s System
	if r, _ := cs.(*bncs.R1CS); r != nil {
		s = System{&r.System, groth16.BN254, func(w witness.Witness, options ...solver.Option) (Solution, error) {
			own := *r
			own.Blueprints = ownBlueprints(r.Blueprints)
			solved, err := own.Solve(w, options...)
			if v, ok := solved.(*bncs.R1CSSolution); ok {
				return Solution{scalars(v.W), scalars(v.A), scalars(v.B)}, nil
			}
			return Solution{}, err
		}}
	} else if r, _ := cs.(*blscs.R1CS); r != nil {
		s = System{&r.System, groth16.BLS12381, func(w witness.Witness, options ...solver.Option) (Solution, error) {
			own := *r
			own.Blueprints = ownBlueprints(r.Blueprints)
			solved, err := own.Solve(w, options...)
			if v, ok := solved.(*blscs.R1CSSolution); ok {
				return Solution{scalars(v.W), scalars(v.A), scalars(v.B)}, nil
			}
			return Solution{}, err
		}}
	} else {
		return s, unsupported("constraint system")
	}
	if s.Type != constraint.SystemR1CS {
		return System{}, errors.New("the constraint system is not an R1CS: compile the circuit with r1cs.NewBuilder")
	}
	return s, nil
}

// ownBlueprints gives one run of the solver its own lookup tables. gnark keeps a
// table's values in the constraint system, where concurrent runs would mix them.
func ownBlueprints(shared []constraint.Blueprint) []constraint.Blueprint {
	own := slices.Clone(shared)
	for i, b := range own {
		if table, ok := b.(*constraint.BlueprintLookupHint[constraint.U64]); ok {
			own[i] = &constraint.BlueprintLookupHint[constraint.U64]{EntriesCalldata: table.EntriesCalldata}
		}
	}
	return own
}

// UnsatisfiedConstraint returns the constraint that a solver's error is about.
func UnsatisfiedConstraint(err error) (int, bool) {
	if e, ok := errors.AsType[*bncs.UnsatisfiedConstraintError](err); ok {
		return e.CID, true
	}
	if e, ok := errors.AsType[*blscs.UnsatisfiedConstraintError](err); ok {
		return e.CID, true
	}
	return 0, false
}

// Shape is all that the view of a key takes from its circuit.
type Shape struct {
	Curve       groth16.Curve
	Wires       int // with the constant one
	Public      int // without it
	Rows        int
	Commitments constraint.Groth16Commitments
}

// Shape returns the system's shape, which does not keep the system alive.
func (s System) Shape() Shape {
	commitments, _ := s.CommitmentInfo.(constraint.Groth16Commitments)
	return Shape{s.Curve, len(s.Public) + len(s.Secret) + s.NbInternalVariables, len(s.Public) - 1, s.NbConstraints, commitments}
}

// Equal reports whether a key has the same view with both shapes.
func (s Shape) Equal(t Shape) bool {
	return s.Curve == t.Curve && s.Wires == t.Wires && s.Public == t.Public && s.Rows == t.Rows &&
		slices.EqualFunc(s.Commitments, t.Commitments, func(a, b constraint.Groth16Commitment) bool {
			return a.CommitmentIndex == b.CommitmentIndex && slices.Equal(a.PrivateCommitted, b.PrivateCommitted)
		})
}
