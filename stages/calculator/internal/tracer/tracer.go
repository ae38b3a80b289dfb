// Package tracer compiles a circom calculator into programs of field operations.
//
// Nearly all of a calculator's work is loop counters, addresses and copies, none of
// which depend on the inputs. The tracer interprets each function and template with the
// inputs unknown, once for each set of constant arguments. It records only the operations on
// unknown values, as a routine that the other calls with those constants share.
//
// Control flow that depends on an input is handled in three ways:
//
//   - Both arms of an if are traced, each under a guard, and their writes are merged with
//     selects. What follows an early return is such an arm too.
//   - In a function, the trace assumes that a loop ends as soon as its condition is
//     unknown. For an input that does not end it there, the interpreter runs the call.
//   - A function or a template that has an unknown index, and a template that has such
//     a loop, are always interpreted. That template's components are traced on their own.
//
// The caller runs the real calculator to get the witness of a circuit that relies on an
// index out of range or a variable that was never assigned.
package tracer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/cache"
	"github.com/provegraph/provegraph/stages/calculator/internal/lowered"
	"github.com/provegraph/provegraph/stages/calculator/internal/machine"
	"github.com/provegraph/provegraph/stages/calculator/internal/number"
	"github.com/provegraph/provegraph/stages/calculator/internal/printer"
	"github.com/provegraph/provegraph/stages/calculator/internal/program"
	"github.com/provegraph/provegraph/stages/calculator/internal/signals"
	"github.com/provegraph/provegraph/stages/calculator/internal/wasm"
)

// Config has the limits of a [Calculator], and where its trace is kept.
type Config struct {
	Memory      int64         // of one calculation
	TraceMemory int64         // of tracing
	Timeout     time.Duration // of tracing
	CacheDir    string
}

// A Calculator is a traced calculator. It is safe for concurrent use.
type Calculator struct {
	result
	module *lowered.Module
	memory int64
	pool   *program.Pool
}

// result is what tracing makes of a calculator.
type result struct {
	signals.Shape
	signals.Table
	Program *program.Program
	sites   []site           // by request
	entries map[uint32]entry // by template
	failure string           // why it cannot be traced
}

// Open traces a calculator, or finds the outcome of that in the cache. An error says why it
// cannot be traced.
func Open(ctx context.Context, source *wasm.Module, config Config) (*Calculator, error) {
	module, err := lowered.Open(source)
	if err != nil {
		return nil, err
	}
	c := &Calculator{module: module, memory: config.Memory}
	entry := cache.Find(config.CacheDir, fmt.Sprint("trace ", config.Memory, config.TraceMemory), source.Code)
	if kept := cache.Load[result](entry); kept != nil {
		c.result = *kept
	} else {
		limited, cancel := machine.Limit(ctx, config.Timeout)
		defer cancel()
		if err := c.trace(limited, config); err != nil {
			if _, isShortage := errors.AsType[syscall.Errno](err); isShortage || limited.Err() != nil {
				return nil, err // a machine that is less busy may do better
			}
			c.result = result{failure: err.Error()}
		}
		cache.Store(entry, &c.result)
	}
	if c.failure != "" {
		return nil, errors.New(c.failure)
	}
	c.pool = program.NewPool(c.Program, c.Curve, c.newRunner)
	return c, nil
}

func (c *Calculator) trace(ctx context.Context, config Config) (err error) {
	m := &interpreter{memory: memory{module: c.module}, field: number.NewField(c.module.Curve), ctx: ctx}
	defer m.release()
	defer catch(&err)
	m.load(m.field, config.Memory)
	all := &tracing{
		m: m, budget: config.TraceMemory, callees: map[string]*callee{},
		open: map[uint32]int{}, inputs: map[uint32]uint32{}, interpreted: map[uint32]bool{},
	}
	t := all.begin(c.module.Signals - cellSize)
	firstInput := c.describe(m)
	wires := c.readWires(m)
	t.Output(0, program.One)
	for i := range c.Inputs {
		t.set(firstInput+uint32(i)*cellSize, t.Param(i))
	}
	if m.start(c.module.Main, c.module.Signals) != returned {
		return errors.New("it rejects every input")
	}
	root := t.end(c.Inputs, nil)
	var entries []*program.Routine
	c.entries, entries = all.traceEntries()
	c.sites = all.sites
	m.release()
	c.Program, err = program.Link(m.field, root, wires, c.Variables, all.budget-all.spent, entries...)
	return err
}

// describe asks the calculator about its circuit, and returns the address of its first input.
func (c *Calculator) describe(m *interpreter) uint32 {
	const valueSize = 40 // the table of inputs follows the value that the host reads
	module := c.module
	c.Shape = signals.Shape{Curve: module.Curve, Variables: int(m.export("getWitnessSize", 0)), Inputs: int(m.export("getInputSize", 0))}
	address := m.export("getSharedRWMemoryStart", 0) + valueSize
	at := slices.IndexFunc(module.Data, func(s wasm.Segment) bool { return s.Address == address })
	count := int(module.NextRecord-module.Signals)/cellSize + 1
	if at < 0 || m.export("getVersion", 0) != 2 || c.Variables < 1 || c.Variables > count {
		stop(errLayout)
	}
	_, hasSizes := module.Exports["getInputSignalSize"]
	table, first, err := signals.ReadTable(module.Data[at].Bytes, hasSizes, c.Inputs)
	if err != nil || c.Inputs > 0 && (first < 1 || first+c.Inputs > count) {
		stop(errLayout)
	}
	c.Table = table
	return module.Signals + uint32(first-1)*cellSize
}

// readWires returns, for each signal, its wire plus 1, or 0 if it has none.
func (c *Calculator) readWires(m *interpreter) []uint32 {
	wires := make([]uint32, len(m.assigned))
	for wire := range uint32(c.Variables) {
		m.copied = 0
		m.export("getWitness", wire)
		signal := m.signalAt(max(m.shown, m.copied)) // it shows the signal, or a copy below all signals
		if wires[signal] != 0 {
			stop(errLayout)
		}
		wires[signal] = wire + 1
	}
	return wires
}

// WorkingBytes returns the memory of one calculation, without its witness and the variables of what is interpreted.
func (c *Calculator) WorkingBytes() int64 {
	bytes, initial := c.Program.WorkingBytes(), int64(c.module.Pages)*wasm.PageSize
	switch {
	case c.Program.Interprets():
		bytes += initial
	case slices.ContainsFunc(c.sites, func(s site) bool { return s.Kind == runFunction }):
		bytes += initial - int64(c.module.NextRecord)
	}
	return bytes
}

// Run calculates the witness of a complete input. If the circuit rejects that, the error is the one that package machine gives.
func (c *Calculator) Run(ctx context.Context, input []signals.Signal, witness []curve.Scalar, p *printer.Printer) error {
	err := c.pool.Run(ctx, c.Arrange(input, c.Inputs), witness, p)
	failure, ok := errors.AsType[*program.Failure](err)
	if !ok {
		return err
	}
	var trail machine.Trail
	for _, at := range failure.Places {
		if at != 0 {
			trail.Add(fmt.Sprintf("%s line: %d", c.module.Message(uint32(at%pastLine>>32)), uint32(at)))
		}
	}
	if at := failure.Places[0]; at&atDivision != 0 {
		return trail.Division(at&pastLine != 0)
	}
	return trail.Assertion()
}

// Close frees its memory. No calculation may be under way.
func (c *Calculator) Close() error { return c.pool.Close() }
