package gnarkview

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	gnark "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/constraint/solver"

	"github.com/provegraph/provegraph/curve"
)

// System is an R1CS, or the sparse system of PLONK. gnark gives the second no wire for the constant 1, so the
// view's wire w+1 is gnark's wire w there. It is safe for concurrent use.
type System struct {
	*constraint.System
	Curve curve.Curve
	// Coefficients are in Montgomery form.
	Coefficients []curve.Scalar

	whole object
}

// Solution has a value for each wire, and both sides of each constraint, all in
// Montgomery form. That of a sparse system has only W, with zero for a wire that is in no constraint.
type Solution struct{ W, A, B []curve.Scalar }

// SystemOf returns the view of a constraint system.
func SystemOf(cs constraint.ConstraintSystem) (System, error) {
	o, err := objectOf("constraint system", cs, gnark.NewCS)
	if err != nil {
		return System{}, err
	}
	system := fieldOf[constraint.System](o, "System")
	if system.Type != constraint.SystemR1CS && system.Type != constraint.SystemSparseR1CS {
		return System{}, errors.New("the constraint system is neither an R1CS nor for PLONK")
	}
	return System{system, o.curve, o.scalars("Coefficients"), o}, nil
}

// SystemFor is [SystemOf] for a caller that proves only one type of system.
func SystemFor(want constraint.SystemType, cs constraint.ConstraintSystem) (System, error) {
	s, err := SystemOf(cs)
	switch {
	case err != nil || s.Type == want:
		return s, err
	case s.IsSparse():
		return System{}, errors.New("the constraint system is for PLONK, not an R1CS: prove it with package gnark/plonk, or compile the circuit with r1cs.NewBuilder")
	}
	return System{}, errors.New("the constraint system is an R1CS, not for PLONK: prove it with package gnark, or compile the circuit with scs.NewBuilder")
}

// IsSparse reports whether the system is for PLONK.
func (s System) IsSparse() bool { return s.Type == constraint.SystemSparseR1CS }

// FirstWire returns the view's number for gnark's wire 0.
func (s System) FirstWire() uint32 {
	if s.IsSparse() {
		return 1
	}
	return 0
}

// PlonkCommitments returns those of a sparse system.
func (s System) PlonkCommitments() constraint.PlonkCommitments {
	commitments, _ := s.CommitmentInfo.(constraint.PlonkCommitments)
	return commitments
}

// Committed counts the private values of all the commitments.
func (s System) Committed() (count int) {
	for _, c := range s.Shape().Commitments {
		count += len(c.PrivateCommitted)
	}
	for _, c := range s.PlonkCommitments() {
		count += len(c.Committed)
	}
	return count
}

// Whole returns the system in gnark's type.
func (s System) Whole() constraint.ConstraintSystem {
	return s.whole.Addr().Interface().(constraint.ConstraintSystem)
}

// Solve runs gnark's solver, and returns its errors, which print private values.
func (s System) Solve(w witness.Witness, options ...solver.Option) (Solution, error) {
	own := object{s.Curve, reflect.New(s.whole.Type()).Elem()}
	own.Set(s.whole.Value)
	fieldOf[constraint.System](own, "System").Blueprints = ownBlueprints(s.Blueprints)
	solved, err := own.Addr().Interface().(constraint.ConstraintSystem).Solve(w, options...)
	if err != nil {
		return Solution{}, err
	}
	solution := object{s.Curve, reflect.ValueOf(solved).Elem()}
	if s.IsSparse() {
		return Solution{W: s.wiresOf(solution.scalars("L"), solution.scalars("R"), solution.scalars("O"))}, nil
	}
	return Solution{solution.scalars("W"), solution.scalars("A"), solution.scalars("B")}, nil
}

// ownBlueprints gives one run of the solver its own lookup tables and GKR
// assignments. gnark keeps their values in the constraint system, where concurrent
// runs would mix them. Its exported fields are all that describes a blueprint.
func ownBlueprints(shared []constraint.Blueprint) []constraint.Blueprint {
	own := slices.Clone(shared)
	for i, b := range own {
		if _, ok := b.(constraint.BlueprintStateful[constraint.U64]); !ok || !definedIn(b, Module) {
			continue
		}
		from := reflect.ValueOf(b).Elem()
		to := reflect.New(from.Type())
		for field, value := range from.Fields() {
			if field.IsExported() {
				to.Elem().FieldByIndex(field.Index).Set(value)
			}
		}
		own[i] = to.Interface().(constraint.Blueprint)
	}
	return own
}

// definedIn reports whether b points to a type of a package under that path.
func definedIn(b constraint.Blueprint, path string) bool {
	t := reflect.TypeOf(b)
	return t != nil && t.Kind() == reflect.Pointer && strings.HasPrefix(t.Elem().PkgPath(), path)
}

// HasGKR reports whether the circuit has a GKR part.
func (s System) HasGKR() bool { return s.GKRHints() != nil || s.HasGKRBlueprints() }

// HasGKRBlueprints reports whether the circuit has a GKR part as gnark makes them from v0.15 on.
func (s System) HasGKRBlueprints() bool {
	return slices.ContainsFunc(s.Blueprints, func(b constraint.Blueprint) bool { return definedIn(b, Module+"internal/gkr/") })
}

// GKRHints returns the hints that the solver of gnark v0.14 supplies for a
// circuit's GKR part. Later versions have no such hints, nor the field that names them.
func (s System) GKRHints() []solver.HintID {
	info := s.whole.field("GkrInfo")
	if !info.IsValid() || info.FieldByName("Circuit").IsNil() {
		return nil
	}
	return []solver.HintID{solver.HintID(info.FieldByName("SolveHintID").Uint()), solver.HintID(info.FieldByName("ProveHintID").Uint())}
}

// UnsatisfiedConstraint returns the constraint that a solver's error is about.
func UnsatisfiedConstraint(err error) (int, bool) {
	for _, b := range bindings {
		if e := reflect.New(b.unsatisfied); errors.As(err, e.Interface()) {
			return int(e.Elem().Elem().FieldByName("CID").Int()), true
		}
	}
	return 0, false
}

// Shape is all that the view of a key takes from its circuit.
type Shape struct {
	Curve       curve.Curve
	Wires       int // with the constant one
	Public      int // without it
	Rows        int
	Commitments constraint.Groth16Commitments
	// AllInputs says that the witness gives every wire, as in a circuit converted from circom.
	AllInputs bool
}

// Shape returns the system's shape, which does not keep the system alive.
func (s System) Shape() Shape {
	commitments, _ := s.CommitmentInfo.(constraint.Groth16Commitments)
	public := len(s.Public) + int(s.FirstWire())
	return Shape{s.Curve, public + len(s.Secret) + s.NbInternalVariables, public - 1, s.NbConstraints, commitments, s.NbInternalVariables == 0}
}

// Equal reports whether a key has the same view with both shapes.
func (s Shape) Equal(t Shape) bool {
	return s.Curve == t.Curve && s.Wires == t.Wires && s.Public == t.Public && s.Rows == t.Rows && s.AllInputs == t.AllInputs &&
		slices.EqualFunc(s.Commitments, t.Commitments, func(a, b constraint.Groth16Commitment) bool {
			return a.CommitmentIndex == b.CommitmentIndex && slices.Equal(a.PrivateCommitted, b.PrivateCommitted)
		})
}
