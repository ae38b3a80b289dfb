package gnark

import (
	"cmp"
	"context"
	"errors"

	"github.com/consensys/gnark/backend"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solve"
	"github.com/provegraph/provegraph/internal/gnark/solving"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
)

// Options are the settings of a [Prover]. The zero value is the default pipeline
// on every usable card, or else on the CPU.
type Options struct {
	Config pipelines.Config
	// Backend, if set, replaces the configuration's device and resources, and is
	// the caller's to close. Provers of any family may share one.
	Backend *device.Backend
	// Registry is where stages are looked up. Nil means [stage.Default].
	Registry *stage.Registry
	// TracerProvider receives the spans. Nil means otel's global one.
	TracerProvider trace.TracerProvider
}

// A Prover is a [pipelines.Prover] that takes gnark's types. One that is already open may be put in a literal,
// and then proves gnark's circuits beside those of other families.
type Prover struct{ *pipelines.Prover }

// Open checks the configuration and starts its device, as [pipelines.Open] does.
func Open(o Options) (*Prover, error) {
	p, err := pipelines.Open(o.Config, pipelines.WithBackend(o.Backend), pipelines.WithRegistry(o.Registry), pipelines.WithTracerProvider(o.TracerProvider))
	if err != nil {
		return nil, err
	}
	return &Prover{p}, nil
}

// A Key is a circuit with its proving key, ready for each [Prover] on one backend.
type Key struct {
	system  gnarkview.System
	program *solve.Program
	loaded  *loadedKey
}

// LoadKey puts a proving key on the device, as [pipelines.Prover.Load] does with the options, if any are given.
// Its points are used where they lie, so neither argument may change until the result is closed. If they do not
// belong together, the error is a [*groth16.InputError].
func (p *Prover) LoadKey(ctx context.Context, r1cs constraint.ConstraintSystem, pk gnarkgroth16.ProvingKey, options ...gpu.LoadOptions) (*Key, error) {
	circuit, errSystem := circuitOf(r1cs)
	view, _, errKey := gnarkview.KeyOf(pk)
	if err := cmp.Or(errSystem, errKey); err != nil {
		return nil, &groth16.InputError{Err: err}
	}
	loaded, err := p.load(ctx, view, circuit, append(options, gpu.LoadOptions{})[0])
	if err != nil {
		return nil, err
	}
	return &Key{circuit.System, circuit.Program, loaded}, nil
}

// circuitOf compiles a system, unless it is one that the commands have read.
func circuitOf(r1cs constraint.ConstraintSystem) (*solve.Circuit, error) {
	if circuit, ok := r1cs.(*solve.Circuit); ok {
		return circuit, nil
	}
	system, err := gnarkview.SystemFor(constraint.SystemR1CS, r1cs)
	if err != nil {
		return nil, err
	}
	return solve.NewCircuit(system, solving.ProgramOf(system)), nil
}

// Loaded returns the key as the stages have it, with its plan.
func (k *Key) Loaded() *gpu.Key { return k.loaded.main }

// Close waits for the proofs that have the key's memory, fails the others, and
// frees it. It is needed only to do so early, or on a shared backend.
func (k *Key) Close() error { return k.loaded.main.Close() }

// Prove makes one proof. The options must have [WithVerifyingKey], or else [WithUncheckedProof]. It blocks until
// the proof is done, or until ctx is and the proof's memory is back. A hint that is running is not interrupted.
//
// The error wraps a [*SolverError] if the witness does not satisfy the circuit, a [*groth16.InputError] if an
// argument does not suit the key or a hint is missing, and [groth16.ErrInvalidProof] if the proof is wrong. One
// from a card is then made again, as by [pipelines.Prover.Prove].
func (p *Prover) Prove(ctx context.Context, key *Key, fullWitness witness.Witness, opts ...backend.ProverOption) (gnarkgroth16.Proof, error) {
	return p.ProveAt(ctx, stage.Normal, key, fullWitness, opts...)
}

// ProveAt is [Prover.Prove] with a priority.
func (p *Prover) ProveAt(
	ctx context.Context, priority stage.Priority, key *Key, fullWitness witness.Witness, opts ...backend.ProverOption,
) (gnarkgroth16.Proof, error) {
	if key == nil || key.loaded == nil {
		return nil, errors.New("the key is nil")
	}
	s, err := newSource(key, fullWitness, opts)
	if err != nil {
		return nil, &groth16.InputError{Err: err}
	}
	s.priority, s.holdsCard = priority, solverHoldsCard(p.Topology())
	result, err := p.Prover.Prove(ctx, key.loaded.main, s, pipelines.WithPriority(priority))
	if err == nil {
		err = s.check(result)
	}
	if err != nil {
		return nil, blameKey(err)
	}
	return s.proof(result.Proof), nil
}
