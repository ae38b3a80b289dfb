package family

import (
	"context"
	"errors"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/pipelines"
)

// Groth16 is the part of a [Key] that the families of that proof system share. One embeds it, and adds Open and Read.
type Groth16 struct {
	// Proving is nil until Open has called Opened, and Loaded until the key is loaded.
	Proving *groth16.ProvingKey
	Loaded  *gpu.Key
}

// Opened takes the result of opening the key's file, and refuses a key for which anyone could forge proofs.
func (k *Groth16) Opened(path string, key *groth16.ProvingKey, err error) error {
	if err != nil {
		return err
	}
	k.Proving = key
	if err := key.VerifyingKey.CheckSound(); err != nil {
		return &groth16.InputError{Path: path, Err: err}
	}
	return nil
}

// Compile implements [Key] for a family that has no calculators.
func (*Groth16) Compile(context.Context, Calculator) error { return nil }

// Verifier implements [Key] for a family that has none.
func (*Groth16) Verifier() (Verifier, error) { return nil, ErrNoVerifier }

// Load implements [Key].
func (k *Groth16) Load(ctx context.Context, g *Graphs, progress device.Progress) (err error) {
	k.Loaded, err = g.Load(ctx, k.Proving, gpu.LoadOptions{Progress: progress})
	return err
}

// Status implements [Key].
func (k *Groth16) Status() Status {
	key := k.Proving
	s := Status{Warning: key.VerifyingKey.Warning(), OneProof: pipelines.WithOneShot(key)}
	if k.Loaded == nil {
		return s
	}
	plan, witness := k.Loaded.Plan(), key.Variables
	if plan.Takes(gpu.PackedWitness) {
		witness = key.Packing.PackedLen()
	}
	s.HostBytes, s.BatchSize = device.VectorBytes(witness)+k.Loaded.Resident().HostBytes(), plan.BatchSize
	if layout.SharesOnes(key, plan.Takes(gpu.PackedWitness)) {
		s.Sharing = libcuda.MaxBitVectors
	}
	if !k.Loaded.Groth16().HasMatrices() {
		s.HostBytes += 2 * device.VectorBytes(key.Domain.Size())
	}
	return s
}

// Close implements [Key].
func (k *Groth16) Close() (err error) {
	if k.Loaded != nil {
		err = k.Loaded.Close()
	}
	if k.Proving != nil {
		err = errors.Join(err, k.Proving.Close())
	}
	return err
}
