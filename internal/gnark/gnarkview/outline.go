package gnarkview

import (
	"reflect"

	gnark "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/constraint/solver"

	"github.com/provegraph/provegraph/curve"
)

// An Outline is a system without its instructions: all that is needed of it beside its compiled program. It has no interfaces, so it can be cached.
type Outline struct {
	curve                  curve.Curve
	kind                   constraint.SystemType
	version                string
	public, secret         []string
	constraints, internals int
	coefficients           []curve.Scalar
	commitments            constraint.Groth16Commitments
	plonkCommitments       constraint.PlonkCommitments
	hints                  map[solver.HintID]string
}

// Outline returns the system's outline, which shares its memory.
func (s System) Outline() Outline {
	return Outline{
		s.Curve, s.Type, s.GnarkVersion, s.Public, s.Secret, s.NbConstraints, s.NbInternalVariables, s.Coefficients,
		s.Shape().Commitments, s.PlonkCommitments(), s.MHintsDependencies,
	}
}

// System returns a system that has only the outline's fields, and so cannot be compiled, nor solved by gnark.
func (o Outline) System() System {
	s, _ := SystemOf(emptySystem(o.curve))
	s.GnarkVersion, s.Public, s.Secret, s.NbConstraints, s.NbInternalVariables = o.version, o.public, o.secret, o.constraints, o.internals
	s.Coefficients, s.CommitmentInfo, s.MHintsDependencies = o.coefficients, o.commitments, o.hints
	s.Type = o.kind
	if s.IsSparse() {
		s.CommitmentInfo = o.plonkCommitments
	}
	return s
}

func emptySystem(c curve.Curve) constraint.ConstraintSystem {
	cs := gnark.NewCS(ID(c))
	fieldOf[constraint.System](object{c, reflect.ValueOf(cs).Elem()}, "System").Type = constraint.SystemR1CS
	return cs
}
