package machine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/stages/calculator/internal/printer"
	"github.com/provegraph/provegraph/stages/calculator/internal/signals"
	"github.com/provegraph/provegraph/stages/calculator/internal/wasm"
)

const (
	pageSize   = wasm.PageSize
	scalarSize = arith.ScalarSize
)

// Config has a calculator's limits, which must be set.
type Config struct {
	Timeout  time.Duration // of a question about the circuit
	Memory   int64         // of one instance
	CacheDir string        // this calculator's own directory, or empty
}

// Program is a compiled calculator. It is safe for concurrent use until it is closed.
type Program struct {
	signals.Shape

	config Config
	engine *engine

	asking sync.Mutex
	probe  *instance     // says what size a signal has, and never calculates
	sizes  signals.Table // of the signals found so far
}

// Compile compiles code that package wasm has read, and asks it about its circuit.
func Compile(ctx context.Context, code []byte, config Config) (*Program, error) {
	e, err := compile(ctx, code, config.CacheDir)
	if err != nil {
		return nil, err
	}
	p := &Program{config: config, engine: e, sizes: signals.Table{}}
	if err := p.describe(ctx); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Program) describe(ctx context.Context) (err error) {
	initial := int64(p.engine.calculator.ExportedMemories()["memory"].Min()) * pageSize
	ctx, cancel := Limit(ctx, p.config.Timeout)
	defer cancel()
	if p.probe, err = p.instantiate(ctx, &printer.Printer{Log: &printer.Log{}}); err != nil {
		return err
	}
	in := p.probe
	version, words := in.call(ctx, "getVersion"), in.call(ctx, "getFieldNumLen32")
	p.Variables, p.Inputs = int(in.call(ctx, "getWitnessSize")), int(in.call(ctx, "getInputSize"))
	in.call(ctx, "getRawPrime")
	p.Curve = signals.CurveOf(in.sharedValue().Big())
	switch {
	case in.err != nil:
		return in.err
	case version != 2:
		return fmt.Errorf("it is a calculator from circom %d, and only circom 2 is supported", version)
	case p.Curve == 0 || words != scalarSize/4:
		return signals.ErrField
	case p.Variables < 1 || p.Inputs < 0 || int64(max(p.Variables, p.Inputs)) > initial/scalarSize:
		return errors.New("it is damaged: it claims more signals than its memory holds")
	case in.module.ExportedFunction("getInputSignalSize") == nil:
		p.sizes, err = in.tableOfSizes(p.Inputs)
	}
	return err
}

// Limit starts the clock of a time limit.
func Limit(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, timeout, ResourceError{fmt.Errorf("the calculator was stopped at its time limit of %v", timeout)})
}

// SignalSize returns how many values an input signal has, or 0 if there is none
// of that name.
func (p *Program) SignalSize(name string) (int, error) {
	p.asking.Lock()
	defer p.asking.Unlock()
	h := signals.Hash(name)
	if place, known := p.sizes[h]; known || p.probe.module.ExportedFunction("getInputSignalSize") == nil {
		return place.Size, nil
	}
	ctx, cancel := Limit(context.Background(), p.config.Timeout)
	defer cancel()
	size := int(int32(p.probe.call(ctx, "getInputSignalSize", h>>32, uint64(uint32(h)))))
	if size <= 0 {
		return 0, p.probe.err
	}
	p.sizes[h] = signals.Place{Size: size}
	return size, nil
}

// Run calculates the witness of a complete input, in an instance of its own.
func (p *Program) Run(ctx context.Context, input []signals.Signal, dst []curve.Scalar, to *printer.Printer) error {
	in, err := p.instantiate(ctx, to)
	if err != nil {
		return err
	}
	defer in.close()

	in.call(ctx, "init", 0)
	for _, signal := range input {
		h := signals.Hash(signal.Name)
		for i, value := range signal.Values {
			in.setSharedValue(value)
			in.call(ctx, "setInputSignal", h>>32, uint64(uint32(h)), uint64(i)) // the last one runs the circuit
		}
	}
	if err := in.copyWitness(ctx, dst); err != nil {
		return err
	}
	r := arith.ID(p.Curve).Fr().Modulus()
	for i := range dst {
		if !dst[i].Less(r) {
			return Fault{fmt.Errorf("the calculator is damaged: its value %d is outside the field", i)}
		}
	}
	return nil
}

// Close frees the compiled code. No run may be under way.
func (p *Program) Close() error {
	if p.probe != nil {
		p.probe.close()
	}
	return p.engine.close()
}
