package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

func assemble(_ context.Context, item stage.Item, h stages.HSum, w stages.WitnessSums) (stages.Result, error) {
	p, err := stage.InputOf[stages.Partition](item)
	if err != nil {
		return stages.Result{}, err
	}
	key := p.Key.Groth16()
	sums := groth16.Sums{A: w.Sums[gpu.A], B1: w.Sums[gpu.B1], B2: w.Sums[gpu.B2], L: w.Sums[gpu.L], H: h.H}
	blinding := cmp.Or(p.Blinding, new(groth16.NewBlinding(key.Curve)))
	return stages.Result{Proof: groth16.Assemble(key, sums, *blinding), Public: w.Public}, nil
}

// verify passes a proof on unchecked if its key has no verifying key, as gnark's do not.
func verify(_ context.Context, _ stage.Item, p stages.Partition, r stages.Result) (stages.Result, error) {
	vk := p.Key.Groth16().VerifyingKey
	if vk == nil {
		return r, nil
	}
	if err := groth16.Verify(vk, r.Public, r.Proof); err != nil {
		return stages.Result{}, fmt.Errorf("%w (%w)", stages.ErrUnsatisfied, err)
	}
	r.Verified = true
	return r, nil
}
