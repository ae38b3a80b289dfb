package calculator

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/stages/calculator/internal/machine"
	"github.com/provegraph/provegraph/stages/calculator/internal/printer"
	"github.com/provegraph/provegraph/stages/calculator/internal/signals"
)

const (
	defaultTimeout = 10 * time.Minute
	maxProgramSize = 1 << 30
)

// Options are the settings of a [Calculator]. The zero value is usable.
type Options struct {
	// Timeout bounds one calculation, and the tracing. Zero means 10 minutes.
	Timeout time.Duration
	// Memory bounds one calculation, in bytes. Zero means what the circuit's
	// signals take, and for its variables a quarter more, or at least 64 MiB.
	// It also bounds the tracing, for which zero allows eight times the signals'
	// memory, or at least 1 GiB.
	Memory int64
	// CacheDir keeps traced and compiled calculators from one process to the next. Nothing is kept
	// if it is empty or cannot be written, or if another user can write to it or to a directory
	// above it. An entry goes after 30 days without use.
	CacheDir string
	// Symbols is the circuit's .sym file, which lets an error name a missing
	// signal. The default is where circom puts it, or beside the calculator.
	Symbols string
	// Log gets the lines that the circuit's log() prints, which may be secret.
	// Writes do not overlap. Nil drops them.
	Log io.Writer
}

// A Calculator is a compiled witness calculator. It is safe for concurrent use.
type Calculator struct {
	path             string
	symbols          []string // where the .sym file may be
	shape            signals.Shape
	timeout          time.Duration
	memory           int64
	working, program int64 // as in Info
	log              printer.Log
	divides          func() bool // nil if the engine is wazero

	life       sync.RWMutex // keeps it open while it is used
	closed     bool
	engine     engine
	engineName string
	original   *original // if the engine is a trace
	untraced   error     // if the engine is wazero
}

// Open reads and compiles a .wasm, or a graph from circom-witnesscalc. For a file that
// it cannot use, which includes one from circom 1, it returns a [*groth16.InputError].
func Open(ctx context.Context, path string, options Options) (*Calculator, error) {
	ctx, span := trace.SpanFromContext(ctx).TracerProvider().Tracer(schema.Scope).Start(ctx, "compile calculator",
		trace.WithAttributes(append(schema.Names("", "", path), schema.Kind.String(schema.KindSetup))...))
	c, err := open(ctx, path, options)
	schema.End(span, err)
	return c, err
}

func open(ctx context.Context, path string, options Options) (*Calculator, error) {
	if options.Timeout < 0 || options.Memory < 0 {
		return nil, &groth16.InputError{Err: errors.New("a calculator's limits must not be negative")}
	}
	c := &Calculator{path: path, symbols: []string{options.Symbols}, timeout: cmp.Or(options.Timeout, defaultTimeout)}
	c.log.Writer = options.Log
	file, err := inputfile.Await(ctx, func() ([]byte, error) { return inputfile.Read(path, readProgram) })
	if err == nil && inputfile.Describe(file) == inputfile.Graph {
		err = c.openGraph(file, options)
	} else if err == nil {
		err = c.openWasm(ctx, file, options)
	}
	if _, isLimit := errors.AsType[machine.ResourceError](err); isLimit {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err != nil {
		return nil, cmp.Or[error](context.Cause(ctx), &groth16.InputError{Path: path, Err: err})
	}
	if options.Symbols == "" { // circom writes name.sym and name_js/name.wasm
		dir, name := filepath.Dir(path), strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))+".sym"
		c.symbols = []string{filepath.Join(dir, name), filepath.Join(dir, "..", name)}
	}
	return c, nil
}

func readProgram(file io.Reader, size int64) ([]byte, error) {
	r := bufio.NewReader(file)
	head, _ := r.Peek(inputfile.HeadSize)
	if kind := inputfile.Describe(head); kind != inputfile.Wasm && kind != inputfile.Graph {
		return nil, inputfile.WrongKind(head, inputfile.Wasm+" or "+inputfile.Graph)
	}
	return inputfile.ReadAtMost(r, size, maxProgramSize)
}

// Info describes a calculator.
type Info struct {
	Curve     curve.Curve
	Variables int // the witness's length, with the constant one
	Inputs    int // the values that an input gives
	// Working is the memory that one calculation takes beside its witness, and Program
	// is that of the traced program or the graph, which all calculations share.
	Working, Program int64
}

// Info describes the calculator.
func (c *Calculator) Info() Info {
	return Info{Curve: c.shape.Curve, Variables: c.shape.Variables, Inputs: c.shape.Inputs, Working: c.working, Program: c.program}
}

// Untraced returns a warning that says why, if the calculator could not be traced and
// every calculation runs on wazero. Otherwise it returns nil.
func (c *Calculator) Untraced() error {
	if c.untraced == nil {
		return nil
	}
	return fmt.Errorf("the calculator could not be traced, so it runs on wazero, which is far slower: %w", c.untraced)
}

// Check returns an error unless the calculator has the curve and length of key.
func (c *Calculator) Check(key *groth16.ProvingKey) error {
	var cause error
	if p := c.shape; p.Curve != key.Curve {
		cause = fmt.Errorf("the calculator is for %v but the key is for %v", p.Curve, key.Curve)
	} else if p.Variables != key.Variables {
		cause = fmt.Errorf("the calculator gives %d values but the key has %d variables: they are of different circuits", p.Variables, key.Variables)
	}
	return binfile.Blame(c.path, cause)
}
