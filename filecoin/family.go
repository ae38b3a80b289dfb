package filecoin

import (
	"context"
	"errors"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/pipelines/family"
	"github.com/provegraph/provegraph/stage"
)

// Family returns the key family of one circuit. A key is a .params. An input is a request
// as [ReadRequest] takes it, or one of the results of [Request.Split]. A proof has no public
// values beside it, since a verifier derives them from the statement.
func (c Circuit) Family() family.Family { return circuitFamily{circuit: c} }

// Family is [Circuit.Family] for a request that has been read already, perhaps from a pipe.
// Its keys take that request for every input.
func (r *Request) Family() family.Family { return circuitFamily{circuit: r.Circuit(), request: r} }

type circuitFamily struct {
	Family  // which inspects a .params
	circuit Circuit
	request *Request
}

func (circuitFamily) Layout() family.Layout { return family.Layout{Extensions: []string{".params"}} }

func (f circuitFamily) Key(paths ...string) family.Key {
	return &circuitKey{circuitFamily: f, path: paths[0]}
}

type circuitKey struct {
	circuitFamily
	path   string
	open   *Key
	loaded *pipelines.Key
}

func (k *circuitKey) Open(context.Context) (_ *groth16.ProvingKey, err error) {
	if k.open, err = OpenKey(k.circuit, k.path); err != nil {
		return nil, err
	}
	return k.open.proving, nil
}

func (k *circuitKey) Warning() string { return k.open.Warning() }

func (k *circuitKey) Load(ctx context.Context, g *family.Graphs, progress gpu.Progress) (err error) {
	k.loaded, err = k.open.Load(ctx, g.Standard, progress)
	return err
}

func (k *circuitKey) Read(ctx context.Context, in family.Input) (family.Witness, error) {
	if k.request != nil {
		return requestWitness{k, k.request}, nil
	}
	r, err := inputfile.Await(ctx, func() (*Request, error) {
		if in.Reader == nil {
			return ReadRequest(in.Path)
		}
		r, err := readRequest(in.Reader, in.Size)
		if err != nil {
			return nil, &groth16.InputError{Err: err}
		}
		return r, nil
	})
	if err != nil {
		return nil, err
	}
	return requestWitness{k, r}, nil
}

func (k *circuitKey) HostBytes() int64 {
	key := k.open.proving
	bytes := gpu.VectorBytes(key.Packing.PackedLen()) + k.loaded.HostBytes()
	if !k.loaded.Backend().OnCard() || k.loaded.Stats().HostWitness {
		bytes += gpu.VectorBytes(key.Variables)
	}
	return bytes
}

func (k *circuitKey) Close() (err error) {
	if k.loaded != nil {
		err = k.loaded.Close()
	}
	if k.open != nil {
		err = errors.Join(err, k.open.Close())
	}
	return err
}

// winningGraph has workers of its own, so that a WinningPoSt waits for no other proof's synthesis.
type winningGraph struct{ *pipelines.Prover }

type requestWitness struct {
	key     *circuitKey
	request *Request
}

func (w requestWitness) Check() error { return suits(w.request, w.key.circuit) }
func (requestWitness) Close() error   { return nil }

func (w requestWitness) Prove(ctx context.Context, g *family.Graphs, priority stage.Priority) (family.Proof, error) {
	prover := g.Standard
	if w.key.circuit.Kind() == Winning {
		own, err := family.Own(g, func() (winningGraph, error) {
			p, err := pipelines.Open(g.Config, pipelines.WithBackend(g.Standard.Backend()), pipelines.WithTracerProvider(g.TracerProvider))
			return winningGraph{p}, err
		})
		if err != nil {
			return family.Proof{}, err
		}
		prover = own.Prover
	}
	proof, verified, err := w.key.open.Prove(ctx, prover, w.key.loaded, w.request, pipelines.WithPriority(priority))
	return family.Proof{Proof: family.Output{Data: proof}, Verified: verified}, err
}
