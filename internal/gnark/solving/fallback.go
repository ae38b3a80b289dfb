package solving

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

// runGnarks is [run.runProgram] with gnark's solver.
func (r *run) runGnarks(ctx context.Context, dst stages.Values) error {
	solution, err := r.solveGuarded(ctx, true)
	if e, ok := errors.AsType[*SolverError](err); ok && e.Constraint < 0 && e.Hint == "" && r.ranFastHints {
		solution, err = r.solveGuarded(ctx, false) // only a guarded hint gives its name
	}
	if err != nil {
		return err
	}
	arith.ID(r.System.Curve).Fr().FromMontgomeryVector(dst.Witness, solution.W)
	hostmem.Copy(arith.Bytes(dst.A[:len(solution.A)]), arith.Bytes(solution.A))
	hostmem.Copy(arith.Bytes(dst.B[:len(solution.B)]), arith.Bytes(solution.B))
	return nil
}

// solveGuarded runs gnark's solver. With fast, the hints that it has fast versions of are not guarded.
func (r *run) solveGuarded(ctx context.Context, fast bool) (gnarkview.Solution, error) {
	options := make([]solver.Option, 0, len(r.Options)+1)
	for _, option := range r.Options {
		options = append(options, func(c *solver.Config) error {
			if err := option(c); err != nil {
				return stopped{badOption(err)}
			}
			return nil
		})
	}
	solution, err := r.System.Solve(r.Witness, append(options, func(c *solver.Config) error { return r.bindHints(ctx, c.HintFunctions, fast) })...)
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
func (r *run) bindHints(ctx context.Context, hints map[solver.HintID]solver.Hint, fast bool) error {
	if err := r.checkHints(hints); err != nil {
		return stopped{err}
	}
	gkr := r.System.GKRHints()
	for id, name := range r.System.MHintsDependencies {
		switch hint := hints[id]; {
		case id == solve.CommitmentHint:
			hints[id] = guard(ctx, func(_ *big.Int, in, out []*big.Int) error { return r.commitBig(in, out) }, func(err error) error { return err })
		case slices.Contains(gkr, id): // the solver adds them
		case fast && gnarkview.IsFast(name) && solver.GetHintName(hint) == name: // not one that an option replaced
			r.ranFastHints = true
		default:
			hints[id] = guard(ctx, hint, func(err error) error { return &SolverError{Constraint: -1, Hint: name, cause: err} })
		}
	}
	return nil
}

// commitBig is the run's commit as one of gnark's hints.
func (r *run) commitBig(in, out []*big.Int) error {
	if len(out) != 1 {
		return ErrBadCommitment
	}
	values := make([]curve.Scalar, len(in))
	defer clear(values)
	for i, v := range in {
		values[i], _ = arith.ScalarFromBig(v) // the solver's are less than r
	}
	wire, err := r.commit(values)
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
