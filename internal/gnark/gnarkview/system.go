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

// System is a rank-1 constraint system. It is safe for concurrent use.
type System struct {
	*constraint.System
	Curve curve.Curve
	// Coefficients are in Montgomery form.
	Coefficients []curve.Scalar

	whole object
}

// Solution has a value for each wire, and both sides of each constraint, all in
// Montgomery form.
type Solution struct{ W, A, B []curve.Scalar }

// SystemOf returns the view of a constraint system.
func SystemOf(cs constraint.ConstraintSystem) (System, error) {
	o, err := objectOf("constraint system", cs, gnark.NewCS)
	if err != nil {
		return System{}, err
	}
	system := fieldOf[constraint.System](o, "System")
	if system.Type != constraint.SystemR1CS {
		return System{}, ErrNotR1CS
	}
	return System{system, o.curve, o.scalars("Coefficients"), o}, nil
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
	return Solution{solution.scalars("W"), solution.scalars("A"), solution.scalars("B")}, nil
}

// ErrNotR1CS is the error for a constraint system that Groth16 cannot prove.
var ErrNotR1CS = errors.New("the constraint system is for PLONK, not an R1CS: compile the circuit with r1cs.NewBuilder")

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
	wires := len(s.Public) + len(s.Secret) + s.NbInternalVariables
	return Shape{s.Curve, wires, len(s.Public) - 1, s.NbConstraints, commitments, s.NbInternalVariables == 0}
}

// Equal reports whether a key has the same view with both shapes.
func (s Shape) Equal(t Shape) bool {
	return s.Curve == t.Curve && s.Wires == t.Wires && s.Public == t.Public && s.Rows == t.Rows && s.AllInputs == t.AllInputs &&
		slices.EqualFunc(s.Commitments, t.Commitments, func(a, b constraint.Groth16Commitment) bool {
			return a.CommitmentIndex == b.CommitmentIndex && slices.Equal(a.PrivateCommitted, b.PrivateCommitted)
		})
}
