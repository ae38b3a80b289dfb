package stagetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

var errHung = errors.New("the job did not end")

// A trial puts one graph through the checks, a job at a time.
type trial struct {
	prover   *pipelines.Prover
	spans    *watcher
	nodes    []string // those under test
	patience time.Duration
	key      *gpu.Key
}

func (t *trial) check(ctx context.Context, c *circuit) (err error) {
	if t.key, err = t.prover.Load(ctx, c.key, gpu.LoadOptions{}); err != nil {
		return err
	}
	if err := c.proveReference(ctx, t.key.Plan()); err != nil {
		return err
	}
	// A key keeps the points that a stage asks it for, which is no leak of the stage's.
	for _, q := range append(gpu.WitnessQueries(), gpu.H) {
		if _, err := t.key.Points(q); err != nil {
			return err
		}
	}
	if err := t.expectProofs(ctx, c.cases); err != nil {
		return fmt.Errorf("results: %w", err)
	}
	if err := t.expectFailure(ctx, c.wrongCase(), stages.ErrUnsatisfied); err != nil {
		return fmt.Errorf("failure: %w", err)
	}
	for _, node := range t.nodes {
		cancelled, cancel := context.WithCancel(ctx)
		t.spans.onStage(node, cancel)
		err := t.expectCancellation(cancelled, c.cases[0])
		cancel()
		if err != nil {
			return fmt.Errorf("cancellation at %s: %w", node, err)
		}
		if err := t.expectProofs(ctx, c.cases[:1]); err != nil {
			return fmt.Errorf("after cancellation at %s: %w", node, err)
		}
	}
	return nil
}

func (t *trial) expectProofs(ctx context.Context, cases []testCase) error {
	got, err := t.run(ctx, cases)
	if err != nil {
		return err
	}
	return got.match(cases)
}

// expectCancellation also accepts the right proof, since the last stages may finish
// before anything sees that the job is cancelled.
func (t *trial) expectCancellation(ctx context.Context, k testCase) error {
	got, err := t.run(ctx, []testCase{k})
	switch {
	case err != nil || errors.Is(got.err, context.Canceled):
		return err
	case got.err != nil:
		return fmt.Errorf("the job did not give the error %q, but: %w", context.Canceled, got.err)
	}
	return got.match([]testCase{k})
}

// match returns nil if the job gave the reference's results.
func (got outcome) match(cases []testCase) error {
	if got.err != nil {
		return fmt.Errorf("valid witnesses failed: %w", got.err)
	}
	for i, k := range cases {
		if got.results[i].Proof != k.want.Proof || !slices.Equal(got.results[i].Public, k.want.Public) {
			return fmt.Errorf("for a witness of %s, the result differs from the reference", k.name)
		}
	}
	return nil
}

func (t *trial) expectFailure(ctx context.Context, k testCase, want error) error {
	got, err := t.run(ctx, []testCase{k})
	switch {
	case err != nil || errors.Is(got.err, want):
		return err
	case got.err == nil:
		return fmt.Errorf("the job gave a proof, not the error %q", want)
	}
	return fmt.Errorf("the job did not give the error %q, but: %w", want, got.err)
}

// An outcome is what the caller of a job sees.
type outcome struct {
	results []stages.Result
	err     error
}

// run submits the cases as one job. Its own error is a breach of the rules that
// hold however a job ends.
func (t *trial) run(ctx context.Context, cases []testCase) (outcome, error) {
	sources, blindings := make([]stages.Source, len(cases)), make([]groth16.Blinding, len(cases))
	for i, k := range cases {
		sources[i], blindings[i] = stages.Values{Witness: slices.Clone(k.values.Witness), A: slices.Clone(k.values.A), B: slices.Clone(k.values.B)}, k.blinding
		if i%2 == 1 {
			sources[i] = pooled{k.values}
		}
	}

	before := t.prover.Stats().Pools
	done := make(chan outcome, 1)
	go func() {
		results, err := t.prover.ProveAll(ctx, t.key, sources, pipelines.WithBlinding(blindings...))
		done <- outcome{results, err}
	}()
	var got outcome
	select {
	case got = <-done:
	case <-time.After(t.patience):
		return got, fmt.Errorf("%w within %v", errHung, t.patience)
	}

	for i, pool := range t.prover.Stats().Pools {
		if kept := before[i].Size - before[i].Used - (pool.Size - pool.Used); kept > 0 {
			return got, fmt.Errorf("leases: %d %s of %s did not come back", kept, pool.Resource.Unit(), pool.Resource.Name)
		}
	}
	text := fmt.Sprint(t.spans.takeText(), got.err)
	for i, k := range cases {
		if v, ok := sources[i].(stages.Values); ok && !slices.Equal(slices.Concat(v.Witness, v.A, v.B), slices.Concat(k.values.Witness, k.values.A, k.values.B)) {
			return got, errors.New("the caller's witness was changed")
		}
		private := k.values.Witness[1+t.key.Groth16().Public:]
		if reveals(text, private...) || reveals(text, k.blinding.R, k.blinding.S) {
			return got, errors.New("secrecy: a span or an error holds a witness value, r or s")
		}
	}
	return got, nil
}
