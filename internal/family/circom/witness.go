package circom

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/stages/calculator"
)

type witness struct {
	key    *key
	source stages.Source
	native bool   // the source runs the key's native calculator
	name   string // of its input, or empty

	check func(*groth16.ProvingKey) error // may be nil
	file  io.Closer                       // may be nil
}

func (w witness) Check() error {
	if w.check == nil {
		return nil
	}
	return w.check(w.key.Proving)
}

func (w witness) Prove(ctx context.Context, g *family.Graphs, priority stage.Priority) (family.Proof, error) {
	result, err := g.Prove(ctx, w.key.Loaded, w.source, pipelines.WithPriority(priority))
	if err != nil {
		return family.Proof{}, w.blame(err)
	}
	var proof, public bytes.Buffer
	err = errors.Join(circom.WriteProof(&proof, result.Proof), circom.WritePublic(&public, result.Public))
	return family.Proof{
		Proof: family.Output{Data: proof.Bytes(), JSON: true}, Public: family.Output{Data: public.Bytes(), JSON: true}, Verified: result.Verified,
	}, err
}

func (w witness) blame(err error) error {
	if e, ok := errors.AsType[*calculator.AssertionError](err); ok {
		return &family.UnsatisfiedError{Err: e}
	}
	switch e, ok := errors.AsType[*groth16.InputError](err); {
	case !ok || !w.native || errors.Is(err, inputfile.ErrChanged):
		return err
	case e.Path != "": // the calculator gets its input without a path, so this is about the program
		return &family.KeyError{Err: &groth16.InputError{Err: fmt.Errorf("the key's calculator, or its output: %w", e.Err)}}
	case w.name != "":
		return &groth16.InputError{Path: w.name, Err: e.Err}
	}
	return err
}

func (w witness) Close() error {
	if w.file == nil {
		return nil
	}
	return w.file.Close()
}
