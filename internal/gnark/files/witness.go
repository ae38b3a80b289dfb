package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/consensys/gnark/backend"
	gnarkwitness "github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint/solver"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gnark"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/gnark/gnarkfile"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/stage"
)

const witnessHeader = 12

type witness struct {
	key     *key
	full    gnarkwitness.Witness
	options []backend.ProverOption
}

// Read parses the witness whatever the graph's first stage is. That stage gets a
// source that runs gnark's solver.
func (k *key) Read(ctx context.Context, in family.Input) (family.Witness, error) {
	c, err := k.readCircuit(ctx)
	if err != nil {
		return nil, err
	}
	shape := c.System.Shape()
	full, err := readWitness(ctx, in, shape.Curve, gnarkfile.Counts{Public: shape.Public, Secret: len(c.System.Secret)})
	if err != nil {
		return nil, err
	}
	options, err := k.own.options(in.HashToField)
	if c.System.HasGKR() {
		// Its hints are gnark's own, and their panic is caught only on the stage's goroutine.
		options = append(options, backend.WithSolverOptions(solver.WithNbTasks(1)))
	}
	return witness{k, full, options}, err
}

func readWitness(ctx context.Context, in family.Input, c curve.Curve, counts gnarkfile.Counts) (gnarkwitness.Witness, error) {
	if in.Reader == nil {
		return inputfile.Await(ctx, func() (gnarkwitness.Witness, error) { return gnarkfile.ReadWitness(in.Path, c, counts) })
	}
	// One byte more shows an input that is too long, without reading all of it.
	data, err := io.ReadAll(io.LimitReader(in.Reader, witnessHeader+int64(counts.Public+counts.Secret)*arith.ScalarSize+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) < in.Size {
		return nil, binfile.Blame("", fmt.Errorf("it is too long for a gnark witness of %d public and %d secret values", counts.Public, counts.Secret))
	}
	return gnarkfile.ParseWitness(data, c, counts)
}

// Check has nothing to add, since Read has checked the witness against the circuit.
func (witness) Check() error { return nil }

func (w witness) Prove(ctx context.Context, g *family.Graphs, priority stage.Priority) (family.Proof, error) {
	proof, err := w.key.own.prove(ctx, g, priority, w.full, w.options)
	if err != nil {
		return family.Proof{}, blame(err)
	}
	return w.encode(proof)
}

func blame(err error) error {
	if e, ok := errors.AsType[*gnark.SolverError](err); ok {
		return &family.UnsatisfiedError{Err: e}
	}
	if _, ok := errors.AsType[*groth16.InputError](err); ok {
		return &family.KeyError{Err: err} // the witness has been checked
	}
	return err
}

func (w witness) encode(proof proof) (family.Proof, error) {
	public, err := w.full.Public()
	if err != nil {
		return family.Proof{}, err
	}
	write := proof.WriteTo
	if w.key.Raw {
		write = proof.WriteRawTo
	}
	var encoded bytes.Buffer
	_, errProof := write(&encoded)
	values, err := public.MarshalBinary()
	return family.Proof{Proof: family.Output{Data: encoded.Bytes()}, Public: family.Output{Data: values}, Verified: true}, errors.Join(errProof, err)
}

func (witness) Close() error { return nil }
