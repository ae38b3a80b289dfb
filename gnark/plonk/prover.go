package plonk

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/consensys/gnark/backend"
	gnarkplonk "github.com/consensys/gnark/backend/plonk"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gnark"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/plonkprover"
	"github.com/provegraph/provegraph/internal/gnark/solve"
	"github.com/provegraph/provegraph/internal/gnark/solving"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	rounds "github.com/provegraph/provegraph/stages/plonk"
)

// A Prover is a [pipelines.Runner] of PLONK's stages that takes gnark's types. It is safe for concurrent use.
type Prover struct {
	*pipelines.Runner[rounds.Job, rounds.Result]
}

// Open checks the configuration and starts its device. It takes the graph that [pipelines.Config.For] gives for "plonk".
func Open(o gnark.Options) (*Prover, error) {
	r, err := pipelines.NewRunner[rounds.Job, rounds.Result](o.Config,
		pipelines.WithBackend(o.Backend), pipelines.WithRegistry(o.Registry), pipelines.WithTracerProvider(o.TracerProvider))
	if err != nil {
		return nil, err
	}
	return &Prover{r}, nil
}

// A Key is a circuit with its proving key, ready for each [Prover] on one backend.
type Key struct {
	system  gnarkview.System
	program *solve.Program
	loaded  *plonkprover.Key
}

// LoadKey compiles the circuit and puts the key on the device. Its points are used where they lie, so neither
// argument may change until the result is closed. If their counts disagree, the error is a [*groth16.InputError].
func (p *Prover) LoadKey(ctx context.Context, ccs constraint.ConstraintSystem, pk gnarkplonk.ProvingKey) (*Key, error) {
	system, view, _, err := viewsOf(ccs, pk)
	if err != nil {
		return nil, err
	}
	c, err := tableOf(system)
	if err != nil {
		return nil, err
	}
	loaded, err := p.load(ctx, view, c)
	if err != nil {
		return nil, err
	}
	return &Key{system, solving.ProgramOf(system), loaded}, nil
}

func viewsOf(ccs constraint.ConstraintSystem, pk gnarkplonk.ProvingKey) (_ gnarkview.System, _ *gnarkview.PlonkKey, anchor *uint64, _ error) {
	system, errSystem := gnarkview.SystemFor(constraint.SystemSparseR1CS, ccs)
	view, anchor, errKey := gnarkview.PlonkKeyOf(pk)
	return system, view, anchor, badInput(cmp.Or(errSystem, errKey))
}

func tableOf(system gnarkview.System) (*rounds.Circuit, error) {
	c, err := solve.TableOf(system)
	return c, badInput(err)
}

func badInput(err error) error {
	if err == nil {
		return nil
	}
	return &groth16.InputError{Err: err}
}

func (p *Prover) load(ctx context.Context, view *gnarkview.PlonkKey, c *rounds.Circuit) (*plonkprover.Key, error) {
	pair, err := plonkprover.NewPair(view, c)
	if err != nil {
		return nil, err
	}
	return pair.Load(ctx, p.Runner, nil)
}

// Close waits for the proofs that have the key's memory, fails the others, and
// frees it. It is needed only to do so early, or on a shared backend.
func (k *Key) Close() error { return k.loaded.Close() }

// Prove makes one proof, and has gnark's verifier check it. It blocks until the proof is
// done, or until ctx is and the proof's memory is back. A hint that is running is not interrupted.
//
// The error wraps a [*gnark.SolverError] if the witness does not satisfy the circuit, a [*groth16.InputError] if an argument does not
// suit the key or a hint is missing, and [groth16.ErrInvalidProof] if the proof is wrong. One from a card is then made
// again, and if that is wrong in another way the error is [pipelines.ErrDeviceFault].
func (p *Prover) Prove(ctx context.Context, key *Key, fullWitness witness.Witness, opts ...backend.ProverOption) (gnarkplonk.Proof, error) {
	return p.ProveAt(ctx, stage.Normal, key, fullWitness, opts...)
}

// ProveAt is [Prover.Prove] with a priority.
func (p *Prover) ProveAt(
	ctx context.Context, priority stage.Priority, key *Key, fullWitness witness.Witness, opts ...backend.ProverOption,
) (gnarkplonk.Proof, error) {
	if key == nil || key.loaded == nil {
		return nil, errors.New("the key is nil")
	}
	return key.loaded.Prove(ctx, p.Runner, priority, key.system, key.program, fullWitness, opts...)
}

// Setup makes a circuit's keys and their SRS for development only, and logs a warning that says so. This one process draws
// the secret, and whoever knows that can forge proofs. The points are computed on a card, if there is one.
func (p *Prover) Setup(ccs constraint.ConstraintSystem) (gnarkplonk.ProvingKey, gnarkplonk.VerifyingKey, error) {
	system, err := gnarkview.SystemFor(constraint.SystemSparseR1CS, ccs)
	if err != nil {
		return nil, nil, badInput(err)
	}
	c, err := tableOf(system)
	if err != nil {
		return nil, nil, err
	}
	key, err := gnarkview.DevelopmentPlonkKey(c)
	if err != nil {
		return nil, nil, badInput(err)
	}
	defer func() { _ = key.Close() }()
	key.WrapPoints(func(g curve.Group, source curve.PointSource) curve.PointSource {
		return p.Device().Accelerate(c.Curve, g, source)
	})
	pk, err := key.Whole()
	if err != nil {
		return nil, nil, err
	}
	slog.Warn(key.Verifying.Warning())
	return pk, key.Verifying.Own, nil
}
