package circom

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/internal/topology"
	"github.com/provegraph/provegraph/internal/trait"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/stages/calculator"
)

// nativeTimeout bounds a native calculator if the options do not.
const nativeTimeout = 10 * time.Minute

func (k *key) Read(ctx context.Context, in family.Input) (family.Witness, error) {
	file, isFile := in.Reader.(*os.File)
	switch {
	case in.Calculator.Command != nil:
		return k.readForNative(ctx, in)
	case in.Calculator.Path != "":
		return k.readForWasm(ctx, in)
	case isFile:
		return witness{key: k, source: stages.WitnessFile(file.Name())}, nil // which is read in parallel
	case in.Reader != nil:
		return witness{key: k, source: witnessStream{in.Reader}}, nil
	}
	return inputfile.AwaitOpen(ctx, func() (family.Witness, error) { return k.readArgument(in.Path, in.FirstStage) })
}

func (k *key) readForNative(ctx context.Context, in family.Input) (family.Witness, error) {
	text, err := inputfile.Await(ctx, func() ([]byte, error) {
		if in.Reader == nil {
			return inputfile.ReadAll(in.Path)
		}
		return io.ReadAll(in.Reader)
	})
	if err != nil && in.Reader == nil && ctx.Err() == nil {
		err = &groth16.InputError{Path: in.Path, Err: inputfile.Cause(err)}
	}
	if err != nil {
		return nil, err
	}
	source, err := stages.ExecOptions{Command: in.Calculator.Command, Timeout: cmp.Or(k.options.Timeout, nativeTimeout)}.Source(text)
	if err != nil {
		return nil, &family.KeyError{Err: &groth16.InputError{Err: fmt.Errorf("the native calculator's %w", err)}}
	}
	return witness{key: k, source: source, native: true, name: in.Path}, nil
}

func (k *key) readForWasm(ctx context.Context, in family.Input) (_ family.Witness, err error) {
	var text []byte
	if in.Reader != nil { // before a compilation, which a stream might not outlast
		if text, err = io.ReadAll(in.Reader); err != nil {
			return nil, err
		}
	}
	c, err := k.compiled(ctx, in.Calculator)
	if err != nil {
		return nil, err
	}
	input, err := inputfile.Await(ctx, func() (*calculator.Input, error) {
		if in.Reader == nil {
			return c.ReadInput(in.Path)
		}
		return c.ParseInput("", text)
	})
	if err != nil {
		_ = c.Close() // the input's error says more
		return nil, err
	}
	return witness{key: k, source: input, check: c.Check, file: c}, nil
}

// readArgument checks what it can of a command's argument, given the stage that will
// receive it. A plug-in gets it untouched, since it may be a URL or anything else.
func (k *key) readArgument(path string, first topology.Node) (family.Witness, error) {
	switch {
	case slices.Contains(first.Capabilities, fmt.Stringer(trait.ReadsInput)):
		if _, err := inputfile.Stat(path); err != nil {
			return nil, &groth16.InputError{Path: path, Err: inputfile.Cause(err)}
		}
		return witness{key: k, source: stages.InputFile(path)}, nil
	case !slices.Contains(first.Capabilities, fmt.Stringer(trait.ReadsWitness)):
		return witness{key: k, source: stages.WitnessFile(path)}, nil
	}
	reader, err := circom.OpenWitness(path)
	if err != nil {
		return nil, err
	}
	return witness{key: k, source: openedWitness{stages.WitnessFile(path), reader}, check: reader.Check, file: reader}, nil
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

// witnessStream is a .wtns that goes from a reader straight into pooled memory.
type witnessStream struct{ io.Reader }

func (witnessStream) Rows() int { return 0 }

func (s witnessStream) Synthesize(_ context.Context, key *groth16.ProvingKey, dst stages.Values) error {
	reader, err := circom.NewWitnessReader("", s.Reader)
	if err != nil {
		return err
	}
	if err := reader.Check(key); err != nil {
		return err
	}
	return reader.ReadValues(dst.Witness)
}
