package program

import (
	"slices"

	"github.com/provegraph/provegraph/internal/tasks"
	"github.com/provegraph/provegraph/stages/calculator/internal/number"
)

// A Program is compiled code, in a form that package cache can store.
type Program struct {
	code      []instruction
	constants []number.Value // which lie below register 0
	registers uint32
	places    []place
	bodies    []span
	entries   []body

	// The outermost routine is there twice: in its own order, and as the steps of a plan, if
	// that pays. Its inputs are the first of the values that those share.
	inOrder        span
	plan           *tasks.Plan
	steps          []span
	stepRegisters  uint32
	inputs, shared int

	table  []uint32 // the layout of the outermost routine's calls, with wires in place of signals
	zeroed []uint32 // the wires that no instruction sets
	wires  []uint32 // as Link was given them, if the host sets any
}

// An instruction is a node with the offsets of registers for operands. result has the opcode in
// its low byte, and the number of the result's register above that.
type instruction struct{ result, a, b, c uint32 }

const maxRegisters = 1 << 24

type span struct{ start, end uint32 } // of the code

func (p *Program) endSpan(start int) span {
	p.code = append(p.code, instruction{result: uint32(opReturn)})
	return span{uint32(start), uint32(len(p.code))}
}

// A body is a compiled routine. Nothing recurses, so it has registers of its own, above those of all that it calls.
type body struct {
	index           uint32 // in the program's bodies
	top             uint32 // the end of its registers
	params, results []uint32
	// layout lists the signals that it sets. A caller passes a table that has their wires.
	layout []uint32
}

const (
	// unread is the operand of a parameter that a body does not read.
	unread = 1
	// ownNumber marks an entry of a layout that stands for the signal's number and not for its wire.
	ownNumber = 1 << 31
)

// An emitter writes the code of one expanded routine.
type emitter struct {
	*linker
	*Builder
	out        body
	base, next uint32 // the first of its registers, and the first that the code in hand has not used
	free       []uint32
	placeBase  uint32

	// These are by node.
	operand []uint32
	left    []uint32 // how many uses the code in hand still has for it
	held    []bool   // whether it is in a register
	slot    []uint32 // among the shared values, plus 1

	tables []uint32 // by call, where its part of the layout starts
	guards []guard  // those that are open
	ended  guard    // the last to end
}

type guard struct {
	at, end int // in the code
	node    Node
}

func (l *linker) newEmitter(b *Builder) *emitter {
	n := len(b.nodes)
	e := &emitter{
		linker: l, Builder: b, tables: make([]uint32, len(b.calls)),
		operand: make([]uint32, n), left: make([]uint32, n), held: make([]bool, n), slot: make([]uint32, n),
	}
	for i, uses := range b.uses {
		if n := &b.nodes[i]; uses > 0 && n.op == opCall {
			c := &b.calls[n.c]
			callee := l.compile(c.routine)
			e.base, e.tables[n.c] = max(e.base, callee.top), uint32(len(e.out.layout))
			for _, signal := range callee.layout {
				e.out.layout = append(e.out.layout, signal+c.signals)
			}
		}
	}
	e.next, e.out.top, e.placeBase = e.base, e.base, uint32(len(l.program.places))
	for _, p := range b.places {
		l.program.places = append(l.program.places, place{p.Place, p.caller + e.placeBase})
	}
	return e
}

// executed lists the nodes that become instructions.
func (b *Builder) executed() (nodes []uint32) {
	for i, uses := range b.uses {
		if op := b.nodes[i].op; uses > 0 && op != opConstant && op != opParam {
			nodes = append(nodes, uint32(i))
		}
	}
	return nodes
}

func (l *linker) compile(r *Routine) *body {
	if r.code != nil {
		return r.code
	}
	if r.request != nil {
		return l.compileRequest(r)
	}
	e := l.newEmitter(l.expand(r, nil))
	nodes := e.executed()
	e.expect(nodes)
	for i, n := range e.results {
		if e.needed[i] {
			e.left[n]++
		}
	}
	e.out.params = slices.Repeat([]uint32{unread}, r.params)
	for i, n := range e.nodes {
		if n.op == opParam && e.left[i] > 0 {
			e.out.params[n.c] = e.allocate(Node(i)) * valueSize
		}
	}
	start := len(l.program.code)
	for _, n := range nodes {
		e.emit(Node(n))
	}
	for _, n := range e.results {
		e.out.results = append(e.out.results, e.operandOf(n))
	}
	return l.install(r, e.out, start)
}

func (l *linker) compileRequest(r *Routine) *body {
	b := body{top: uint32(max(r.params, len(r.results)))}
	for i := range b.top {
		b.results = append(b.results, i*valueSize)
	}
	b.params = b.results[:r.params]
	if r.request.SetsSignals {
		b.layout = []uint32{ownNumber}
	}
	l.program.code = append(l.program.code, instruction{uint32(opRequest), 0, b.top, r.request.ID})
	return l.install(r, b, len(l.program.code)-1)
}

func (l *linker) install(r *Routine, b body, start int) *body {
	p := l.program
	b.index, p.bodies = uint32(len(p.bodies)), append(p.bodies, p.endSpan(start))
	p.registers, r.code = max(p.registers, b.top), &b
	return &b
}

// expect counts the uses that some nodes make of others.
func (e *emitter) expect(nodes []uint32) {
	for _, n := range nodes {
		for operand := range e.operands(&e.nodes[n]) {
			e.left[operand]++
		}
	}
}

func (e *emitter) allocate(n Node) (register uint32) {
	if len(e.free) == 0 {
		e.free = append(e.free, e.next)
		e.next++
		e.out.top = max(e.out.top, e.next)
	}
	register, e.free = e.free[len(e.free)-1], e.free[:len(e.free)-1]
	e.operand[n], e.held[n] = register*valueSize, true
	return register
}

func (e *emitter) releaseIfDone(n Node) {
	if e.left[n] == 0 && e.held[n] {
		e.held[n], e.free = false, append(e.free, e.operand[n]/valueSize)
	}
}

func (e *emitter) operandOf(n Node) uint32 {
	if v := e.Value(n); v != nil && e.operand[n] == 0 {
		p, known := e.program, e.placed
		if known[*v] == 0 {
			p.constants = append(p.constants, *v)
			known[*v] = -uint32(len(p.constants)) * valueSize
		}
		e.operand[n] = known[*v]
	}
	return e.operand[n]
}

func (e *emitter) write(op opcode, register, a, b, c uint32) {
	e.program.code = append(e.program.code, instruction{register<<8 | uint32(op), a, b, c})
}

func (e *emitter) emit(i Node) {
	n, code := &e.nodes[i], &e.program.code
	op, a, b, c := n.op, e.operandOf(n.a), e.operandOf(n.b), n.c
	for operand := range e.operands(n) {
		e.left[operand]--
		e.releaseIfDone(operand)
	}
	switch op {
	case opCall:
		call := &e.calls[c]
		for j, param := range call.routine.code.params {
			if param != unread {
				e.write(opMove, param/valueSize, e.operandOf(call.args[j]), 0, 0)
			}
		}
		e.write(op, 0, call.routine.code.index, e.tables[c], call.place+e.placeBase)
	case opRequire, opCheck:
		e.write(op, 0, a, b, c+e.placeBase)
	case opOutput, opWire:
		if v := e.Value(n.a); v != nil && v.Small == number.Garbage {
			e.err = ErrGarbage
		}
		if op == opOutput {
			c, e.out.layout = uint32(len(e.out.layout)), append(e.out.layout, c)
		}
		e.write(op, 0, a, 0, c)
	case opIf, opUnless:
		if last := e.nodes[e.ended.node]; e.ended.end == len(*code) && last.a == n.a && last.op == opIf+opUnless-op {
			(*code)[e.ended.at].c++ // if the first arm is skipped, the second is not
		}
		e.guards = append(e.guards, guard{at: len(*code), node: i})
		e.write(op, 0, a, 0, 0)
	case opEnd:
		e.ended, e.guards = e.guards[len(e.guards)-1], e.guards[:len(e.guards)-1]
		(*code)[e.ended.at].c, e.ended.end = uint32(len(*code)-e.ended.at-1), len(*code)
	default:
		if op == opResult {
			op, a = opMove, e.calls[e.nodes[n.a].c].routine.code.results[c]
		} else if op.readsC() {
			c = e.operandOf(Node(c))
		}
		e.write(op, e.allocate(i), a, b, c)
		if e.slot[i] != 0 {
			e.write(opStore, 0, e.operand[i], 0, e.slot[i]-1)
		}
		e.releaseIfDone(i)
	}
}

func (op opcode) readsC() bool { return op >= opSelect && op <= opScaleAdd }

// resolve replaces the signals in a layout by their wires.
func resolve(layout []uint32, start uint32, wires []uint32) []uint32 {
	table := slices.Clone(layout)
	for i, signal := range layout {
		table[i] = (signal + start) &^ ownNumber
		if signal < ownNumber {
			table[i] = wires[signal+start]
		}
	}
	return table
}
