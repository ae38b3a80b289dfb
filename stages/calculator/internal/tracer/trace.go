package tracer

import (
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/internal/units"
	"github.com/provegraph/provegraph/stages/calculator/internal/lowered"
	"github.com/provegraph/provegraph/stages/calculator/internal/number"
	"github.com/provegraph/provegraph/stages/calculator/internal/program"
)

// The marks that a cell has only during a trace.
const (
	unassigned = number.Reserved     // a signal that the trace has not written
	unknown    = number.Reserved + 1 // plus the node that computes it
)

// A trace records what one component does, with everything that it contains.
type trace struct {
	*program.Builder
	*findings
	m       *interpreter
	routine routine
	budget  int64 // of memory

	// path is the condition under which a calculation gets to where the trace is.
	path program.Node
	// logged is the printer's position there.
	logged program.Node

	forks   int     // how many Ifs on unknown values are open
	journal journal // of the cells that their arms have written
	spent   int     // turns of loops since the path was last certain
	// calls has the path on which each function's innermost open call was made.
	calls map[uint32]program.Node

	written []uint32 // the signals' addresses, in order
	starts  []uint32 // the address of each component's signals
	// inMemory is whether the runner's memory may have signals that the trace has not.
	inMemory bool
	// stored is how many written signals have been put there, or -1 if none are wanted.
	stored int
}

// findings are what the traces of one calculator learn about its templates and functions.
type findings struct {
	interpreted map[uint32]bool   // those that are not worth another try
	inputs      map[uint32]uint32 // how many a template has
}

func (m *interpreter) newTrace(found *findings, budget int64) *trace {
	t := &trace{
		Builder: program.NewBuilder(m.field), findings: found, m: m, budget: budget,
		path: program.One, calls: map[uint32]program.Node{}, stored: -1,
	}
	t.logged = t.Ask(askPosition, 0, program.Zero, program.Zero)
	m.pop(m.stack, m.filled-m.stack) // a node of an earlier trace would mean something else in this one
	m.trace, m.watch = t, m.module.NextRecord
	m.setWord(m.module.NextRecord, m.module.NextRecord+4)
	return t
}

func (t *trace) checkMemory() {
	if t.Bytes()+int64(t.m.filled)+int64(len(t.journal.changes))*2*cellSize > t.budget {
		stop(fmt.Errorf("tracing it reached the memory limit of %s", units.Bytes(t.budget)))
	}
}

// node returns the value of a cell.
func (t *trace) node(address uint32) program.Node { return t.nodeOf(address, t.m.cell(address)) }

// nodeOf returns the value of v, which was read from address.
func (t *trace) nodeOf(address uint32, v *number.Value) program.Node {
	switch {
	case v.Small >= unknown:
		return program.Node(v.Small - unknown)
	case v.Small != unassigned:
		return t.Constant(v)
	case t.inMemory:
		return t.Ask(askSignal, address-t.m.module.Signals, program.Zero, program.Zero)
	}
	return program.Zero
}

func (t *trace) set(address uint32, n program.Node) {
	if cell, v := t.m.write(address), t.Value(n); v != nil {
		cell.Set(v)
	} else {
		cell.Small = unknown + int64(n)
	}
}

// note is called before a cell below the interpreter's watch is written.
func (t *trace) note(address uint32) {
	if address >= t.m.module.Signals && address < t.m.module.NextRecord {
		t.written = append(t.written, address)
	}
	if t.forks > 0 {
		t.journal.note(address, t.m.cell(address))
	}
}

func (t *trace) apply(op number.Op, to, a, b uint32) {
	x, y := t.node(a), t.node(b)
	if traps(op) {
		t.Require(t.path, t.Apply(number.Neq, y, program.Zero))
	}
	t.set(to, t.Apply(op, x, y))
}

func (t *trace) log(isText bool, text string) {
	if isText {
		t.logged = t.Effect(logText, uint32(len(t.routine.Texts)), t.path, program.Zero)
		t.routine.Texts = append(t.routine.Texts, text)
	} else {
		t.logged = t.Effect(logValue, 0, t.path, t.node(t.m.shown))
	}
}

// enter traces a call of a creator, a template or a function.
func (t *trace) enter(f *frame) flow {
	switch f.code.Role {
	case lowered.Function:
		return t.function(f)
	case lowered.Template:
		return t.component(f)
	}
	flow := t.m.run(f, 0, noJoin)
	t.inputs[f.index+1] = t.m.word(f.result + lowered.RecordInputs)
	return flow
}

// component traces a template's run. If that gets stuck, it takes back what the run
// did, and leaves the component to the interpreter.
func (t *trace) component(f *frame) flow {
	start := t.m.word(f.registers[1] + lowered.RecordSignals)
	t.starts = append(t.starts, start)
	if !t.interpreted[f.index] {
		effects, path, logged, written, starts, stored := t.Effects(), t.path, t.logged, len(t.written), len(t.starts), t.stored
		if flow := t.m.run(f, 0, noJoin); flow != stuck {
			for ; t.stored >= 0 && t.stored < len(t.written); t.stored++ {
				t.store(t.written[t.stored])
			}
			return flow
		}
		t.KeepEffects(effects)
		t.unassign(written)
		t.path, t.logged, t.starts, t.stored, t.interpreted[f.index] = path, logged, t.starts[:starts], stored, true
	}
	// A component's signals are its outputs, then its inputs, and then the rest.
	inputs := start
	for inputs < t.m.module.NextRecord && t.m.cell(inputs).Small == unassigned {
		inputs += cellSize
	}
	for i := range min(t.inputs[f.index], (t.m.module.NextRecord-inputs)/cellSize) {
		t.store(inputs + i*cellSize)
	}
	t.logged = t.Effect(runComponent, t.site(site{Function: f.index, Start: start - t.m.module.Signals}), program.Zero, program.Zero)
	t.inMemory, f.result = true, 0
	return returned
}

// store copies a signal to the runner's memory.
func (t *trace) store(address uint32) {
	if t.m.cell(address).Small != unassigned {
		t.Effect(storeSignal, address-t.m.module.Signals, t.node(address), program.Zero)
	}
}

// unassign takes back all but the first n writes of signals.
func (t *trace) unassign(n int) {
	for _, address := range t.written[n:] {
		t.m.cell(address).Small = unassigned
	}
	t.written = t.written[:n]
}

func (t *trace) site(s site) uint32 {
	t.routine.Sites = append(t.routine.Sites, s)
	return uint32(len(t.routine.Sites) - 1)
}

// finish compiles the trace, and leaves the signals ready for the next.
func (t *trace) finish() *routine {
	t.checkMemory()
	t.unassign(0)
	slices.Sort(t.starts)
	for i := range t.routine.Sites {
		s := &t.routine.Sites[i]
		if next, _ := slices.BinarySearch(t.starts, t.m.module.Signals+s.Start+1); next < len(t.starts) {
			s.End = t.starts[next] - t.m.module.Signals
		}
	}
	r := t.routine
	var err error
	if r.Program, err = t.Compile(); err != nil {
		stop(err)
	}
	return &r
}
