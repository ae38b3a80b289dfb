package tracer

import (
	"slices"

	"github.com/provegraph/provegraph/stages/calculator/internal/lowered"
	"github.com/provegraph/provegraph/stages/calculator/internal/number"
	"github.com/provegraph/provegraph/stages/calculator/internal/program"
)

// A program runs every path that was traced, taken or not. So these bound how far
// the trace follows a path that is not certain, beyond which interpreting is cheaper.
const (
	maxUncertainTurns = 1 << 18
	maxEarlyReturns   = 1 << 10
)

// exits are the ways in which one call of a function ends. Their paths exclude each other.
type exits struct {
	result, cells uint32 // the result's address and length
	early         []exit
	// escape is the condition under which the interpreter must run the call.
	escape program.Node
}

type exit struct {
	path   program.Node
	result []program.Node
}

// count returns something that changes with each new exit.
func (e *exits) count() [2]int {
	if e == nil {
		return [2]int{}
	}
	return [2]int{len(e.early), int(e.escape)}
}

// exit notes that the function returns on that path, with its result as it is now.
func (t *trace) exit(e *exits, path program.Node) {
	result := make([]program.Node, e.cells)
	for i := range e.cells {
		result[i] = t.node(e.result + i*cellSize)
	}
	e.early = append(e.early, exit{path, result})
}

// overspent is asked at each turn of a loop, and at each call of a function.
func (t *trace) overspent(f *frame) bool {
	if t.path == program.One {
		t.spent = 0
		return false
	}
	t.spent++
	if f.exits != nil && len(f.exits.early) > maxEarlyReturns {
		t.spent = maxUncertainTurns
	}
	return t.spent >= maxUncertainTurns
}

// function traces a call, and merges its exits.
func (t *trace) function(f *frame) flow {
	m := t.m
	e := &exits{result: f.registers[1], cells: f.registers[2]}
	// The interpreter would need the result's cells and the frame as they are now.
	before := slices.Concat(m.cells(e.result, e.cells), arguments(m.cells(m.word(lowered.StackPointer), f.code.FrameSize/cellSize)))
	effects, path, logged := t.Effects(), t.path, t.logged
	isKnown := !slices.ContainsFunc(before[e.cells:], func(v number.Value) bool { return v.Small >= unknown })

	flow := stuck
	// A recursion whose depth depends on an input would have no end.
	if outer, isOpen := t.calls[f.index]; (!isOpen || outer == path) && (isKnown || !t.interpreted[f.index]) && !t.overspent(f) {
		f.exits, t.calls[f.index] = e, path
		flow = m.run(f, 0, noJoin)
		t.calls[f.index] = outer
		if !isOpen {
			delete(t.calls, f.index)
		}
	}
	if flow == stuck {
		t.KeepEffects(effects)
		t.logged, e.early, e.escape = logged, nil, path
		if path == program.One && t.spent >= maxUncertainTurns {
			t.interpreted[f.index] = true
		}
	}
	t.path, f.result = path, 0
	if path == program.One {
		t.spent = 0
	}
	if e.escape != program.Zero {
		t.interpret(f.index, e, before, logged)
	}
	for i, exit := range e.early {
		for j, n := range exit.result {
			address := e.result + uint32(j)*cellSize
			if i > 0 || flow == returned {
				n = t.Select(exit.path, n, t.node(address))
			}
			t.set(address, n)
		}
	}
	if len(e.early) > 0 {
		return returned
	}
	return flow
}

// arguments returns the part of a new frame that the caller has written.
func arguments(frame []number.Value) []number.Value {
	for len(frame) > 0 && frame[len(frame)-1].Small == number.Garbage {
		frame = frame[:len(frame)-1]
	}
	return frame
}

// interpret adds the exit on which the interpreter runs a call from its start.
func (t *trace) interpret(function uint32, e *exits, before []number.Value, logged program.Node) {
	for i := range before {
		t.Effect(putCell, uint32(i), t.nodeOf(e.result+uint32(i)*cellSize, &before[i]), program.Zero)
	}
	t.logged = t.Effect(callFunction, t.site(site{Function: function, Results: e.cells, Cells: uint32(len(before))}), e.escape, logged)
	result := make([]program.Node, e.cells)
	for i := range e.cells {
		result[i] = t.Ask(askCell, i, program.Zero, program.Zero)
	}
	e.early = append(e.early, exit{e.escape, result})
}
