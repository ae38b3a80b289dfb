package pipelines

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// A Prover runs proofs through one graph. It is safe for concurrent use.
type Prover struct {
	runner *Runner[stages.Partition, stages.Result]
	// obstacles are the fast paths that the graph keeps out of a key's plan. noBatches has effect only here.
	obstacles, noBatches gpu.Reasons
}

// Open checks the configuration, and then starts its device, which for a card
// takes a few tenths of a second and most of its memory.
func Open(config Config, options ...Option) (*Prover, error) {
	runner, err := NewRunner[stages.Partition, stages.Result](config, options...)
	if err != nil {
		return nil, err
	}
	return &Prover{runner, obstaclesOf(runner.topology), batchObstacle(runner.config, runner.topology)}, nil
}

// Prove makes one proof. It blocks until the proof is done, or until ctx is and
// the proof's memory is back.
//
// A failure in the graph is a [*graph.StageError]. It wraps a
// [*groth16.InputError] if the witness cannot be used with the key, and
// [stages.ErrUnsatisfied] if it does not satisfy the circuit.
//
// A proof from a card that does not verify is made once more, if the source is
// a [stages.Repeater]. If the card turns out to be at fault, the error is
// [ErrDeviceFault]; after [cuda.ErrLost], see [device.Backend.Err].
func (p *Prover) Prove(ctx context.Context, key *gpu.Key, source stages.Source, options ...ProveOption) (stages.Result, error) {
	results, err := p.ProveAll(ctx, key, []stages.Source{source}, options...)
	if err != nil {
		return stages.Result{}, err
	}
	return results[0], nil
}

// ProveAll is [Prover.Prove] for a job of several partitions, which overlap in
// the graph. The results are in order. The first failure cancels the rest.
func (p *Prover) ProveAll(ctx context.Context, key *gpu.Key, sources []stages.Source, options ...ProveOption) ([]stages.Result, error) {
	var o proveOptions
	for _, option := range options {
		option(&o)
	}
	if err := p.checkPlan(key); err != nil {
		return nil, err
	}
	if o.blindings != nil && len(o.blindings) != len(sources) {
		return nil, fmt.Errorf("there are %d blindings for %d partitions", len(o.blindings), len(sources))
	}
	j := job{partitions: make([]stages.Partition, len(sources))}
	for i, source := range sources {
		// It is drawn here, so that a proof which is made again has the same one.
		j.partitions[i] = stages.Partition{Source: source, Blinding: new(groth16.NewBlinding(key.Groth16().Curve))}
		if o.blindings != nil {
			j.partitions[i].Blinding = &o.blindings[i]
		}
	}
	var results []stages.Result
	err := key.Use(ctx, j.isRepeatable, func(key *gpu.Key) (err error) {
		if j.options != nil { // it has run before
			j.partitions, _ = repeat(j.partitions)
			if j.partitions == nil {
				return errors.New("a witness gave a wrong proof, and cannot be read again")
			}
		}
		for i := range j.partitions {
			j.partitions[i].Key = key
		}
		plan := schema.Plan.String(p.planOf(key).String())
		j.options = []graph.JobOption{graph.WithPriority(o.priority), graph.WithAttributes(append(keyAttributes(key.Groth16()), plan)...)}
		results, err = p.submit(labelled(ctx, key, sources), key, j)
		return err
	})
	if err != nil && ctx.Err() != nil {
		return nil, err
	}
	return vouch(key, results, err)
}

// Backend returns the devices that prove. Its String says which, and why.
func (p *Prover) Backend() *device.Backend { return p.runner.backend }

// Topology describes the graph.
func (p *Prover) Topology() graph.Topology { return p.runner.topology }

// TracerProvider returns where the spans go.
func (p *Prover) TracerProvider() trace.TracerProvider { return p.runner.options.tracer }

// Stats returns the state of every stage and pool at this moment.
func (p *Prover) Stats() graph.Stats { return p.runner.Stats() }

// Close refuses new work with [graph.ErrClosed] and waits for the proofs under
// way; cancel their contexts to stop sooner. Unless the backend is shared, it
// then closes the keys and the device. It may be called again.
func (p *Prover) Close() error { return p.runner.Close() }

// labelled fills in the labels that the caller has left empty, as far as they are known.
func labelled(ctx context.Context, key *gpu.Key, sources []stages.Source) context.Context {
	labels := stage.LabelsOf(ctx)
	if labels.Job == "" {
		labels.Job = rand.Text()
	}
	labels.Key = keyName(ctx, key.Groth16())
	if len(sources) == 1 && labels.Input == "" {
		switch source := sources[0].(type) {
		case stages.WitnessFile:
			labels.Input = string(source)
		case stages.InputFile:
			labels.Input = string(source)
		}
	}
	return stage.WithLabels(ctx, labels)
}
