package gnark

import (
	"context"
	"errors"
	"fmt"
	"hash"
	"math/big"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/consensys/gnark/backend"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/constraint/solver"
	"github.com/consensys/gnark/frontend/cs"

	"github.com/provegraph/provegraph/gnark/internal/gnarkview"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/stages"
)

// solving is the source of one proof: it runs gnark's solver in the synthesize stage.
type solving struct {
	key     *loadedKey
	system  gnarkview.System
	witness witness.Witness
	options []solver.Option
	hash    hash.Hash
	vk      gnarkgroth16.VerifyingKey // nil for an unchecked proof

	commitments  []commitment
	ranFastHints bool

	accepted atomic.Pointer[groth16.Proof] // the proof that gnark's verifier has accepted
}

var _ stages.SizedSynthesizer = (*solving)(nil)

func newSolving(key *Key, w witness.Witness, options []backend.ProverOption) (*solving, error) {
	shape := key.loaded.shape
	switch c, n, err := gnarkview.Witness(w); {
	case err != nil:
		return nil, err
	case c != shape.Curve:
		return nil, fmt.Errorf("the witness is for %v, and the circuit for %v", c, shape.Curve)
	case n != shape.Public+len(key.system.Secret):
		return nil, fmt.Errorf("the witness has %d values, and the circuit takes %d public and %d secret", n, shape.Public, len(key.system.Secret))
	}
	s := &solving{key: key.loaded, system: key.system, witness: w, commitments: make([]commitment, len(shape.Commitments))}
	config, err := backend.NewProverConfig()
	if err != nil {
		return nil, err
	}
	for _, option := range options {
		if err := option(&config); err != nil {
			return nil, fmt.Errorf("a prover option: %w", err)
		}
		if carrier, ok := config.KZGFoldingHash.(keyCarrier); ok {
			if err := gnarkview.CheckPair(s.key.main.Groth16(), len(shape.Commitments), carrier.vk); err != nil {
				return nil, err
			}
			s.vk, config.KZGFoldingHash = carrier.vk, carrier.Hash
		}
	}
	if s.options, s.hash = config.SolverOpts, config.HashToFieldFn; s.hash == nil {
		s.hash = gnarkview.NewHash(shape.Curve, constraint.CommitmentDst)
	}
	return s, nil
}

// Rows is never 0, which would leave a and b to matrices that the key lacks.
func (s *solving) Rows() int { return max(s.key.shape.Rows+s.bindingRows(), 1) }

// bindingRows counts the rows v * 0 = 0 that snarkjs adds after the constraints, one
// for the constant and one for each public wire. Only a converted zkey has them.
func (s *solving) bindingRows() int {
	if s.key.main.Groth16().Form != groth16.CosetValues {
		return 0
	}
	return s.key.shape.Public + 1
}

// WorkingBytes counts the solver's wires, its a, b and c, and the commitments'
// values and MSMs. What other hints allocate is unknown.
func (s *solving) WorkingBytes() int64 {
	const bigInt = 112 // with its words and the pointer to it
	shape := s.key.shape
	size := int64(shape.Wires)*(arith.ScalarSize+1) + 3*int64(s.key.main.Groth16().Domain.Size())*arith.ScalarSize
	for i, c := range shape.Commitments {
		size += int64(len(c.PrivateCommitted)) * (bigInt + arith.ScalarSize)
		if s.key.basis(i) == nil {
			size += device.HostMSMBytes(shape.Curve, len(c.PrivateCommitted))
		}
	}
	return size
}

// Synthesize implements [stages.Synthesizer].
func (s *solving) Synthesize(ctx context.Context, key *groth16.ProvingKey, dst stages.Values) error {
	solution, err := s.solve(ctx, true)
	if e, ok := errors.AsType[*SolverError](err); ok && e.Constraint < 0 && e.Hint == "" && s.ranFastHints {
		solution, err = s.solve(ctx, false) // only a guarded hint gives its name
	}
	if err != nil {
		return err
	}
	if slices.ContainsFunc(s.commitments, func(c commitment) bool { return c.point == groth16.Point{} }) {
		return errBadCommitment
	}
	arith.ID(key.Curve).Fr().FromMontgomeryVector(dst.Witness, solution.W)
	dst.A[0], dst.B[0] = groth16.Scalar{}, groth16.Scalar{} // for a circuit without constraints
	hostmem.Copy(arith.Bytes(dst.A[:len(solution.A)]), arith.Bytes(solution.A))
	hostmem.Copy(arith.Bytes(dst.B[:len(solution.B)]), arith.Bytes(solution.B))
	copy(dst.A[len(solution.A):], solution.W[:s.bindingRows()])
	clear(dst.B[len(solution.B):][:s.bindingRows()])
	return nil
}

// solve runs gnark's solver. With fast, the hints that it has fast versions of are not guarded.
func (s *solving) solve(ctx context.Context, fast bool) (gnarkview.Solution, error) {
	options := make([]solver.Option, 0, len(s.options)+1)
	for _, option := range s.options {
		options = append(options, func(c *solver.Config) error {
			if err := option(c); err != nil {
				return stopped{&groth16.InputError{Err: fmt.Errorf("a solver option: %w", err)}}
			}
			return nil
		})
	}
	solution, err := s.system.Solve(s.witness, append(options, func(c *solver.Config) error { return s.bindHints(ctx, c.HintFunctions, fast) })...)
	if err == nil {
		return solution, nil
	}
	err = withoutValues(err)
	if e, ok := errors.AsType[*SolverError](err); ok {
		e.advice = s.system.Advice()
	}
	return solution, err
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

// bindHints adds the commitments' hint, guards the others, and names those missing.
func (s *solving) bindHints(ctx context.Context, hints map[solver.HintID]solver.Hint, fast bool) error {
	var missing []string
	gkr := s.system.GKRHints()
	for id, name := range s.system.MHintsDependencies {
		switch hint := hints[id]; {
		case id == solver.GetHintID(cs.Bsb22CommitmentComputePlaceholder):
			hints[id] = guard(ctx, func(_ *big.Int, in, out []*big.Int) error { return s.commit(ctx, in, out) }, func(err error) error { return err })
		case slices.Contains(gkr, id): // the solver adds them
		case hint == nil:
			missing = append(missing, name)
		case fast && gnarkview.IsFast(name) && solver.GetHintName(hint) == name: // not one that an option replaced
			s.ranFastHints = true
		default:
			hints[id] = guard(ctx, hint, func(err error) error { return &SolverError{Constraint: -1, Hint: name, cause: err} })
		}
	}
	if len(missing) > 0 {
		slices.Sort(missing)
		text := "the circuit needs hints that this program has not registered: " + strings.Join(missing, ", ")
		return stopped{&groth16.InputError{Err: errors.New(withAdvice(text, s.system.Advice()))}}
	}
	return nil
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
