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

	"github.com/provegraph/provegraph/gnark/internal/gnarkview"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
)

// Options are the settings of a [Prover]. The zero value is the default pipeline
// on every usable card, or else on the CPU.
type Options struct {
	Config pipelines.Config
	// Backend, if set, replaces the configuration's device and resources, and is
	// the caller's to close. Provers of any family may share one.
	Backend *gpu.Backend
	// Registry is where stages are looked up. Nil means [stage.Default].
	Registry *stage.Registry
	// TracerProvider receives the spans. Nil means otel's global one.
	TracerProvider trace.TracerProvider
}

// A Prover runs gnark's proofs through one graph. It is safe for concurrent use.
type Prover struct {
	prover *pipelines.Prover
	// commitments is nil if they are all computed on the CPU.
	commitments *commitmentGraph
	verifies    bool // the graph has a stage with the role stage.Check
}

// Open checks the configuration and starts its device, as [pipelines.Open] does.
func Open(o Options) (*Prover, error) {
	registry, err := withVerify(cmp.Or(o.Registry, stage.Default))
	if err != nil {
		return nil, err
	}
	topology, err := o.Config.Topology(registry)
	if err != nil {
		return nil, err
	}
	p := &Prover{verifies: hasVerify(topology)}
	p.prover, err = pipelines.Open(o.Config,
		pipelines.WithBackend(o.Backend), pipelines.WithRegistry(registry), pipelines.WithTracerProvider(o.TracerProvider))
	if err != nil {
		return nil, err
	}
	if p.Backend().OnCard() && !solverHoldsCard(topology) {
		if p.commitments, err = startCommitments(p.Backend().Base(), o.TracerProvider); err != nil {
			return nil, errors.Join(err, p.prover.Close())
		}
	}
	return p, nil
}

// Backend returns the devices that prove. Its String says which, and why.
func (p *Prover) Backend() *gpu.Backend { return p.prover.Backend() }

// Stats returns the state of every stage and pool at this moment.
func (p *Prover) Stats() graph.Stats { return p.prover.Stats() }

// Close refuses new work and waits for the proofs under way. Unless the backend
// is shared, it then closes the keys and the device. It may be called again.
func (p *Prover) Close() error {
	err := p.prover.Close() // first, since its solvers submit commitments
	if p.commitments != nil {
		p.commitments.Close()
	}
	return err
}

// A Key is a circuit with its proving key, ready on a [Prover].
type Key struct {
	system gnarkview.System
	loaded *loadedKey
}

// LoadKey puts a proving key on the device. Its points are used where they lie,
// so neither argument may change until the result is closed. If they do not
// belong together, the error is a [*groth16.InputError].
func (p *Prover) LoadKey(ctx context.Context, r1cs constraint.ConstraintSystem, pk gnarkgroth16.ProvingKey) (*Key, error) {
	system, errSystem := gnarkview.SystemOf(r1cs)
	view, _, errKey := gnarkview.KeyOf(pk)
	if err := cmp.Or(errSystem, errKey); err != nil {
		return nil, &groth16.InputError{Err: err}
	}
	loaded, err := p.load(ctx, view, system)
	if err != nil {
		return nil, err
	}
	return &Key{system, loaded}, nil
}

// Adopt returns a key of another prover on the same backend for use with this
// one, without loading it again. Closing either closes both.
func (p *Prover) Adopt(key *Key) (*Key, error) {
	if key == nil || key.loaded == nil || key.loaded.main.Backend() != p.Backend() {
		return nil, errors.New("the key is not loaded on this prover's backend")
	}
	loaded := *key.loaded
	loaded.prover = p
	return &Key{key.system, &loaded}, nil
}

// Close waits for the proofs that have the key's memory, fails the others, and
// frees it. It is needed only to do so early, or on a shared backend.
func (k *Key) Close() error { return k.loaded.close() }

// Prove makes one proof. It blocks until the proof is done, or until ctx is and
// the proof's memory is back. A hint that is running is not interrupted.
//
// The error wraps a [*SolverError] if the witness does not satisfy the circuit, a
// [*groth16.InputError] if an argument does not suit the key or a hint is
// missing, and [groth16.ErrInvalidProof] if the verifying key refuses the proof.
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
	if key.loaded.prover != p {
		return nil, errors.New("the key is loaded on another prover")
	}
	s, err := newSolving(key, fullWitness, opts)
	if err != nil {
		return nil, &groth16.InputError{Err: err}
	}
	if s.vk != nil && !p.verifies {
		return nil, &pipelines.ConfigError{Path: "stages", Err: errors.New("a verifying key is given, and the graph has no verify stage")}
	}
	s.priority = priority
	result, err := p.prover.Prove(ctx, key.loaded.main, s, pipelines.WithPriority(priority))
	if err == nil && s.vk != nil {
		err = s.verify(result.Proof) // in case a plug-in has replaced the stage, since it cannot check commitments
	}
	if err != nil {
		return nil, err
	}
	return s.proof(result.Proof), nil
}
