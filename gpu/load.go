package gpu

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/blame"
	"github.com/provegraph/provegraph/internal/layout"
)

// LoadOptions say how a key will be used. The zero value takes every fast path that the key and the device allow.
type LoadOptions struct {
	// Off has the fast paths that the caller cannot take. A Prover of package pipelines adds those of its graph.
	Off Reasons
	// Path is that of the key's file, beside which its prepared points may lie.
	Path string
	// Proofs is about how many the key will make, or zero if that is unknown. It is prepared as it loads only if
	// they would pay for that, and if it has LeastPrepared rows, for which zero means 2^14.
	Proofs, LeastPrepared int
	// Keep is for a small key whose proofs are urgent. The key stays on the cards
	// as [device.Spec.Keep] describes, and takes no room for precomputed multiples.
	Keep bool
	// Progress may be nil.
	Progress device.Progress
	// Logger receives warnings. Nil means [slog.Default].
	Logger *slog.Logger
}

// Load makes a key's plan, and puts the key on the devices as [device.Backend.Load] does. The error
// for a malformed key is a [*groth16.InputError].
//
// The key must stay open until the result is closed, because a card that had to evict it reads it again.
func Load(ctx context.Context, backend *device.Backend, key *groth16.ProvingKey, o LoadOptions) (*Key, error) {
	plan, points, err := planOf(ctx, key, backend.OnCard(), o)
	if err != nil {
		return nil, err
	}
	if plan.Form != key.Form && points == nil {
		if points, err = prepare(ctx, backend, key); errors.Is(err, graph.ErrNeverFits) {
			plan.Form, plan.Off[PreparedPoints] = key.Form, "there is too little memory to prepare the key as it loads"
		} else if err != nil {
			return nil, err
		}
	}
	loaded := new(Key)
	if points != nil && points.Unchecked {
		loaded.unchecked = &unchecked{key: key, options: o}
	}
	if points != nil {
		key = points.In(key)
	}
	if plan.Takes(SkippedB1) {
		key = key.WithoutB1()
	}
	spec := layout.Spec(key, plan.Takes(PackedWitness))
	spec.Keep, spec.NoCopies, spec.Stack = o.Keep, o.Keep, plan.BatchSize
	spec.Overlap = spec.Overlap && !o.Keep // beside another stage, each of an urgent proof's short kernels would wait for a long one
	resident, err := backend.Load(ctx, spec, o.Progress)
	if errors.Is(err, graph.ErrNeverFits) {
		err = fmt.Errorf("with this key, %w", err)
	}
	if err != nil {
		return nil, errors.Join(blame.Input(err), points.Close())
	}
	plan.BatchSize = min(plan.BatchSize, resident.StackSize())
	if plan.BatchSize == 1 {
		plan = plan.Without(Reasons{Batches: "the card has too little memory for them"})
	}
	loaded.key, loaded.plan, loaded.resident = key, plan, resident
	return loaded, resident.Own(points)
}
