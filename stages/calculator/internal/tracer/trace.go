package tracer

import (
	"fmt"

	"github.com/provegraph/provegraph/internal/units"
	"github.com/provegraph/provegraph/stages/calculator/internal/lowered"
	"github.com/provegraph/provegraph/stages/calculator/internal/number"
	"github.com/provegraph/provegraph/stages/calculator/internal/program"
)

// The marks that a cell has only during a trace.
const (
	unassigned = number.Reserved     // a blank signal, while entries are traced
	unknown    = number.Reserved + 1 // plus the node that computes it
)

// A routine is left to the interpreter after so many turns of loops on a path that is not certain, since
// those may have no end. So is a function whose trace takes so many bytes.
const maxUncertainTurns, maxFunctionBytes = 1 << 20, 256 << 20

// tracing is what the traces of one calculator share.
type tracing struct {
	m      *interpreter
	budget int64 // of memory
	spent  int64 // by all traces but the one in hand

	callees     map[string]*callee // by signature
	sites       []site
	uncertain   int               // how many arms are open, in all traces
	open        map[uint32]int    // how many were at each function's innermost open call
	inputs      map[uint32]uint32 // how many a template has
	interpreted map[uint32]bool   // the templates that cannot be traced
}

// A trace records what one function or template does, apart from the routines that it calls.
type trace struct {
	*program.Builder
	*tracing
	outer *trace
	watch uint32 // the outer trace's

	// awaited is set until the call that it is to record has begun.
	awaited bool
	// A function's trace has these, with which it can hand the call over to the interpreter.
	function *frame
	site     site
	params   []program.Node

	base       uint32   // the address of its signals
	firstChild uint32   // and of those of its first component
	written    []uint32 // the addresses of the signals that it has set
	given      int      // how many of those the builder has
	touched    int      // how many signals were before it began
	// signals is an entry's. It has a parameter for each signal that is read while blank.
	signals map[uint32]program.Node

	forks   int     // how many arms are open
	journal journal // of the cells that they have written
	turns   int     // of loops, since the path was last certain
}

// begin starts a trace, and sets the one in hand aside.
func (all *tracing) begin(base uint32) *trace {
	m := all.m
	t := &trace{
		Builder: program.NewBuilder(m.field), tracing: all, outer: m.trace, watch: m.watch,
		base: base, firstChild: m.module.NextRecord, touched: len(m.touched),
	}
	if t.outer != nil {
		all.spent += t.outer.Bytes()
	}
	m.trace, m.watch = t, m.module.NextRecord
	return t
}

// end returns the routine, and goes back to the outer trace. A node of this one would mean something else there.
func (t *trace) end(params int, results []program.Node) *program.Routine {
	t.giveSignals()
	t.checkMemory()
	t.spent += t.Bytes()
	if t.outer != nil {
		t.spent -= t.outer.Bytes()
	}
	t.m.unassign(t.touched)
	t.m.trace, t.m.watch = t.outer, t.watch
	return t.Finish(params, results)
}

func (t *trace) checkMemory() {
	if t.spent+t.Bytes()+int64(t.m.filled-t.m.stack)+int64(len(t.journal.changes))*2*cellSize > t.budget {
		stop(fmt.Errorf("tracing it reached the memory limit of %s", units.Bytes(t.budget)))
	}
}

// overspent is asked at each turn of a loop.
func (t *trace) overspent() bool {
	t.turns++
	if t.uncertain == 0 {
		t.turns = 0
	}
	return t.turns > maxUncertainTurns || t.function != nil && t.Bytes() > maxFunctionBytes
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
	case t.signals != nil && t.signals[address] == program.Zero:
		t.signals[address] = t.Param(len(t.signals))
	}
	return t.signals[address]
}

func (t *trace) put(cell *number.Value, n program.Node) {
	if v := t.Value(n); v != nil {
		cell.Set(v)
	} else {
		cell.Small = unknown + int64(n)
	}
}

func (t *trace) set(address uint32, n program.Node) { t.put(t.m.write(address), n) }

// note is called before a cell below the interpreter's watch is written.
func (t *trace) note(address uint32) {
	switch {
	case address < t.m.module.Signals: // scratch, which is written before each use
	case t.forks > 0:
		t.journal.note(address, t.m.cell(address))
	case t.m.isSignal(address):
		t.giveSignals()
		t.m.assign(address)
		t.written = append(t.written, address)
	}
}

// giveSignals tells the builder of the signals that have been written since the last time.
func (t *trace) giveSignals() {
	for _, address := range t.written[t.given:] {
		t.Output((address-t.base)/cellSize, t.node(address))
	}
	t.given = len(t.written)
}

func (t *trace) apply(op number.Op, at program.Place, to, a, b uint32) {
	x, y := t.node(a), t.node(b)
	if traps(op) {
		t.Require(y, at)
	}
	t.set(to, t.Apply(op, x, y))
}

// routineOf returns the routine that has the runner serve a site.
func (all *tracing) routineOf(s site, params int) *program.Routine {
	all.sites = append(all.sites, s)
	all.spent += int64(len(s.Arguments)) * cellSize
	return program.Request{
		ID: uint32(len(all.sites) - 1), Params: params, Results: int(s.Results), Optional: s.Kind == askPosition, SetsSignals: s.Kind == runTemplate,
	}.Routine()
}

func (t *trace) request(s site, args []program.Node) []program.Node {
	return t.Call(t.routineOf(s, len(args)), args, 0, 0)
}

// enter traces a call of a creator, a template or a function.
func (t *trace) enter(f *frame) flow {
	switch role := f.code.Role; {
	case role == lowered.Creator:
		if !t.awaited {
			t.firstChild = min(t.firstChild, f.registers[1])
		}
		flow := t.m.run(f, 0, noJoin)
		t.inputs[f.index+1] = t.m.word(f.result + lowered.RecordInputs)
		return flow
	case t.awaited:
		t.awaited = false
		if role == lowered.Function {
			t.function = f
		}
		return t.m.run(f, 0, noJoin)
	case role == lowered.Function:
		return t.callFunction(f)
	}
	return t.callTemplate(f)
}
