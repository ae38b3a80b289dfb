package stagetest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

func (t *trial) checkGroth16(ctx context.Context, config pipelines.Config, options ...pipelines.Option) error {
	prover, err := pipelines.Open(config, options...)
	if err != nil {
		return err
	}
	t.stats = prover.Stats
	return checkEach(ctx, t, prover, shapes, func(on curve.Curve, s shape) (subject, error) { return loadGroth16(ctx, prover, on, s) })
}

func loadGroth16(ctx context.Context, prover *pipelines.Prover, on curve.Curve, s shape) (subject, error) {
	c, err := newCircuit(on, s)
	if err != nil {
		return subject{}, err
	}
	key, err := prover.Load(ctx, c.key, gpu.LoadOptions{})
	if err != nil {
		return subject{}, err
	}
	// A key keeps the points that a stage asks it for, which is no leak of the stage's.
	for _, q := range append(gpu.WitnessQueries(), gpu.H) {
		if _, err := key.Points(q); err != nil {
			return subject{}, err
		}
	}
	return subject{
		all:   func() job { return groth16Job(prover, key, c.cases...) },
		first: func() job { return groth16Job(prover, key, c.cases[0]) },
		wrong: func() job { return groth16Job(prover, key, c.wrongCase()) },
	}, c.proveReference(ctx, key.Plan())
}

// groth16Job has a partition for each case. Every other one is lent, and the rest are written into pooled memory.
func groth16Job(prover *pipelines.Prover, key *gpu.Key, cases ...testCase) (j job) {
	sources, blindings := make([]stages.Source, len(cases)), make([]groth16.Blinding, len(cases))
	for i, k := range cases {
		sources[i], blindings[i] = stages.Values{Witness: slices.Clone(k.values.Witness), A: slices.Clone(k.values.A), B: slices.Clone(k.values.B)}, k.blinding
		if i%2 == 1 {
			sources[i] = pooled{k.values}
		}
		j.secrets = append(append(j.secrets, k.values.Witness[1+key.Groth16().Public:]...), k.blinding.R, k.blinding.S)
	}
	var results []stages.Result
	j.prove = func(ctx context.Context) (err error) {
		results, err = prover.ProveAll(ctx, key, sources, pipelines.WithBlinding(blindings...))
		return err
	}
	j.match = func() error {
		for i, k := range cases {
			if results[i].Proof != k.want.Proof || !slices.Equal(results[i].Public, k.want.Public) {
				return fmt.Errorf("for a witness of %s, the result differs from the reference", k.name)
			}
		}
		return nil
	}
	j.intact = func() error {
		for i, k := range cases {
			if v, ok := sources[i].(stages.Values); ok && !slices.Equal(slices.Concat(v.Witness, v.A, v.B), slices.Concat(k.values.Witness, k.values.A, k.values.B)) {
				return errors.New("the caller's witness was changed")
			}
		}
		return nil
	}
	return j
}
