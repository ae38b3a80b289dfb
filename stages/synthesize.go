package stages

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/lockstep"
	"github.com/provegraph/provegraph/internal/trait"
	"github.com/provegraph/provegraph/stage"
)

// Synthesize returns the stage that gets the witness from the partition's source.
func Synthesize() stage.Stage[Partition, Assignment] { return new(synthesis) }

type synthesis struct{ running atomic.Int64 }

func (*synthesis) Needs() []stage.Need {
	return []stage.Need{need(stage.HostMemory, synthesisBytes).Kept()}
}

// Batch gathers witnesses that fit in a core's cache together, once every core has one. Before that, each is quicker alone.
func (s *synthesis) Batch(item stage.Item) stage.Batch {
	const most, mostVariables = 8, 1 << 17
	batch := batchOfKey(item)
	if batch.Size < 2 || s.running.Load() < int64(runtime.GOMAXPROCS(0)) {
		return stage.Batch{}
	}
	p := item.Input().(Partition)
	batch.Size = min(most, mostVariables/p.Key.Groth16().Variables)
	if source, ok := p.Source.(trait.Dividing); !ok || batch.Size < 2 || !source.Divides() {
		return stage.Batch{}
	}
	return batch
}

func (s *synthesis) Run(ctx context.Context, item stage.Item, p Partition) (Assignment, error) {
	s.running.Add(1)
	defer s.running.Add(-1)
	return synthesize(ctx, item, p)
}

func (s *synthesis) RunAll(ctx context.Context, items []stage.Item, in []Partition) []stage.Result[Assignment] {
	s.running.Add(int64(len(items)))
	defer s.running.Add(-int64(len(items)))
	results := make([]stage.Result[Assignment], len(items))
	lockstep.Run(ctx, arith.ID(in[0].Key.Groth16().Curve).Fr(), len(items), func(ctx context.Context, i int) {
		results[i].Value, results[i].Err = synthesize(ctx, items[i], in[i])
	})
	return results
}

func synthesize(ctx context.Context, item stage.Item, p Partition) (a Assignment, err error) {
	key, backend, rows := p.Key.Groth16(), p.Key.Backend(), p.Source.Rows()
	if p.packed() {
		if a.Packed, err = backend.NewVector(item, key.Packing.PackedLen()); err != nil {
			return a, err
		}
		if err = p.Source.(trait.Packed).SynthesizePacked(ctx, key, a.Packed.Values); err == nil {
			waiting.add(item, p.Key, a.Packed.Values)
		}
		return a, err
	}
	switch source := p.Source.(type) {
	case Synthesizer:
		if a.Witness, err = backend.NewVector(item, key.Variables); err != nil {
			return a, err
		}
		dst := Values{Witness: a.Witness.Values}
		if rows > 0 {
			var errA, errB error
			a.A, errA = backend.NewVector(item, rows)
			a.B, errB = backend.NewVector(item, rows)
			if err := errors.Join(errA, errB); err != nil {
				return a, err
			}
			dst.A, dst.B = a.A.Values, a.B.Values
		}
		if err := source.Synthesize(ctx, key, dst); err != nil || workingBytes(p) == 0 {
			return a, err
		}
		return a, item.Lease(stage.HostMemory).Return(workingBytes(p))
	case Values:
		a.Witness = backend.Borrow(item, source.Witness)
		if rows > 0 {
			a.A, a.B = backend.Borrow(item, source.A), backend.Borrow(item, source.B)
		}
		return a, source.check(key)
	}
	return a, fmt.Errorf("a source of type %T is neither Values nor a Synthesizer", p.Source)
}

// check finds what is wrong with the shape of the values, without reading them all.
func (v Values) check(key *groth16.ProvingKey) error {
	var cause error
	switch {
	case len(v.Witness) != key.Variables:
		cause = fmt.Errorf("the witness has %d values, and the key has %d variables", len(v.Witness), key.Variables)
	case v.Witness[0] != curve.Scalar{1}:
		cause = errors.New("the witness does not start with the constant 1")
	default:
		return nil
	}
	return &groth16.InputError{Err: cause}
}
