package calculator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/internal/trait"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/stages/calculator/internal/machine"
	"github.com/provegraph/provegraph/stages/calculator/internal/signals"
)

const inputKind inputfile.Kind = "a JSON object of input signals"

// An Input has a value for every input signal of a calculator's circuit. It may
// be used any number of times, also at once, until the calculator is closed.
type Input struct {
	calculator *Calculator
	name       string
	signals    []signals.Signal
}

var _ trait.Sized = (*Input)(nil)

// ReadInput reads an input.json, which may be a pipe, of up to 64 MiB. If that
// does not give each of the circuit's inputs exactly once, the error is a
// [*groth16.InputError] that names the signal.
func (c *Calculator) ReadInput(path string) (*Input, error) {
	f, size, err := inputfile.Open(path)
	if err != nil {
		return nil, &groth16.InputError{Path: path, Err: err}
	}
	defer func() { _ = f.Close() }()
	return c.readInput(path, f, size)
}

// ParseInput is [Calculator.ReadInput] for JSON in memory. Errors call it name,
// which may be empty.
func (c *Calculator) ParseInput(name string, text []byte) (*Input, error) {
	return c.readInput(name, bytes.NewReader(text), int64(len(text)))
}

func (c *Calculator) readInput(name string, r io.Reader, size int64) (*Input, error) {
	text, err := inputfile.ReadJSON(r, size, inputKind)
	if err == nil && inputfile.Describe(text) == inputfile.List {
		err = inputfile.WrongKind(text, inputKind)
	}
	if err != nil {
		return nil, &groth16.InputError{Path: name, Err: err}
	}
	p := c.shape
	given, err := signals.Parse(text, signals.Circuit{Curve: p.Curve, Inputs: p.Inputs, Size: c.signalSize, Symbols: c.openSymbols})
	if errors.Is(err, errClosed) {
		return nil, err
	}
	if err != nil {
		return nil, &groth16.InputError{Path: name, Err: err}
	}
	return &Input{calculator: c, name: name, signals: given}, nil
}

func (c *Calculator) openSymbols() io.ReadCloser {
	for _, path := range c.symbols {
		if f, _, err := inputfile.Open(path); err == nil {
			return f
		}
	}
	return nil
}

// Witness calculates the witness into new memory. It returns an [*AssertionError]
// if the circuit rejects the input.
func (in *Input) Witness(ctx context.Context) ([]curve.Scalar, error) {
	witness := make([]curve.Scalar, in.calculator.shape.Variables)
	if err := in.calculate(ctx, witness); err != nil {
		return nil, err
	}
	return witness, nil
}

// Rows implements [stages.Source].
func (*Input) Rows() int { return 0 }

// WorkingBytes implements [trait.Sized].
func (in *Input) WorkingBytes() int64 { return in.calculator.memory }

// Divides implements [trait.Dividing].
func (in *Input) Divides() bool { return in.calculator.divides != nil && in.calculator.divides() }

// Again implements [stages.Repeater].
func (in *Input) Again() stages.Source { return in }

// Synthesize implements [stages.Synthesizer].
func (in *Input) Synthesize(ctx context.Context, key *groth16.ProvingKey, dst stages.Values) error {
	if err := in.calculator.Check(key); err != nil {
		return err
	}
	return in.calculate(ctx, dst.Witness)
}

func (in *Input) calculate(ctx context.Context, dst []curve.Scalar) error {
	err := in.calculator.run(ctx, in.signals, dst)
	if failed, ok := errors.AsType[*machine.Assertion](err); ok {
		return &AssertionError{Input: in.name, Template: failed.Template, Line: failed.Line, text: failed.Error()}
	}
	if _, ok := errors.AsType[machine.Fault](err); ok {
		return &groth16.InputError{Path: in.name, Err: err}
	}
	if _, ok := errors.AsType[machine.ResourceError](err); ok {
		return fmt.Errorf("%s: %w", in.calculator.path, err)
	}
	return err
}

// An AssertionError means that the circuit rejects an input: an assert or a
// constraint does not hold, or an index is out of range. It wraps
// [stages.ErrUnsatisfied].
type AssertionError struct {
	Input string // the input's name, or empty
	// Template and Line say where it failed, or called the function that did, if
	// the calculator does.
	Template string
	Line     int

	text string
}

func (e *AssertionError) Error() string {
	if e.Input == "" {
		return e.text
	}
	return e.Input + ": " + e.text
}

// Unwrap returns [stages.ErrUnsatisfied].
func (*AssertionError) Unwrap() error { return stages.ErrUnsatisfied }
