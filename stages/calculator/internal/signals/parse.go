// Package signals reads a circuit's input.json, and checks it against the
// circuit's input signals. Its errors name signals and never quote a value.
package signals

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/inputfile"
)

const (
	maxNameLength = 1024
	maxSurplus    = 100_000 // values that are counted before a list is given up
)

// Circuit is what a calculator knows of its inputs.
type Circuit struct {
	Curve  curve.Curve
	Inputs int // values in all
	// Size returns how many values a signal has, or 0 if it is no input.
	Size func(name string) (int, error)
	// Symbols opens the .sym file, or returns nil.
	Symbols func() io.ReadCloser
}

// Signal is an input with its values in row order. A field of a bus has a name
// such as "path.points[1].x".
type Signal struct {
	Name   string
	Values []curve.Scalar
}

// Parse reads JSON that inputfile.ReadJSON has passed, and so is valid and shallow.
// It keeps no more values than the circuit has inputs.
func Parse(text []byte, circuit Circuit) ([]Signal, error) {
	p := &parser{Circuit: circuit, tokens: inputfile.JSONTokens(text), given: map[string]extent{}}
	if token, _ := p.tokens.ReadToken(); token.Kind() != '{' {
		return nil, errors.New(`it is not a JSON object of input signals, such as {"a": "1"}`)
	}
	if err := p.object(""); err != nil {
		return nil, err
	}
	if p.count != p.Inputs {
		return nil, p.missing()
	}
	return p.signals, nil
}

// extent says how much of a name has been given.
type extent int

const (
	inPart extent = iota + 1 // some field of it
	whole
)

// parser walks text that is known to be valid JSON.
type parser struct {
	Circuit
	tokens  *jsontext.Decoder
	signals []Signal
	given   map[string]extent
	count   int
}

// object reads the fields of the top level or of a bus, after the brace.
func (p *parser) object(prefix string) error {
	if prefix != "" && p.tokens.PeekKind() == '}' {
		return fmt.Errorf("signal %q is an empty object", strings.TrimSuffix(prefix, "."))
	}
	for {
		token, err := p.tokens.ReadToken()
		if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(e, jsontext.ErrDuplicateName) {
			return fmt.Errorf("signal %q is given twice", prefix+e.JSONPointer.LastToken())
		}
		if err != nil || token.Kind() == '}' {
			return err
		}
		f := &fieldReader{parser: p, name: prefix + token.String()}
		if len(f.name) > maxNameLength {
			return fmt.Errorf("a signal's name is longer than %d bytes", maxNameLength)
		}
		if err := f.read(); err != nil {
			return err
		}
	}
}

// claim returns the size of a signal, no part of which may have been given.
func (p *parser) claim(name string) (int, error) {
	size, err := p.Size(name)
	switch {
	case err != nil:
		return 0, err
	case size == 0:
		return 0, p.unknown(name)
	case p.given[name] != 0 || p.covered(name):
		return 0, fmt.Errorf("signal %q is given twice", name)
	case size > p.Inputs-p.count:
		return 0, fmt.Errorf("signal %q has more values than the circuit has inputs left", name)
	}
	for _, outer := range enclosing(name) {
		p.given[outer] = inPart
	}
	p.given[name] = whole
	p.count += size
	return size, nil
}

// covered reports whether name, or something that holds it, is given whole.
func (p *parser) covered(name string) bool {
	for _, outer := range append(enclosing(name), name) {
		if p.given[outer] == whole {
			return true
		}
	}
	return false
}

// enclosing returns the buses and arrays that hold name, outermost first.
func enclosing(name string) (outer []string) {
	for i, c := range name {
		if c == '.' || c == '[' {
			outer = append(outer, name[:i])
		}
	}
	return outer
}

// fieldReader reads one field: a number, a bus, or nested lists of either.
type fieldReader struct {
	*parser
	name    string
	indices []int // of the element being read

	values       []curve.Scalar // with the signal's size as its capacity
	found, buses int
}

func (f *fieldReader) read() error {
	if err := f.element(); err != nil || f.buses > 0 {
		return err
	}
	if f.found == 0 {
		// An array of length 0 is a legal input, of which a calculator knows nothing.
		size, err := f.Size(f.name)
		if err != nil || size == 0 {
			return err
		}
		return f.wrongLength(size)
	}
	if f.found != cap(f.values) {
		return f.wrongLength(cap(f.values))
	}
	f.signals = append(f.signals, Signal{f.name, f.values})
	return nil
}

func (f *fieldReader) wrongLength(size int) error {
	return fmt.Errorf("signal %q has %s, and the circuit takes %d", f.name, values(f.found), size)
}

func values(n int) string {
	if n == 1 {
		return "1 value"
	}
	return strconv.Itoa(n) + " values"
}

func (f *fieldReader) element() error {
	token, err := f.tokens.ReadToken()
	switch {
	case err != nil:
		return err
	case token.Kind() == '[':
		return f.list()
	case token.Kind() == '{' && f.found == 0:
		f.buses++
		return f.object(f.place() + ".")
	case token.Kind() == '{' || f.buses > 0:
		return fmt.Errorf("signal %q mixes objects and numbers", f.name)
	}
	if f.found == 0 {
		size, err := f.claim(f.name)
		if err != nil {
			return err
		}
		f.values = make([]curve.Scalar, 0, size)
	}
	f.found++
	if f.found > cap(f.values)+maxSurplus {
		return fmt.Errorf("signal %q has over %s, and the circuit takes %d", f.name, values(f.found-1), cap(f.values))
	}
	if f.found > cap(f.values) {
		return nil // only counted, for the message
	}
	value, err := parseValue(f.Curve, token)
	if err != nil {
		return fmt.Errorf("signal %q %w", f.place(), err)
	}
	f.values = append(f.values, value)
	return nil
}

func (f *fieldReader) list() error {
	last := len(f.indices)
	for f.indices = append(f.indices, 0); f.tokens.PeekKind() != ']'; f.indices[last]++ {
		if err := f.element(); err != nil {
			return err
		}
	}
	f.indices = f.indices[:last]
	_, err := f.tokens.ReadToken()
	return err
}

// place names the element being read.
func (f *fieldReader) place() string {
	name := f.name
	for _, i := range f.indices {
		name += "[" + strconv.Itoa(i) + "]"
	}
	return name
}
