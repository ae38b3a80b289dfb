package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	"github.com/consensys/gnark-crypto/ecc/bls12-381/kzg"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/stage"
)

// blob is the graph's input: a file of 32-byte big-endian field elements. They are
// the values of a polynomial p at the roots of unity in bit-reversed order, as in EIP-4844.
type blob struct {
	setup *setup
	path  string
}

// Resident implements device.Input, which is how the item gets its VRAM.
func (b blob) Resident() *device.Resident { return b.setup.resident }

// The values between the stages. Each has its own type, so that a graph which is
// wired wrongly is refused when it is opened.
type (
	values       struct{ device.Vector }
	coefficients struct{ device.Vector }
)

func newRegistry() (*stage.Registry, error) {
	blobBytes := func(b blob) int64 { return device.VectorBytes(b.setup.domain.Size()) }
	mutex := stage.Fixed(stage.GPU, 1)
	registry := new(stage.Registry)
	return registry, registry.Register(
		define("read", "reads a blob into pinned memory", read,
			stage.Sized(stage.HostMemory, blobBytes).Kept(), stage.Sized(stage.PinnedMemory, blobBytes).Kept()).WithRole(stage.Source),
		define("upload", "picks a device and copies the blob to it", upload,
			stage.Sized(stage.HostMemory, func(b blob) int64 { return b.Resident().HostBytes() }).Kept(),
			stage.Sized(stage.VRAM, func(b blob) int64 { return b.Resident().VRAMBytes() }).Kept()),
		define("interpolate", "finds the polynomial's coefficients", interpolate, mutex),
		define("commit", "multiplies the coefficients into the powers of tau", commit, mutex),
	)
}

func define[In, Out any](name, doc string, run func(context.Context, stage.Item, In) (Out, error), needs ...stage.Need) stage.Factory {
	return stage.Define(name, doc, stage.NoOptions{}, func(stage.NoOptions) (stage.Stage[In, Out], error) {
		return stage.Func(run, needs...), nil
	})
}

func read(_ context.Context, item stage.Item, b blob) (*device.HostVector, error) {
	data, err := os.ReadFile(b.path)
	if err != nil {
		return nil, err
	}
	n := b.setup.domain.Size()
	if len(data) != n*fr.Bytes {
		return nil, fmt.Errorf("%s has %d bytes, and a blob of %d values has %d", b.path, len(data), n, n*fr.Bytes)
	}
	v, err := b.Resident().Backend().NewVector(item, n)
	if err != nil {
		return nil, err
	}
	for i := range v.Values {
		var element fr.Element
		if element.SetBytesCanonical(data[i*fr.Bytes:][:fr.Bytes]) != nil {
			return nil, fmt.Errorf("%s: value %d is outside the scalar field", b.path, i)
		}
		v.Values[i] = element.Bits()
	}
	return v, v.Pin(false)
}

func upload(ctx context.Context, item stage.Item, host *device.HostVector) (values, error) {
	defer host.Free()
	workspace, err := device.WorkspaceOf(item)
	if err != nil {
		return values{}, err
	}
	v, err := workspace.Upload(ctx, polynomial, host, device.UploadOptions{})
	return values{v}, err
}

// interpolate finds the cᵢ with p(X) = Σ cᵢ Xⁱ.
func interpolate(ctx context.Context, item stage.Item, in values) (coefficients, error) {
	b, err := stage.InputOf[blob](item)
	if err != nil {
		return coefficients{}, err
	}
	slot, err := device.SlotOf(item)
	if err != nil {
		return coefficients{}, err
	}
	return coefficients(in), slot.Compute(ctx, "inverse NTT", func(ops *device.Ops) {
		ops.Reverse(in.Vector) // the transform takes values in natural order
		ops.InverseNTT(b.setup.domain, in.Vector, in.Vector, device.Inverse{})
		ops.Reverse(in.Vector) // and gives coefficients in bit-reversed order
	})
}

// commit returns p(τ)·G = Σ cᵢ · τⁱG.
func commit(ctx context.Context, item stage.Item, in coefficients) (commitment kzg.Digest, err error) {
	slot, err := device.SlotOf(item)
	if err != nil {
		return commitment, err
	}
	sums, err := slot.MSM(ctx, device.Terms{Scalars: in.Vector}, powers)
	if err != nil {
		return commitment, err
	}
	_, err = binary.Decode(sums[0].Bytes(), binary.LittleEndian, &commitment)
	return commitment, err
}
