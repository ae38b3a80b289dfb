package filecoin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/filecoin/circuit"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/filecoin/vanilla"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

// Load puts the key on a prover's device. Close the result before the key. A WinningPoSt's
// key is kept there, so that its proof never waits for a load. progress may be nil.
func (k *Key) Load(ctx context.Context, prover *pipelines.Prover, progress device.Progress) (*gpu.Key, error) {
	return prover.Load(ctx, k.proving, gpu.LoadOptions{Progress: progress, Keep: k.Circuit().Kind == sector.Winning})
}

// Prove returns a request's proof as it goes on chain, and whether the graph verified all of it.
// loaded must come from [Key.Load]. The partitions overlap in the graph. Give WinningPoSts a
// prover of their own on the same backend, so that they wait for no other proof's synthesis.
//
// A partition whose vanilla proof is wrong fails in synthesis, with the error of [Request.Check].
// The other errors are those of [pipelines.Prover.ProveAll].
func (k *Key) Prove(
	ctx context.Context, prover *pipelines.Prover, loaded *gpu.Key, r *Request, options ...pipelines.ProveOption,
) (proof []byte, verified bool, err error) {
	if loaded == nil || loaded.Groth16().Packing != k.proving.Packing {
		return nil, false, errors.New("the loaded key is not this key")
	}
	if err := cmp.Or(suits(r, k.Circuit()), r.checkOwner()); err != nil {
		return nil, false, err
	}
	var sources []stages.Source
	for index := r.first; index < r.end; index++ {
		sources = append(sources, partition{k.system, r.proof, index})
	}
	results, err := prover.ProveAll(ctx, loaded, sources, options...)
	if err != nil {
		return nil, false, err
	}
	for _, result := range results {
		if proof, err = bellman.AppendProof(proof, result.Proof); err != nil {
			return nil, false, err
		}
	}
	return proof, !slices.ContainsFunc(results, func(r stages.Result) bool { return !r.Verified }), nil
}

func suits(r *Request, c sector.Circuit) error {
	if r.Circuit() != c {
		return &groth16.InputError{Err: fmt.Errorf("the request is for %v, and the key for %v", r.Circuit(), c)}
	}
	return nil
}

// partition is the source of one partition's witness.
type partition struct {
	system *circuit.System
	proof  *vanilla.Proof
	index  int
}

func (partition) Rows() int              { return 0 }
func (p partition) Again() stages.Source { return p }
func (p partition) WorkingBytes() int64  { return device.VectorBytes(p.system.Packing.PackedLen()) }

func (p partition) SynthesizePacked(ctx context.Context, _ *groth16.ProvingKey, dst []curve.Scalar) error {
	return blameVanilla(p.system.Synthesize(ctx, p.proof, p.index, dst))
}

// Synthesize is for a plan that keeps no witness packed.
func (p partition) Synthesize(ctx context.Context, key *groth16.ProvingKey, dst stages.Values) error {
	packed := make([]curve.Scalar, p.system.Packing.PackedLen())
	defer clear(packed)
	err := p.SynthesizePacked(ctx, key, packed)
	if err == nil {
		p.system.Packing.Unpack(dst.Witness, packed)
	}
	return err
}
