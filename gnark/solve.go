package gnark

import (
	"context"
	"errors"
	"fmt"
	"hash"
	"slices"
	"strings"

	"github.com/consensys/gnark/backend"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/constraint/solver"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solve"
	"github.com/provegraph/provegraph/internal/trait"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// The attributes of the synthesize stage's span.
const (
	solverKey   = attribute.Key("provegraph.solver")
	fallbackKey = attribute.Key("provegraph.solver.reason")
	hintsKey    = attribute.Key("provegraph.solver.slow_hints")
)

// solving is the source of one proof: it solves the circuit in the synthesize stage.
type solving struct {
	key     *loadedKey
	system  gnarkview.System
	program *solve.Program
	witness witness.Witness
	inputs  []curve.Scalar // the witness's values, in Montgomery form
	options []solver.Option
	hash    hash.Hash
	vk      gnarkgroth16.VerifyingKey // nil for an unchecked proof
	plainVK *groth16.VerifyingKey     // the same, without what commitments need

	priority  stage.Priority // the proof's, which its commitments share
	holdsCard bool           // so its commitments cannot wait for one

	commitments  []commitment
	ranFastHints bool
}

var _ interface {
	trait.Sized
	trait.Verifying
	trait.Masked
} = (*solving)(nil)

func newSolving(key *Key, w witness.Witness, options []backend.ProverOption) (*solving, error) {
	shape := key.loaded.shape
	c, inputs, err := gnarkview.Witness(w)
	switch n := len(inputs); {
	case err != nil:
		return nil, err
	case c != shape.Curve:
		return nil, fmt.Errorf("the witness is for %v, and the circuit for %v", c, shape.Curve)
	case n != shape.Public+len(key.system.Secret):
		return nil, fmt.Errorf("the witness has %d values, and the circuit takes %d public and %d secret", n, shape.Public, len(key.system.Secret))
	}
	s := &solving{key: key.loaded, system: key.system, program: key.program, witness: w, inputs: inputs, commitments: make([]commitment, len(shape.Commitments))}
	config, err := backend.NewProverConfig()
	if err != nil {
		return nil, err
	}
	unchecked := false
	for _, option := range options {
		if err := option(&config); err != nil {
			return nil, fmt.Errorf("a prover option: %w", err)
		}
		c, ours := config.KZGFoldingHash.(checking)
		if !ours {
			continue
		}
		config.KZGFoldingHash = c.Hash
		if c.unchecked {
			unchecked = true
		} else if s.plainVK, err = s.key.plainKeyOf(c.vk); err != nil {
			return nil, err
		} else {
			s.vk = c.vk
		}
	}
	if s.vk == nil && !unchecked {
		return nil, errNoVerifyingKey
	}
	s.options, s.hash = config.SolverOpts, config.HashToFieldFn
	if s.hash == nil {
		s.hash = gnarkview.NewHash(shape.Curve, constraint.CommitmentDst)
	}
	return s, nil
}

// Rows is 0 if the device evaluates a and b, which it does from the matrices of the key's own system.
func (s *solving) Rows() int {
	if key := s.key.main.Groth16(); !key.HasMatrices() || s.program != s.key.program {
		return max(s.key.shape.Rows+solve.BindingRows(key), 1)
	}
	return 0
}

// Again implements [stages.Repeater]. Solving again also makes the commitments again.
func (s *solving) Again() stages.Source { return s }

// IsMasked implements [trait.Masked].
func (s *solving) IsMasked() bool { return len(s.commitments) > 0 }

// WorkingBytes counts the solver's own memory, and the commitments' MSMs. What hints allocate is unknown.
func (s *solving) WorkingBytes() int64 {
	shape, size := s.key.shape, s.program.WorkingBytes()
	if s.program.Unknown != "" {
		size = s.fallbackBytes()
	}
	for i, c := range shape.Commitments {
		if s.basis(i) == nil {
			size += device.HostMSMBytes(shape.Curve, len(c.PrivateCommitted))
		}
	}
	return size
}

// Synthesize implements [stages.Synthesizer].
func (s *solving) Synthesize(ctx context.Context, key *groth16.ProvingKey, dst stages.Values) error {
	span, run := trace.SpanFromContext(ctx), s.runProgram
	if s.program.Unknown == "" {
		span.SetAttributes(solverKey.String("compiled"))
	} else {
		span.SetAttributes(solverKey.String("gnark"), fallbackKey.String(s.program.Unknown))
		run = s.runGnarks
	}
	if len(dst.A) == 0 {
		dst.A, dst.B = nil, nil
	}
	clear(s.commitments)
	if dst.A != nil { // either solver fills the rows of the constraints
		clear(dst.A[s.key.shape.Rows:])
		clear(dst.B[s.key.shape.Rows:])
	}
	err := run(ctx, dst)
	if e, ok := errors.AsType[*SolverError](err); ok {
		e.advice = s.system.Advice()
	}
	if err != nil {
		return err
	}
	if slices.ContainsFunc(s.commitments, func(c commitment) bool { return c.point == curve.Point{} }) {
		return errBadCommitment
	}
	if dst.A != nil {
		arith.ID(key.Curve).Fr().ToMontgomeryVector(dst.A[s.key.shape.Rows:][:solve.BindingRows(key)], dst.Witness[:solve.BindingRows(key)])
	}
	return nil
}

// runProgram fills in the wires and the constraints' a and b with the compiled solver.
func (s *solving) runProgram(ctx context.Context, dst stages.Values) error {
	config, err := solver.NewConfig(s.options...)
	if err != nil {
		return badOption(err)
	}
	if err := s.checkHints(config.HintFunctions); err != nil {
		return err
	}
	slow, err := s.program.Run(ctx, solve.Job{
		Config: config, Inputs: s.inputs, Wires: dst.Witness, A: dst.A, B: dst.B,
		Commit: func(in []curve.Scalar) (curve.Scalar, error) { return s.commit(ctx, in) },
	})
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
		return errBadCommitment
	}
	if fr := arith.ID(s.system.Curve).Fr(); err == nil {
		fr.ToMontgomeryVector(dst.A, dst.A)
		fr.ToMontgomeryVector(dst.B, dst.B)
	}
	return err
}

func badOption(err error) error {
	return &groth16.InputError{Err: fmt.Errorf("a solver option: %w", err)}
}

// checkHints names those that the circuit needs and that are missing.
func (s *solving) checkHints(hints map[solver.HintID]solver.Hint) error {
	var missing []string
	gkr := s.system.GKRHints() // which gnark's solver adds
	for id, name := range s.system.MHintsDependencies {
		if hints[id] == nil && id != solve.CommitmentHint && !slices.Contains(gkr, id) {
			missing = append(missing, name)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	slices.Sort(missing)
	text := "the circuit needs hints that this program has not registered: " + strings.Join(missing, ", ")
	return &groth16.InputError{Err: errors.New(withAdvice(text, s.system.Advice()))}
}
