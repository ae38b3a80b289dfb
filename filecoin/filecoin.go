// Package filecoin makes Filecoin's proofs from their vanilla proofs: PoRep, SnapDeals,
// WindowPoSt and WinningPoSt, at every sector size.
//
// [ReadRequest] reads what Lotus or Curio has prepared, and the request names its [Circuit].
// [OpenKey] opens that circuit's key, [Key.Load] puts it on a prover's device, and [Key.Prove]
// gives the bytes that go on chain. The error for a file that cannot be used is a *groth16.InputError.
package filecoin

import (
	"context"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/filecoin"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/pipelines"
)

// A Request is a statement with its vanilla proof. It is safe for concurrent use.
type Request struct{ request *filecoin.Request }

// ReadRequest reads a PoRep's first phase, with or without its envelope, or cuzk's SubmitProofRequest in JSON.
func ReadRequest(path string) (*Request, error) {
	request, err := filecoin.ReadRequest(path)
	if err != nil {
		return nil, err
	}
	return &Request{request}, nil
}

// Circuit returns the circuit that proves the request.
func (r *Request) Circuit() Circuit { return Circuit{r.request.Circuit()} }

// A Circuit is a kind of proof at a sector size. Each has one key.
type Circuit struct{ circuit sector.Circuit }

// KeyPath returns the path of the circuit's ".params" or ".vk" in dir, and an error if there is none.
func (c Circuit) KeyPath(dir, extension string) (string, error) {
	return filecoin.KeyPath(c.circuit, dir, extension)
}

// A Key is a circuit's proving key.
type Key struct{ key *filecoin.Key }

// OpenKey maps a .params, which must not change until the key is closed.
func OpenKey(c Circuit, path string) (*Key, error) {
	key, err := filecoin.OpenKey(c.circuit, path)
	if err != nil {
		return nil, err
	}
	return &Key{key}, nil
}

// Warning is empty for the network's key. Whoever uses any other key must show it.
func (k *Key) Warning() string { return k.key.Warning() }

// Load puts the key on a prover's device. Close the result before the key. progress may be nil.
func (k *Key) Load(ctx context.Context, prover *pipelines.Prover, progress device.Progress) (*gpu.Key, error) {
	return k.key.Load(ctx, prover, progress)
}

// Prove returns a request's proof, and whether the graph verified all of it. loaded must come from [Key.Load].
// Give WinningPoSts a prover of their own on the same backend, so that they wait for no other proof's synthesis.
func (k *Key) Prove(
	ctx context.Context, prover *pipelines.Prover, loaded *gpu.Key, r *Request, options ...pipelines.ProveOption,
) (proof []byte, verified bool, err error) {
	return k.key.Prove(ctx, prover, loaded, r.request, options...)
}

// Close unmaps the key's file.
func (k *Key) Close() error { return k.key.Close() }
