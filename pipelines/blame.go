package pipelines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/blame"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/internal/trait"
	"github.com/provegraph/provegraph/internal/workload"
	"github.com/provegraph/provegraph/stages"
)

// ErrDeviceFault means that a card, or a stage that runs on it, computed a wrong
// result. The job may well succeed elsewhere.
var ErrDeviceFault = errors.New("the card, or a stage on it, gives wrong results")

// job is what one call submits.
type job struct {
	partitions []stages.Partition
	options    []graph.JobOption
}

func (j job) isRepeatable() bool {
	_, repeatable := repeat(j.partitions)
	return repeatable
}

// rejection is a job's failure in the verify stage.
type rejection struct {
	*blame.Rejection
	item int
}

func rejectionOf(err error) (rejection, bool) {
	rejected, ok := errors.AsType[*blame.Rejection](err)
	failed, located := errors.AsType[*graph.StageError](err)
	if !ok || !located {
		return rejection{}, false
	}
	return rejection{rejected, failed.Item}, true
}

// submit runs a job. If a proof made on a card does not verify, it finds out
// whose fault that is. With the same r and s, a bad witness or key gives the
// same proof again, and a passing fault of the card does not. A lasting one
// fails a circuit that is known to be good.
func (p *Prover) submit(ctx context.Context, key *gpu.Key, j job) ([]stages.Result, error) {
	results, err := p.runner.SubmitAll(ctx, j.partitions, j.options...)
	if !errors.Is(err, groth16.ErrInvalidProof) {
		return results, err
	}
	first, known := rejectionOf(err)
	if !p.runner.backend.OnCard() {
		return nil, blameInput(err)
	}
	// Whoever is to blame, the next job must not meet the same flipped bit.
	if known && !first.Damaged {
		key.Resident().Refresh()
	} else {
		key.Resident().Unload()
	}
	if !known {
		return nil, err
	}

	again, repeatable := repeat(j.partitions)
	if repeatable {
		results, err = p.runner.SubmitAll(ctx, again, j.options...)
		second, rejected := rejectionOf(err)
		if err == nil {
			trace.SpanFromContext(ctx).AddEvent("a wrong proof from the card was made again")
		}
		if !rejected {
			return results, err
		}
		if err := p.compare(ctx, job{again, j.options}, first, second); err != nil {
			return nil, err
		}
	}
	if _, failed := rejectionOf(p.trial(ctx, key.Groth16().Curve, j.options)); failed {
		return nil, fmt.Errorf("%w: it also fails a circuit that is known to be good", ErrDeviceFault)
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case repeatable:
		return nil, blameInput(err)
	case first.Damaged:
		return nil, cmp.Or(checkPoints(ctx, key.Groth16()), fmt.Errorf("%w: a proof left its group, though the key's points are on the curve", ErrDeviceFault))
	}
	return nil, fmt.Errorf("%w, %w", err, blame.ErrUnconfirmed)
}

// compare returns nil if the partition that was rejected second fails in the same
// way twice. Unless it was also rejected first, that takes another run of it.
func (p *Prover) compare(ctx context.Context, j job, first, second rejection) error {
	if first.item != second.item {
		alone, repeatable := repeat(j.partitions[second.item:][:1])
		if !repeatable {
			return fmt.Errorf("partition %d gave a wrong proof, and its witness cannot be read again", second.item)
		}
		_, err := p.runner.SubmitAll(ctx, alone, j.options...)
		if err == nil {
			return fmt.Errorf("%w: partition %d gave a wrong proof, and then a right one", ErrDeviceFault, second.item)
		}
		var rejected bool
		first, rejected = rejectionOf(err)
		if !rejected {
			return err
		}
	}
	masked, ok := j.partitions[second.item].Source.(trait.Masked)
	if first.Digest == second.Digest || ok && masked.IsMasked() && first.Damaged == second.Damaged {
		return nil
	}
	// Off the curve, a sum depends on the order of its terms, which a card varies.
	if first.Damaged && second.Damaged {
		if err := checkPoints(ctx, j.partitions[0].Key.Groth16()); err != nil {
			return err
		}
	}
	return fmt.Errorf("%w: partition %d gave two different wrong proofs", ErrDeviceFault, second.item)
}

// blameInput returns the error for a proof whose device is not in doubt.
func blameInput(err error) error {
	if r, ok := rejectionOf(err); ok && r.Damaged {
		return &groth16.InputError{Err: blame.ErrDamagedKey}
	}
	return err
}

// repeat returns the partitions with sources that give their values again.
func repeat(partitions []stages.Partition) ([]stages.Partition, bool) {
	again := slices.Clone(partitions)
	for i := range again {
		source, ok := again[i].Source.(stages.Repeater)
		if !ok {
			return nil, false
		}
		again[i].Source = source.Again()
		if again[i].Source == nil {
			return nil, false
		}
	}
	return again, true
}

// trial proves a circuit that is known to be good, and just large enough to
// reach every multiprocessor.
func (p *Prover) trial(ctx context.Context, c curve.Curve, options []graph.JobOption) error {
	_, multiprocessors := p.runner.backend.Devices()[0].Hardware()
	provingKey, witness, err := workload.Trial(c, 4+bits.Len(uint(multiprocessors)))
	if err != nil {
		return err
	}
	key, err := gpu.Load(ctx, p.Backend(), provingKey, gpu.LoadOptions{Off: p.obstacles, Proofs: 1})
	if err != nil {
		return err
	}
	named := graph.WithAttributes(append(keyAttributes(provingKey), schema.Key.String("the card's self-test"))...)
	_, err = p.runner.SubmitAll(ctx, []stages.Partition{{Key: key, Source: stages.Values{Witness: witness}}}, append(slices.Clip(options), named)...)
	return errors.Join(err, key.Close())
}
