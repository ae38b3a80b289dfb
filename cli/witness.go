package cli

import (
	"context"
	"os"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/stages"
)

// witness is the second argument of prove.
type witness struct {
	source stages.Source
	reader *circom.WitnessReader // nil unless the file is known to be a .wtns
}

// openWitness checks what it can of the file, given the implementation that
// will receive it. A plug-in gets a [stages.WitnessFile], to read as it likes.
func openWitness(path, firstStage string) (witness, error) {
	if firstStage == "synthesize" {
		reader, err := circom.OpenWitness(path)
		return witness{openedWitness{reader}, reader}, err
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
	if w.reader == nil {
		return nil
	}
	return w.reader.Check(key)
}

func (w witness) close() {
	if w.reader != nil {
		_ = w.reader.Close()
	}
}

// openedWitness reads on after the header, since a pipe cannot be opened twice.
type openedWitness struct{ reader *circom.WitnessReader }

func (openedWitness) Rows() int { return 0 }

func (w openedWitness) Synthesize(ctx context.Context, _ *groth16.ProvingKey, dst stages.Values) error {
	defer context.AfterFunc(ctx, func() { _ = w.reader.Close() })()
	return w.reader.ReadValues(dst.Witness)
}
