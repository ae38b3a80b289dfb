package pipelines

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// A Prover runs proofs through one graph. It is safe for concurrent use.
type Prover struct {
	runner *Runner[stages.Partition, stages.Result]

	life   sync.RWMutex // read-held while a key loads
	closed bool

	mu   sync.Mutex
	keys map[*Key]struct{} // those with a file to close
}

// Open checks the configuration, and then starts its device, which for a card
// takes a few tenths of a second and most of its memory.
func Open(config Config, options ...Option) (*Prover, error) {
	runner, err := NewRunner[stages.Partition, stages.Result](config, options...)
	if err != nil {
		return nil, err
	}
	return &Prover{runner: runner, keys: map[*Key]struct{}{}}, nil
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
// [ErrDeviceFault]; after [cuda.ErrLost], see [gpu.Backend.Err].
func (p *Prover) Prove(ctx context.Context, key *Key, source stages.Source, options ...ProveOption) (stages.Result, error) {
	results, err := p.ProveAll(ctx, key, []stages.Source{source}, options...)
	if err != nil {
		return stages.Result{}, err
	}
	return results[0], nil
}

// ProveAll is [Prover.Prove] for a job of several partitions, which overlap in
// the graph. The results are in order. The first failure cancels the rest.
func (p *Prover) ProveAll(ctx context.Context, key *Key, sources []stages.Source, options ...ProveOption) ([]stages.Result, error) {
	var o proveOptions
	for _, option := range options {
		option(&o)
	}
	switch {
	case key == nil || key.Key == nil:
		return nil, errors.New("the key is nil")
	case key.Backend() != p.runner.backend:
		return nil, errors.New("the key is loaded on another prover's backend")
	case o.blindings != nil && len(o.blindings) != len(sources):
		return nil, fmt.Errorf("there are %d blindings for %d partitions", len(o.blindings), len(sources))
	}
	allowed, loaded := p.runner.allowed, key.Shortcuts()
	shortcuts := gpu.Shortcuts{
		NoB1: allowed.NoB1 && o.blindings == nil, Prepared: allowed.Prepared && loaded.Prepared && !key.trust.isLost(), Packed: allowed.Packed && loaded.Packed,
	}
	partitions := make([]stages.Partition, len(sources))
	for i, source := range sources {
		partitions[i] = stages.Partition{Key: key.Key, Source: source, Pack: allowed.Packed, Shortcuts: shortcuts}
		if o.blindings != nil {
			partitions[i].Blinding = &o.blindings[i]
		} else {
			partitions[i].Blinding = new(groth16.NewBlinding(key.Groth16().Curve))
		}
	}
	results, err := p.submitPrepared(labelled(ctx, key, sources), key, job{partitions, []graph.JobOption{graph.WithPriority(o.priority), graph.WithAttributes(keyAttributes(key.Groth16())...)}})
	if err != nil && ctx.Err() != nil {
		return nil, err
	}
	return vouch(key, results, err)
}

// Backend returns the devices that prove. Its String says which, and why.
func (p *Prover) Backend() *gpu.Backend { return p.runner.backend }

// Shortcuts returns those that the graph's stages allow. A key is loaded for them, so a graph
// that allows others should load it again.
func (p *Prover) Shortcuts() gpu.Shortcuts { return p.runner.allowed }

// Stats returns the state of every stage and pool at this moment.
func (p *Prover) Stats() graph.Stats { return p.runner.Stats() }

// Close refuses new work with [graph.ErrClosed] and waits for the proofs under
// way; cancel their contexts to stop sooner. Unless the backend is shared, it
// then closes the keys and the device. It may be called again.
func (p *Prover) Close() error {
	p.life.Lock()
	defer p.life.Unlock()
	p.closed = true
	err := p.runner.Close()
	if p.runner.shared {
		return err
	}
	p.mu.Lock()
	keys := slices.Collect(maps.Keys(p.keys))
	p.mu.Unlock()
	for _, key := range keys {
		err = errors.Join(err, key.Close())
	}
	return err
}

// labelled fills in the labels that the caller has left empty, as far as they are known.
func labelled(ctx context.Context, key *Key, sources []stages.Source) context.Context {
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
