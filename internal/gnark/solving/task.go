// Package solving finds the wires of one witness for either proof system, with the compiled program or else
// with gnark's solver, and words each failure without its values.
package solving

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint/solver"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solve"
	"github.com/provegraph/provegraph/stages"
)

// The attributes of the solving stage's span.
const (
	solverKey   = attribute.Key("provegraph.solver")
	fallbackKey = attribute.Key("provegraph.solver.reason")
	hintsKey    = attribute.Key("provegraph.solver.slow_hints")
)

// ErrBadCommitment is [solve.ErrBadCommitment], blamed on the input.
var ErrBadCommitment = &groth16.InputError{Err: solve.ErrBadCommitment}

// ProgramOf returns a system's program. A system that does not compile, such as one with
// instructions of the caller's own, is left to gnark's solver.
func ProgramOf(system gnarkview.System) *solve.Program {
	program, err := solve.For(system)
	if err != nil {
		return &solve.Program{Unknown: "the circuit cannot be compiled: " + err.Error()}
	}
	return program
}

// A Task is a witness that suits its system.
type Task struct {
	System  gnarkview.System
	Program *solve.Program
	Witness witness.Witness
	Options []solver.Option

	inputs []curve.Scalar // the witness's values, in Montgomery form
}

// NewTask checks a witness against the system.
func NewTask(system gnarkview.System, program *solve.Program, w witness.Witness) (Task, error) {
	shape := system.Shape()
	c, inputs, err := gnarkview.Witness(w)
	switch n := len(inputs); {
	case err != nil:
	case c != shape.Curve:
		err = fmt.Errorf("the witness is for %v, and the circuit for %v", c, shape.Curve)
	case n != shape.Public+len(system.Secret):
		err = fmt.Errorf("the witness has %d values, and the circuit takes %d public and %d secret", n, shape.Public, len(system.Secret))
	}
	return Task{System: system, Program: program, Witness: w, inputs: inputs}, err
}

// Public returns the witness's public values, plain.
func (t Task) Public() []curve.Scalar {
	public := make([]curve.Scalar, t.System.Shape().Public)
	arith.ID(t.System.Curve).Fr().FromMontgomeryVector(public, t.inputs[:len(public)])
	return public
}

// WorkingBytes counts the solver's own memory. What hints allocate is unknown.
func (t Task) WorkingBytes() int64 {
	if t.Program.Unknown == "" {
		return t.Program.WorkingBytes()
	}
	// gnark's solver has wires of its own, three values for each row of the domain, and the commitments' values.
	const bigInt = 112 // with its words and the pointer to it
	shape := t.System.Shape()
	rows := int64(1) << bits.Len(uint(shape.Rows+shape.Public))
	return int64(shape.Wires)*(arith.ScalarSize+1) + 3*rows*arith.ScalarSize + int64(t.System.Committed())*(bigInt+arith.ScalarSize)
}

// run is one call of [Task.Run].
type run struct {
	Task
	commit       func(in []curve.Scalar) (curve.Scalar, error)
	ranFastHints bool
}

// Run fills in the constant 1 and the wires, and each constraint's a and b unless dst has none. commit
// takes the place of gnark's hint for a commitment. The span of ctx is told which solver has run.
func (t Task) Run(ctx context.Context, dst stages.Values, commit func(in []curve.Scalar) (curve.Scalar, error)) error {
	r, span := &run{Task: t, commit: commit}, trace.SpanFromContext(ctx)
	solver := r.runProgram
	if t.Program.Unknown == "" {
		span.SetAttributes(solverKey.String("compiled"))
	} else {
		span.SetAttributes(solverKey.String("gnark"), fallbackKey.String(t.Program.Unknown))
		solver = r.runGnarks
	}
	err := solver(ctx, dst)
	if e, ok := errors.AsType[*SolverError](err); ok {
		e.advice = t.System.Advice()
	}
	return err
}

func (r *run) runProgram(ctx context.Context, dst stages.Values) error {
	config, err := solver.NewConfig(r.Options...)
	if err != nil {
		return badOption(err)
	}
	if err := r.checkHints(config.HintFunctions); err != nil {
		return err
	}
	slow, err := r.Program.Run(ctx, solve.Job{Config: config, Inputs: r.inputs, Wires: dst.Witness, A: dst.A, B: dst.B, Commit: r.commit})
	if len(slow) > 0 {
		trace.SpanFromContext(ctx).SetAttributes(hintsKey.StringSlice(slow))
	}
	if e, ok := errors.AsType[*solve.UnsatisfiedError](err); ok {
		return &SolverError{Constraint: e.Row}
	}
	if e, ok := errors.AsType[*solve.HintError](err); ok {
		return &SolverError{Constraint: -1, Hint: e.Name, cause: e.Err}
	}
	if errors.Is(err, solve.ErrBadCommitment) {
		return ErrBadCommitment
	}
	if fr := arith.ID(r.System.Curve).Fr(); err == nil {
		fr.ToMontgomeryVector(dst.A, dst.A)
		fr.ToMontgomeryVector(dst.B, dst.B)
	}
	return err
}

func badOption(err error) error {
	return &groth16.InputError{Err: fmt.Errorf("a solver option: %w", err)}
}

// checkHints names those that the circuit needs and that are missing.
func (t Task) checkHints(hints map[solver.HintID]solver.Hint) error {
	var missing []string
	gkr := t.System.GKRHints() // which gnark's solver adds
	for id, name := range t.System.MHintsDependencies {
		if hints[id] == nil && id != solve.CommitmentHint && !slices.Contains(gkr, id) {
			missing = append(missing, name)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	slices.Sort(missing)
	text := "the circuit needs hints that this program has not registered: " + strings.Join(missing, ", ")
	return &groth16.InputError{Err: errors.New(withAdvice(text, t.System.Advice()))}
}
