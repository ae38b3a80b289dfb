package tracer

import (
	"encoding/binary"
	"errors"
	"maps"
	"math/bits"
	"slices"

	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/stages/calculator/internal/lowered"
	"github.com/provegraph/provegraph/stages/calculator/internal/number"
	"github.com/provegraph/provegraph/stages/calculator/internal/program"
)

// A callee is a function or a template with one set of constant arguments.
type callee struct {
	routine *program.Routine
	flow    flow     // returned, or ended if it always fails
	outputs []uint32 // the offsets of the signals that are a template's results
}

// signature returns what tells a call from those that need another routine, and its unknown arguments.
func signature(function, results uint32, arguments []number.Value) (key []byte, args []program.Node) {
	key = binary.AppendUvarint(binary.AppendUvarint(make([]byte, 0, 2*len(arguments)+16), uint64(function)), uint64(results))
	for i := range arguments {
		v := &arguments[i]
		key = binary.AppendUvarint(key, bits.RotateLeft64(uint64(min(v.Small, unknown)), 2)) // which makes the marks short
		if v.Small == number.Large {
			key = append(key, arith.View[byte](v.Big[:])...)
		} else if v.Small >= unknown {
			args = append(args, program.Node(v.Small-unknown))
		}
	}
	return key, args
}

// declare makes the unknown ones of the arguments the trace's parameters.
func (t *trace) declare(arguments []number.Value) {
	for i := range arguments {
		if arguments[i].Small >= unknown {
			t.params = append(t.params, t.Param(len(t.params)))
			t.put(&arguments[i], t.params[len(t.params)-1])
		}
	}
}

func (t *trace) remember(key []byte, c *callee) {
	t.callees[string(key)] = c
	t.spent += int64(len(key))
}

func (t *trace) callFunction(f *frame) flow {
	m, result, results := t.m, f.registers[1], f.registers[2]
	arguments := m.cells(f.base, min(f.code.FrameSize, m.filled-f.base)/cellSize)
	for len(arguments) > 0 && arguments[len(arguments)-1].Small == number.Garbage { // the caller has not written it
		arguments = arguments[:len(arguments)-1]
	}
	if !slices.ContainsFunc(arguments, func(v number.Value) bool { return v.Small >= unknown }) {
		// Its results are constants, so there is nothing to call.
		t.Enter(f.place)
		defer t.Leave()
		return m.run(f, 0, noJoin)
	}
	key, args := signature(f.index, results, arguments)
	c := t.callees[string(key)]
	if c == nil {
		c = t.traceFunction(site{Kind: runFunction, Function: f.index, Results: results, Arguments: slices.Clone(arguments)}, len(args))
		t.remember(key, c)
	}
	for i, n := range t.Call(c.routine, args, 0, f.place) {
		t.set(result+uint32(i)*cellSize, n)
	}
	return c.flow
}

func (all *tracing) traceFunction(s site, params int) *callee {
	// A recursion whose depth depends on an input would have no end.
	if outer, isOpen := all.open[s.Function]; !isOpen || outer == all.uncertain {
		all.open[s.Function] = all.uncertain
		if !isOpen {
			defer delete(all.open, s.Function)
		}
		t, top := all.begin(0), all.m.word(lowered.StackPointer)
		t.awaited, t.site = true, s
		t.declare(s.Arguments)
		t.params = append(t.params, t.request(site{Kind: askPosition, Results: 1}, nil)...)
		cells, flow := all.m.invoke(s.Function, s.Results, s.Arguments)
		results := make([]program.Node, len(cells))
		for i := range cells {
			results[i] = t.nodeOf(0, &cells[i])
		}
		all.m.pop(top, s.Results*cellSize)
		if routine := t.end(params, results); flow != stuck {
			return &callee{routine: routine, flow: flow}
		}
	}
	return &callee{routine: all.routineOf(s, params), flow: returned}
}

// escape has the interpreter run the function from its start, without printing anything twice.
func (t *trace) escape() {
	s := t.site
	s.Rewinds = true
	for i, n := range t.request(s, t.params) {
		t.set(t.function.base-(s.Results-uint32(i))*cellSize, n)
	}
}

func (t *trace) callTemplate(f *frame) flow {
	// A component's signals are its outputs, then its inputs, and then the rest.
	m, count := t.m, t.inputs[f.index]
	start := m.word(f.registers[1] + lowered.RecordSignals)
	outputs := (m.module.NextRecord - start) / cellSize
	if count > 0 {
		outputs = uint32(slices.Index(m.assigned[m.signalAt(start):], true))
	}
	inputs := m.cells(start+outputs*cellSize, count)
	key, args := signature(f.index, 0, inputs)
	c := t.callees[string(key)]
	t.giveSignals()
	if c == nil {
		c = t.traceTemplate(f, start, site{Kind: runTemplate, Function: f.index, Results: outputs, Arguments: slices.Clone(inputs)}, len(args))
		t.remember(key, c)
	}
	for i, n := range t.Call(c.routine, args, (start-t.base)/cellSize, f.place) {
		m.assign(start + c.outputs[i])
		t.put(m.cell(start+c.outputs[i]), n)
	}
	return c.flow
}

func (all *tracing) traceTemplate(f *frame, start uint32, s site, params int) *callee {
	if !all.interpreted[f.index] {
		t, inputs := all.begin(start), all.m.cells(start+s.Results*cellSize, uint32(len(s.Arguments)))
		t.declare(inputs)
		c := t.endTemplate(all.m.run(f, 0, noJoin), start+s.Results*cellSize)
		copy(inputs, s.Arguments)
		if c.flow != stuck {
			return c
		}
	}
	if len(s.Arguments) == 0 {
		stop(errors.New("a template without inputs has a loop or an index that is not known"))
	}
	all.interpreted[f.index] = true
	c := &callee{routine: all.routineOf(s, params), flow: returned}
	for i := range s.Results {
		c.outputs = append(c.outputs, i*cellSize)
	}
	return c
}

// endTemplate makes results of the component's own signals that lie below limit.
func (t *trace) endTemplate(flow flow, limit uint32) *callee {
	c := &callee{flow: flow}
	var results []program.Node
	for _, address := range t.written {
		if address < min(limit, t.firstChild) {
			c.outputs, results = append(c.outputs, address-t.base), append(results, t.node(address))
		}
	}
	c.routine = t.end(len(t.params)+len(t.signals), results)
	return c
}

// An entry is the routine of a template whose components an interpreted one runs.
type entry struct {
	index           int
	params, results []uint32 // the offsets of their signals
}

// traceEntries has no caller to show where a template's inputs are, so it takes any signal that is read while blank for one.
func (all *tracing) traceEntries() (entries map[uint32]entry, routines []*program.Routine) {
	m, entries := all.m, map[uint32]entry{}
	for done := map[uint32]bool{}; len(done) < len(all.interpreted); {
		for _, parent := range slices.Sorted(maps.Keys(all.interpreted)) {
			if done[parent] {
				continue
			}
			done[parent] = true
			for _, in := range m.code(parent).Instructions {
				template := in.N + 1
				if _, isTraced := entries[template]; isTraced || in.Op != lowered.Call || !m.module.IsTemplate(template) || all.interpreted[template] {
					continue
				}
				if e, c := all.traceEntry(template); c.flow == stuck {
					all.interpreted[template] = true
				} else {
					e.index, routines = len(routines), append(routines, c.routine)
					entries[template] = e
				}
			}
		}
	}
	return entries, routines
}

func (all *tracing) traceEntry(template uint32) (entry, *callee) {
	m := all.m
	for address := m.module.Signals; m.blank != unassigned && m.isSignal(address); address += cellSize {
		m.cell(address).Small = unassigned
	}
	m.blank = unassigned
	m.dropRecords()
	t := all.begin(m.module.Signals)
	t.awaited, t.signals = true, map[uint32]program.Node{}
	c := t.endTemplate(m.start(template, t.base), m.module.NextRecord)
	params := slices.SortedFunc(maps.Keys(t.signals), func(a, b uint32) int { return int(t.signals[a]) - int(t.signals[b]) })
	for i := range params {
		params[i] -= t.base
	}
	return entry{params: params, results: c.outputs}, c
}
