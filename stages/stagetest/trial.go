package stagetest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/stages"
)

var errHung = errors.New("the job did not end")

// A trial puts one graph through the checks, a job at a time.
type trial struct {
	stats    func() graph.Stats
	spans    *watcher
	nodes    []string // those under test
	patience time.Duration
}

// A subject is a loaded circuit of either proof system. Its jobs prove all of its good witnesses at once, the first of them, or a wrong one.
type subject struct{ all, first, wrong func() job }

// A job can be run once.
type job struct {
	prove func(context.Context) error
	// match compares the results with the reference's. intact checks, however the job has ended, what it was lent.
	match, intact func() error
	secrets       []curve.Scalar
}

func (t *trial) check(ctx context.Context, s subject) error {
	if err := t.expectProofs(ctx, s.all()); err != nil {
		return fmt.Errorf("results: %w", err)
	}
	if err := t.expectFailure(ctx, s.wrong(), stages.ErrUnsatisfied); err != nil {
		return fmt.Errorf("failure: %w", err)
	}
	for _, node := range t.nodes {
		cancelled, cancel := context.WithCancel(ctx)
		t.spans.onStage(node, cancel)
		err := t.expectCancellation(cancelled, s.first())
		cancel()
		if err != nil {
			return fmt.Errorf("cancellation at %s: %w", node, err)
		}
		if err := t.expectProofs(ctx, s.first()); err != nil {
			return fmt.Errorf("after cancellation at %s: %w", node, err)
		}
	}
	return nil
}

func (t *trial) expectProofs(ctx context.Context, j job) error {
	failure, err := t.run(ctx, j)
	switch {
	case err != nil:
		return err
	case failure != nil:
		return fmt.Errorf("valid witnesses failed: %w", failure)
	}
	return j.match()
}

// expectCancellation also accepts the right proof, since the last stages may finish
// before anything sees that the job is cancelled.
func (t *trial) expectCancellation(ctx context.Context, j job) error {
	failure, err := t.run(ctx, j)
	switch {
	case err != nil || errors.Is(failure, context.Canceled):
		return err
	case failure != nil:
		return fmt.Errorf("the job did not give the error %q, but: %w", context.Canceled, failure)
	}
	return j.match()
}

func (t *trial) expectFailure(ctx context.Context, j job, want error) error {
	failure, err := t.run(ctx, j)
	switch {
	case err != nil || errors.Is(failure, want):
		return err
	case failure == nil:
		return fmt.Errorf("the job gave a proof, not the error %q", want)
	}
	return fmt.Errorf("the job did not give the error %q, but: %w", want, failure)
}

// run returns the job's own failure, and any breach of the rules that hold however a job ends.
func (t *trial) run(ctx context.Context, j job) (failure, breach error) {
	before, done := t.stats().Pools, make(chan error, 1)
	go func() { done <- j.prove(ctx) }()
	select {
	case failure = <-done:
	case <-time.After(t.patience):
		return nil, fmt.Errorf("%w within %v", errHung, t.patience)
	}
	for i, pool := range t.stats().Pools {
		if kept := before[i].Size - before[i].Used - (pool.Size - pool.Used); kept > 0 {
			return failure, fmt.Errorf("leases: %d %s of %s did not come back", kept, pool.Resource.Unit(), pool.Resource.Name)
		}
	}
	if reveals(fmt.Sprint(t.spans.takeText(), failure), j.secrets...) {
		return failure, errors.New("secrecy: a span or an error holds a value of the witness or of the blinding")
	}
	return failure, j.intact()
}
