package cli

import (
	"context"
	"io"
	"os"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/stages"
)

// witness is what a command that proves has opened to get its values from.
type witness struct {
	source stages.Source
	origin witnessOrigin // nil if there is nothing to check or close
}

// witnessOrigin is a .wtns or a calculator, which knows what key it suits.
type witnessOrigin interface {
	Check(*groth16.ProvingKey) error
	io.Closer
}

// openWitness checks what it can of the file, given the implementation that
// will receive it. A plug-in gets a [stages.WitnessFile], to read as it likes.
func openWitness(path, firstStage string) (witness, error) {
	if firstStage == "synthesize" {
		reader, err := circom.OpenWitness(path)
		return witness{openedWitness{stages.WitnessFile(path), reader}, reader}, err
	}
	if _, err := os.Stat(path); err != nil {
		return witness{}, &groth16.InputError{Path: path, Err: inputfile.Cause(err)}
	}
	if firstStage == "synthesize/exec" {
		return witness{source: stages.InputFile(path)}, nil
	}
	return witness{source: stages.WitnessFile(path)}, nil
}

func (w witness) check(key *groth16.ProvingKey) error {
	if w.origin == nil {
		return nil
	}
	return w.origin.Check(key)
}

func (w witness) Close() error {
	if w.origin == nil {
		return nil
	}
	return w.origin.Close()
}

// openedWitness reads on after the header, since a pipe cannot be opened twice.
type openedWitness struct {
	stages.Repeater
	reader *circom.WitnessReader
}

func (w openedWitness) Synthesize(ctx context.Context, _ *groth16.ProvingKey, dst stages.Values) error {
	defer context.AfterFunc(ctx, func() { _ = w.reader.Close() })()
	return w.reader.ReadValues(dst.Witness)
}
