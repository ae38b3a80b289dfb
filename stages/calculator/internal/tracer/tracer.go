// Package tracer compiles a circom calculator into programs of field operations.
//
// Nearly all of a calculator's work is loop counters, addresses and copies, none of
// which depend on the inputs. The tracer interprets the calculator once with the
// inputs unknown, and records only the operations on unknown values.
//
// Control flow that depends on an input is handled in three ways:
//
//   - Both arms of an if are traced, and their writes and early returns are merged
//     with selects. Checks and logs in an arm carry its condition.
//   - In a function, the trace assumes that a loop ends as soon as its condition is
//     unknown. For an input that does not end it there, the interpreter runs the call.
//   - A function or a template that has an unknown index, and a template that has such
//     a loop, are always interpreted. That template's components are traced on their own.
//
// A calculation that fails says nothing of where. The caller runs the real calculator
// to find that out, and also to get the witness of a circuit that relies on an index
// out of range or a variable that was never assigned.
package tracer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/stages/calculator/internal/lowered"
	"github.com/provegraph/provegraph/stages/calculator/internal/number"
	"github.com/provegraph/provegraph/stages/calculator/internal/printer"
	"github.com/provegraph/provegraph/stages/calculator/internal/program"
	"github.com/provegraph/provegraph/stages/calculator/internal/signals"
	"github.com/provegraph/provegraph/stages/calculator/internal/wasm"
)

// Config has the limits of a [Calculator], and where its trace is kept.
type Config struct {
	Memory      int64  // of one calculation
	TraceMemory int64  // of tracing
	CacheDir    string // this calculator's own directory, or empty
}

// A Calculator is a traced calculator. It is safe for concurrent use.
type Calculator struct {
	signals.Shape
	signals.Table

	module   *lowered.Module
	memory   int64
	routines map[uint32]*routine // by template

	mutex sync.Mutex
	idle  []*runner
}

// Open traces a calculator, or finds its trace in the cache. An error says why it
// cannot be traced.
func Open(ctx context.Context, source *wasm.Module, config Config) (_ *Calculator, err error) {
	module, err := lowered.Open(source)
	if err != nil {
		return nil, err
	}
	c := &Calculator{module: module, memory: config.Memory}
	m := &interpreter{module: module, field: number.NewField(module.Curve), ctx: ctx}
	defer m.release()
	defer catch(&err)
	m.load(module, m.field, config.Memory)
	found := &findings{interpreted: map[uint32]bool{}, inputs: map[uint32]uint32{}}
	t := m.newTrace(found, config.TraceMemory)
	firstInput := c.describe(m)
	c.routines = readCache(config.CacheDir)
	if c.routines != nil {
		return c, nil
	}
	c.routines = map[uint32]*routine{module.Main: c.traceMain(t, firstInput)}
	c.traceComponents(m, found, config.TraceMemory)
	writeCache(config.CacheDir, c.routines)
	return c, nil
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

func (c *Calculator) traceMain(t *trace, firstInput uint32) *routine {
	m := t.m
	t.checkMemory()
	for address := c.module.Signals; address < c.module.NextRecord; address += cellSize {
		m.cell(address).Small = unassigned
	}
	for i := range c.Inputs {
		t.set(firstInput+uint32(i)*cellSize, t.Input(i))
	}
	if m.start(c.module.Main, c.module.Signals) != returned {
		stop(errors.New("it rejects every input"))
	}
	for wire := range uint32(c.Variables) {
		m.export("getWitness", wire)
		if m.cell(m.shown).Small == number.Garbage {
			stop(program.ErrGarbage)
		}
		t.Output(t.node(m.shown))
	}
	return t.finish()
}

// traceComponents traces the components of each template that is interpreted. Such a
// routine reads its inputs from the runner's memory, and writes all its signals there.
func (c *Calculator) traceComponents(m *interpreter, found *findings, budget int64) {
	for done := map[uint32]bool{}; len(done) < len(found.interpreted); {
		for _, parent := range slices.Sorted(maps.Keys(found.interpreted)) {
			if done[parent] {
				continue
			}
			done[parent] = true
			for _, in := range m.code(parent).Instructions {
				template := in.N + 1
				if in.Op != lowered.Call || !c.module.IsTemplate(template) || m.code(in.N).Role != lowered.Creator ||
					found.interpreted[template] || c.routines[template] != nil {
					continue
				}
				t := m.newTrace(found, budget)
				t.inMemory, t.stored = true, 0
				flow := m.start(template, c.module.Signals)
				if r := t.finish(); flow == returned && !found.interpreted[template] {
					c.routines[template] = r
					budget -= r.Program.Bytes()
				}
			}
		}
	}
}

// Run calculates the witness of a complete input.
func (c *Calculator) Run(ctx context.Context, input []signals.Signal, witness []curve.Scalar, p *printer.Printer) error {
	var r *runner
	c.mutex.Lock()
	if n := len(c.idle); n > 0 {
		r, c.idle = c.idle[n-1], c.idle[:n-1]
	}
	c.mutex.Unlock()
	if r == nil {
		r = c.newRunner()
	}
	if err := r.calculate(ctx, c.Arrange(input, c.Inputs), witness, p); err != nil {
		r.release()
		return err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.idle = append(c.idle, r)
	return nil
}

// Close frees the runners' memory. No calculation may be under way.
func (c *Calculator) Close() error {
	for _, r := range c.idle {
		r.release()
	}
	c.idle = nil
	return nil
}
