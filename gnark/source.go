package gnark

import (
	"context"
	"fmt"
	"hash"
	"slices"

	"github.com/consensys/gnark/backend"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solve"
	"github.com/provegraph/provegraph/internal/gnark/solving"
	"github.com/provegraph/provegraph/internal/trait"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// A SolverError means that the solver found no assignment for the witness. It wraps [stages.ErrUnsatisfied], and its text
// holds no value. Its field Constraint is the number of the constraint that does not hold, or -1. Its field Hint names the
// hint that failed, if one did. The hint's own error is wrapped but not printed, since it may hold values.
type SolverError = solving.SolverError

// source is that of one proof: it solves the circuit in the synthesize stage.
type source struct {
	solving.Task
	key     *loadedKey
	hash    hash.Hash
	vk      gnarkgroth16.VerifyingKey // nil for an unchecked proof
	plainVK *groth16.VerifyingKey     // the same, without what commitments need

	priority  stage.Priority // the proof's, which its commitments share
	holdsCard bool           // so its commitments cannot wait for one

	commitments []commitment
}

var _ interface {
	trait.Sized
	trait.Verifying
	trait.Masked
} = (*source)(nil)

func newSource(key *Key, w witness.Witness, options []backend.ProverOption) (*source, error) {
	task, err := solving.NewTask(key.system, key.program, w)
	if err != nil {
		return nil, err
	}
	shape := key.loaded.shape
	s := &source{Task: task, key: key.loaded, commitments: make([]commitment, len(shape.Commitments))}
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
	s.Options, s.hash = config.SolverOpts, config.HashToFieldFn
	if s.hash == nil {
		s.hash = gnarkview.NewHash(shape.Curve, constraint.CommitmentDst)
	}
	return s, nil
}

// Rows is 0 if the device evaluates a and b, which it does from the matrices of the key's own system.
func (s *source) Rows() int {
	if key := s.key.main.Groth16(); !key.HasMatrices() || s.Program != s.key.program {
		return max(s.key.shape.Rows+solve.BindingRows(key), 1)
	}
	return 0
}

// Again implements [stages.Repeater]. Solving again also makes the commitments again.
func (s *source) Again() stages.Source { return s }

// IsMasked implements [trait.Masked].
func (s *source) IsMasked() bool { return len(s.commitments) > 0 }

// WorkingBytes counts the solver's own memory, and the commitments' MSMs.
func (s *source) WorkingBytes() int64 {
	return s.Task.WorkingBytes() + s.key.bases.HostBytes(s.holdsCard)
}

// Synthesize implements [stages.Synthesizer].
func (s *source) Synthesize(ctx context.Context, key *groth16.ProvingKey, dst stages.Values) error {
	if len(dst.A) == 0 {
		dst.A, dst.B = nil, nil
	}
	clear(s.commitments)
	if dst.A != nil { // either solver fills the rows of the constraints
		clear(dst.A[s.key.shape.Rows:])
		clear(dst.B[s.key.shape.Rows:])
	}
	if err := s.Run(ctx, dst, func(in []curve.Scalar) (curve.Scalar, error) { return s.commit(ctx, in) }); err != nil {
		return err
	}
	if slices.ContainsFunc(s.commitments, func(c commitment) bool { return c.point == curve.Point{} }) {
		return solving.ErrBadCommitment
	}
	if dst.A != nil {
		arith.ID(key.Curve).Fr().ToMontgomeryVector(dst.A[s.key.shape.Rows:][:solve.BindingRows(key)], dst.Witness[:solve.BindingRows(key)])
	}
	return nil
}
