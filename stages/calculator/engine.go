package calculator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/semaphore"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/cache"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/internal/units"
	"github.com/provegraph/provegraph/stages/calculator/internal/machine"
	"github.com/provegraph/provegraph/stages/calculator/internal/printer"
	"github.com/provegraph/provegraph/stages/calculator/internal/signals"
	"github.com/provegraph/provegraph/stages/calculator/internal/tracer"
	"github.com/provegraph/provegraph/stages/calculator/internal/wasm"
	"github.com/provegraph/provegraph/stages/calculator/internal/witnesscalc"
)

// An engine is a way to run a calculator.
type engine interface {
	SignalSize(name string) (int, error)
	Run(ctx context.Context, input []signals.Signal, witness []curve.Scalar, p *printer.Printer) error
	Close() error
}

const (
	maxMemory = 1 << 32
	// By default a calculation's variables may take a quarter of what its signals do, and a
	// trace eight times as much as they do, or at least these many bytes.
	minGrowth, minTraceMemory = 64 << 20, 1 << 30
)

func (c *Calculator) openGraph(file []byte, options Options) error {
	g, err := witnesscalc.Open(file, options.CacheDir)
	if err != nil {
		return err
	}
	c.engine, c.engineName, c.shape, c.memory = g, schema.EngineGraph, g.Shape, g.Program.WorkingBytes()
	c.working, c.program = c.memory, g.Program.Bytes()
	c.divides = sync.OnceValue(g.Program.Divides)
	return checkMemory(c.memory, cmp.Or(options.Memory, c.memory))
}

func checkMemory(least, limit int64) error {
	if limit < least {
		return machine.ResourceError{Err: fmt.Errorf("the calculator needs at least %s, and its memory limit is %s", units.Bytes(least), units.Bytes(limit))}
	}
	return nil
}

// openWasm traces a calculator, and compiles it for wazero if that fails.
func (c *Calculator) openWasm(ctx context.Context, file []byte, options Options) error {
	module, err := wasm.Read(file)
	if err != nil {
		return err
	}
	initial := int64(min(module.Pages, maxMemory)) * wasm.PageSize
	c.memory = min(cmp.Or(options.Memory, initial+max(initial/4, minGrowth)), maxMemory)
	if err := checkMemory(initial, c.memory); err != nil {
		return err
	}
	c.log.LinePerValue = !module.ImportsFunction("writeBufferMessage")
	c.original = &original{code: module.Code, cacheDir: options.CacheDir, turn: semaphore.NewWeighted(1), config: machine.Config{Timeout: c.timeout, Memory: c.memory}}

	traced, err := tracer.Open(ctx, module, tracer.Config{
		Memory: c.memory, TraceMemory: cmp.Or(options.Memory, max(8*initial, minTraceMemory)), Timeout: c.timeout, CacheDir: options.CacheDir,
	})
	if err == nil {
		c.engine, c.engineName, c.shape = traced, schema.EngineTraced, traced.Shape
		c.working, c.program = traced.WorkingBytes(), traced.Program.Bytes()
		c.divides = sync.OnceValue(traced.Program.Divides)
		return nil
	}
	c.untraced, c.working = err, initial
	p, err := c.original.compiled(ctx)
	if err != nil {
		return err
	}
	c.engine, c.engineName, c.shape, c.original = p, schema.EngineWazero, p.Shape, nil
	return nil
}

// original is a traced calculator's own code, which is compiled when it is first needed.
type original struct {
	code     []byte
	cacheDir string
	config   machine.Config

	turn    *semaphore.Weighted // a mutex that a cancelled caller can stop waiting for
	program *machine.Program
}

func (o *original) compiled(ctx context.Context) (_ *machine.Program, err error) {
	if o.turn.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer o.turn.Release(1)
	if o.program == nil {
		o.config.CacheDir = cache.Find(o.cacheDir, "calculator", o.code).Dir()
		if o.program, err = machine.Compile(ctx, o.code, o.config); err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
	}
	return o.program, nil
}

var errClosed = errors.New("the calculator is closed")

func (c *Calculator) signalSize(name string) (int, error) {
	c.life.RLock()
	defer c.life.RUnlock()
	if c.closed {
		return 0, errClosed
	}
	return c.engine.SignalSize(name)
}

// run calculates a witness. If the trace cannot follow an input, the original runs it.
func (c *Calculator) run(ctx context.Context, input []signals.Signal, witness []curve.Scalar) error {
	if !c.life.TryRLock() { // Close has been called, and may be waiting for a calculation in lockstep with this one
		return errClosed
	}
	defer c.life.RUnlock()
	switch {
	case c.closed:
		return errClosed
	case len(witness) != c.shape.Variables:
		return fmt.Errorf("cannot calculate %d witness values into room for %d", c.shape.Variables, len(witness))
	}
	span, p := trace.SpanFromContext(ctx), &printer.Printer{Log: &c.log}
	span.SetAttributes(schema.Engine.String(c.engineName))
	if c.untraced != nil {
		span.SetAttributes(schema.Untraced.String(c.untraced.Error()))
	}
	limited, cancel := machine.Limit(ctx, c.timeout)
	defer cancel()
	err := c.engine.Run(limited, input, witness, p)
	_, isAssertion := errors.AsType[*machine.Assertion](err)
	_, isDivision := errors.AsType[machine.Fault](err)
	if err == nil || isAssertion || isDivision || c.original == nil || limited.Err() != nil {
		return err
	}
	span.SetAttributes(schema.Engine.String(schema.EngineWazero), schema.Untraced.String("for this input, "+err.Error()))
	program, err := c.original.compiled(ctx)
	if err != nil {
		return err
	}
	p.Position = 0
	again, cancel := machine.Limit(ctx, c.timeout)
	defer cancel()
	return program.Run(again, input, witness, p)
}

// Close waits for the calculations under way, and frees the compiled code. It
// may be called again.
func (c *Calculator) Close() (err error) {
	c.life.Lock()
	defer c.life.Unlock()
	if c.closed {
		return nil
	}
	c.closed = true
	if c.original != nil && c.original.program != nil {
		err = c.original.program.Close()
	}
	return errors.Join(err, c.engine.Close())
}
