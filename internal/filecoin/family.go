package filecoin

import (
	"cmp"
	"context"
	"errors"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
)

// FamilyOf returns the key family of one circuit. A key is a .params. An input is a request
// as [ReadRequest] takes it, or one of the results of [Request.Split]. A proof has no public
// values beside it, since a verifier derives them from the statement.
func FamilyOf(c sector.Circuit) family.Family { return circuitFamily{circuit: c} }

// Family is [FamilyOf] for a request that has been read already, perhaps from a pipe.
// Its keys take that request for every input.
func (r *Request) Family() family.Family { return circuitFamily{circuit: r.Circuit(), request: r} }

type circuitFamily struct {
	circuit sector.Circuit
	request *Request
}

func (f circuitFamily) Layout() family.Layout {
	return family.Layout{Extensions: []string{".params"}, IsDevelopment: func(paths []string) bool {
		_, warning, err := readVerifyingKey(f.circuit, paths[0])
		return err == nil && warning != ""
	}}
}

func (f circuitFamily) Key(paths ...string) family.Key {
	return &circuitKey{circuitFamily: f, path: paths[0]}
}

// Inspect describes a .params as the circuit's key, so that its plan is that of the circuit.
func (f circuitFamily) Inspect(ctx context.Context, file family.File) (*family.Description, error) {
	key, err := OpenKey(f.circuit, file.Path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = key.Close() }()
	d, err := family.DescribeKey(ctx, file, "bellman proving key", key.proving, nil)
	if err == nil {
		d.Notes, d.Warning = append(d.Notes, family.Note{Label: "circuit", Text: f.circuit.String()}), cmp.Or(d.Warning, key.Warning())
	}
	return d, err
}

type circuitKey struct {
	family.Groth16
	circuitFamily
	path string
	open *Key
}

func (k *circuitKey) Open(context.Context) (err error) {
	if k.open, err = OpenKey(k.circuit, k.path); err != nil {
		return err
	}
	return k.Opened(k.path, k.open.proving, nil)
}

func (k *circuitKey) Status() family.Status {
	status := k.Groth16.Status()
	status.Warning = cmp.Or(k.open.Warning(), status.Warning)
	return status
}

func (k *circuitKey) Load(ctx context.Context, g *family.Graphs, progress device.Progress) (err error) {
	k.Loaded, err = k.open.Load(ctx, g.Prover, progress)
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
		return r, binfile.Blame("", err)
	})
	if err != nil {
		return nil, err
	}
	return requestWitness{k, r}, nil
}

func (k *circuitKey) Close() error {
	err := k.Groth16.Close()
	if k.open != nil {
		err = errors.Join(err, k.open.Close())
	}
	return err
}

type requestWitness struct {
	key     *circuitKey
	request *Request
}

func (w requestWitness) Check() error { return suits(w.request, w.key.circuit) }
func (requestWitness) Close() error   { return nil }

func (w requestWitness) Prove(ctx context.Context, g *family.Graphs, priority stage.Priority) (_ family.Proof, err error) {
	prover := g.Prover
	if w.key.circuit.Kind == sector.Winning { // which must wait for no other proof's synthesis
		if prover, err = g.Named(sector.Winning.String()); err != nil {
			return family.Proof{}, err
		}
	}
	proof, verified, err := w.key.open.Prove(ctx, prover, w.key.Loaded, w.request, pipelines.WithPriority(priority))
	return family.Proof{Proof: family.Output{Data: proof}, Verified: verified}, err
}
