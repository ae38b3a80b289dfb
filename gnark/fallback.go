package gnark

import (
	"context"
	"errors"
	"math/big"
	"runtime/debug"
	"slices"

	"github.com/consensys/gnark/constraint/solver"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solve"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/stages"
)

// programOf returns a system's program. A system that does not compile, such as one with
// instructions of the caller's own, is left to gnark's solver.
func programOf(system gnarkview.System) *solve.Program {
	program, err := solve.For(system)
	if err != nil {
		return &solve.Program{Unknown: "the circuit cannot be compiled: " + err.Error()}
	}
	return program
}

// fallbackBytes counts the wires of gnark's solver, its a, b and c, and the commitments' values.
func (s *solving) fallbackBytes() int64 {
	const bigInt = 112 // with its words and the pointer to it
	size := int64(s.key.shape.Wires)*(arith.ScalarSize+1) + 3*int64(s.key.main.Groth16().Domain.Size())*arith.ScalarSize
	for _, c := range s.key.shape.Commitments {
		size += int64(len(c.PrivateCommitted)) * (bigInt + arith.ScalarSize)
	}
	return size
}

// runGnarks is [solving.runProgram] with gnark's solver.
func (s *solving) runGnarks(ctx context.Context, dst stages.Values) error {
	solution, err := s.solveGuarded(ctx, true)
	if e, ok := errors.AsType[*SolverError](err); ok && e.Constraint < 0 && e.Hint == "" && s.ranFastHints {
		solution, err = s.solveGuarded(ctx, false) // only a guarded hint gives its name
	}
	if err != nil {
		return err
	}
	arith.ID(s.system.Curve).Fr().FromMontgomeryVector(dst.Witness, solution.W)
	hostmem.Copy(arith.Bytes(dst.A[:len(solution.A)]), arith.Bytes(solution.A))
	hostmem.Copy(arith.Bytes(dst.B[:len(solution.B)]), arith.Bytes(solution.B))
	return nil
}

// solveGuarded runs gnark's solver. With fast, the hints that it has fast versions of are not guarded.
func (s *solving) solveGuarded(ctx context.Context, fast bool) (gnarkview.Solution, error) {
	options := make([]solver.Option, 0, len(s.options)+1)
	for _, option := range s.options {
		options = append(options, func(c *solver.Config) error {
			if err := option(c); err != nil {
				return stopped{badOption(err)}
			}
			return nil
		})
	}
	solution, err := s.system.Solve(s.witness, append(options, func(c *solver.Config) error { return s.bindHints(ctx, c.HintFunctions, fast) })...)
	if err != nil {
		return solution, withoutValues(err)
	}
	return solution, nil
}

// stopped takes an error that is safe to print through the solver.
type stopped struct{ error }

func withoutValues(err error) error {
	if e, ok := errors.AsType[stopped](err); ok {
		return e.error
	}
	if i, ok := gnarkview.UnsatisfiedConstraint(err); ok {
		return &SolverError{Constraint: i}
	}
	return &SolverError{Constraint: -1}
}

// bindHints adds the commitments' hint, and guards the others.
func (s *solving) bindHints(ctx context.Context, hints map[solver.HintID]solver.Hint, fast bool) error {
	if err := s.checkHints(hints); err != nil {
		return stopped{err}
	}
	gkr := s.system.GKRHints()
	for id, name := range s.system.MHintsDependencies {
		switch hint := hints[id]; {
		case id == solve.CommitmentHint:
			hints[id] = guard(ctx, func(_ *big.Int, in, out []*big.Int) error { return s.commitBig(ctx, in, out) }, func(err error) error { return err })
		case slices.Contains(gkr, id): // the solver adds them
		case fast && gnarkview.IsFast(name) && solver.GetHintName(hint) == name: // not one that an option replaced
			s.ranFastHints = true
		default:
			hints[id] = guard(ctx, hint, func(err error) error { return &SolverError{Constraint: -1, Hint: name, cause: err} })
		}
	}
	return nil
}

// commitBig is [solving.commit] as one of gnark's hints.
func (s *solving) commitBig(ctx context.Context, in, out []*big.Int) error {
	if len(out) != 1 {
		return errBadCommitment
	}
	values := make([]curve.Scalar, len(in))
	defer clear(values)
	for i, v := range in {
		values[i], _ = arith.ScalarFromBig(v) // the solver's are less than r
	}
	wire, err := s.commit(ctx, values)
	out[0].Set(wire.Big())
	return err
}

// guard makes a hint heed ctx, and catches its panic, which on one of the
// solver's goroutines would end the process. explain words either kind of failure.
func guard(ctx context.Context, hint solver.Hint, explain func(error) error) solver.Hint {
	return func(field *big.Int, in, out []*big.Int) (err error) {
		if ctx.Err() != nil {
			return stopped{context.Cause(ctx)}
		}
		defer func() {
			if value := recover(); value != nil {
				err = &graph.PanicError{Value: value, Stack: debug.Stack()}
			}
			if err != nil {
				err = stopped{explain(err)}
			}
		}()
		return hint(field, in, out)
	}
}
