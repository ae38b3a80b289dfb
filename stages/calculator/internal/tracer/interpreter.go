package tracer

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/provegraph/provegraph/stages/calculator/internal/lowered"
	"github.com/provegraph/provegraph/stages/calculator/internal/number"
	"github.com/provegraph/provegraph/stages/calculator/internal/program"
)

const (
	maxCallDepth = 10_000
	maxMessage   = 1 << 10
	// A task may run ahead of the check that keeps a loop from being endless, so it gives up after this long.
	maxTicksOutOfOrder = 1 << 20
)

// An interpreter runs a calculator's register code. With a trace, some cells hold
// unknown values, and it records what is done with them. With a runner, it does the
// parts of one calculation that could not be traced.
type interpreter struct {
	memory
	field  *number.Field
	ctx    context.Context // of the trace or the calculation under way
	trace  *trace
	runner *runner

	callers   []program.Place // of the open calls
	watch     uint32          // the trace or the runner is told of each write to a cell below this address
	shown     uint32          // the cell that the host would read
	copied    uint32          // the cell that was last copied
	registers []uint32
	used      int // of the registers
	ticks     uint
}

// frame is one call.
type frame struct {
	index     uint32
	code      *lowered.Code
	registers []uint32
	result    uint32
	place     program.Place // of the call
	base      uint32        // the address of its variables
	// left is the condition under which a traced function has returned, within the arm in hand.
	left program.Node
}

// flow says how a stretch of code ended.
type flow uint8

const (
	joined   flow = iota // it reached the Join that it was to stop at
	returned             // its function returned
	ended                // every path through it failed
	stuck                // it cannot be traced
)

// noJoin is the place at which a whole function stops.
const noJoin = 1<<32 - 1

// stopped is the panic with which an interpreter unwinds.
type stopped struct{ error }

func stop(err error) { panic(stopped{err}) }

// catch turns a stop into an error. It does the same for an address outside the
// memory, which it leaves Go to notice.
func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case stopped:
		*err = cause.error
	case runtime.Error:
		*err = errors.New("it points outside its memory") // the panic's text may hold a secret index
	default:
		panic(cause)
	}
}

var (
	errIndex   = errors.New("an index is out of range")
	errUnusual = errors.New("it fails in another way than by an assertion")
)

func (m *interpreter) code(index uint32) *lowered.Code {
	code, err := m.module.Code(index)
	if err != nil {
		stop(err)
	}
	return code
}

// export calls one of the functions that a calculator offers its host.
func (m *interpreter) export(name string, argument uint32) uint32 {
	result, flow := m.call(m.module.Exports[name], 0, argument, 0, 0)
	if flow != returned {
		stop(fmt.Errorf("its function %s failed", name))
	}
	return result
}

// start creates and runs a component of a template, whose inputs are in place.
func (m *interpreter) start(template, signals uint32) flow {
	record, flow := m.call(template-1, 0, signals, 0, 0)
	if flow == returned && m.word(record+lowered.RecordInputs) != 0 {
		_, flow = m.call(template, 0, record, 0, 0)
	}
	return flow
}

// invoke calls a function that has so many results. It puts those on the stack, and the arguments
// above them. The results stay there until the caller pops them.
func (m *interpreter) invoke(function, results uint32, arguments []number.Value) ([]number.Value, flow) {
	top, count := m.word(lowered.StackPointer), results+uint32(len(arguments))
	if room := (m.filled - top) / cellSize; room < count {
		m.grow(1 + (count-room)*cellSize>>16) // if it cannot, nor can the function reserve its frame
	}
	m.pop(top, count*cellSize)
	cells := m.cells(top, count)
	copy(cells[results:], arguments)
	m.setWord(lowered.StackPointer, top+results*cellSize)
	_, flow := m.call(function, 0, top, results, 0)
	return cells[:results], flow
}

// A place has these marks, a function's index in the rest of its high word, and a line in its low one.
const atDivision, pastLine = 1 << 63, 1 << 62

func (f *frame) placeOf(in *lowered.Instruction) program.Place {
	at := program.Place(f.index)<<32 | program.Place(in.Line)
	if in.Op == lowered.Apply {
		at |= atDivision
	}
	if in.IsPastLine {
		at |= pastLine
	}
	return at
}

func (m *interpreter) call(index uint32, at program.Place, a, b, c uint32) (uint32, flow) {
	f := frame{index: index, code: m.code(index), place: at, base: m.word(lowered.StackPointer)}
	m.callers = append(m.callers, at)
	if len(m.callers) > maxCallDepth {
		stop(fmt.Errorf("its functions call each other more than %d deep", maxCallDepth))
	}
	m.tick()
	used := m.used
	m.used += max(f.code.Registers, 4)
	if m.used > len(m.registers) {
		m.registers = make([]uint32, 2*m.used) // the callers keep the old ones
	}
	f.registers = m.registers[used:m.used]
	clear(f.registers)
	f.registers[1], f.registers[2], f.registers[3] = a, b, c

	var flow flow
	switch role := f.code.Role; {
	case m.trace != nil && role != lowered.Helper:
		flow = m.trace.enter(&f)
	case role == lowered.Template && m.runner.runEntry(index, a):
		flow = returned
	default:
		flow = m.run(&f, 0, noJoin)
	}
	if f.code.Role >= lowered.Template {
		m.pop(f.base, f.code.FrameSize)
	}
	m.used, m.callers = used, m.callers[:len(m.callers)-1]
	return f.result, flow
}

// tick is called for each call and each turn of a loop.
func (m *interpreter) tick() {
	m.ticks++
	if m.ticks%1024 != 0 {
		return
	}
	if m.ctx.Err() != nil {
		stop(context.Cause(m.ctx))
	}
	if m.trace != nil {
		m.trace.checkMemory()
	} else if m.ticks > maxTicksOutOfOrder && !m.runner.job.InOrder {
		stop(program.ErrOrder)
	}
}

// run runs from the instruction at pc until the function ends, or reaches join.
func (m *interpreter) run(f *frame, pc, join uint32) flow {
	code, r, t := f.code.Instructions, f.registers, m.trace
	for {
		in := &code[pc]
		pc++
		a, b := r[in.A.Register]+in.A.Offset, r[in.B.Register]+in.B.Offset
		switch in.Op {
		case lowered.Move:
			r[in.D] = a
		case lowered.Index:
			address := a*in.N + b
			if in.N%cellSize == 0 && !in.Unchecked {
				address = m.checkIndex(r[in.B.Register], address)
			}
			r[in.D] = address
		case lowered.Integer:
			var ok bool
			if r[in.D], ok = lowered.Calculate(in.Opcode, a, b); !ok {
				return m.fail()
			}
		case lowered.Load:
			r[in.D] = m.word(a)
		case lowered.Load8:
			r[in.D] = uint32(m.bytes[a])
		case lowered.Store:
			if t != nil && t.forks > 0 && in.A.Register != 0 {
				return stuck // a component's record would depend on an input
			}
			m.setWord(a, b)
		case lowered.Store8:
			m.bytes[a] = byte(b)
		case lowered.Size:
			r[in.D] = m.pages
		case lowered.Grow:
			r[in.D] = m.grow(a)
		case lowered.Jump, lowered.JumpIf, lowered.JumpUnless:
			if in.Op != lowered.Jump && (a != 0) != (in.Op == lowered.JumpIf) {
				continue
			}
			if in.N < pc {
				m.tick()
				if t != nil && t.overspent() {
					return stuck
				}
			}
			pc = in.N
		case lowered.Call, lowered.CallTable:
			index := in.N
			if in.Op == lowered.CallTable {
				index = m.module.Table[b]
			}
			var flow flow
			r[in.D], flow = m.call(index, f.placeOf(in), a, b, r[in.C.Register]+in.C.Offset)
			if flow != returned {
				return flow
			}
		case lowered.Return:
			f.result = a
			if a != 0 && f.code.Role >= lowered.Template {
				return m.fail()
			}
			return returned
		case lowered.Fail:
			return m.fail()
		case lowered.Apply:
			x, y := m.cell(b), m.cell(r[in.C.Register]+in.C.Offset)
			if x.Small > number.Garbage || y.Small > number.Garbage || traps(in.Operator) && (y.Small == 0 || y.Small == number.Garbage) {
				if t == nil {
					m.reject(f.placeOf(in), y)
				}
				t.apply(in.Operator, f.placeOf(in), a, b, r[in.C.Register]+in.C.Offset)
			} else {
				m.field.Apply(in.Operator, m.write(a), x, y)
			}
		case lowered.Copy:
			m.copy(a, b)
		case lowered.CopyCells:
			if a == outside || b == outside {
				return m.fail()
			}
			m.copyCells(a, b, r[in.C.Register]+in.C.Offset)
		case lowered.ToInteger:
			index := m.cell(a).Small
			if !number.IsSmall(index) {
				if t == nil {
					stop(errIndex)
				}
				return stuck
			}
			r[in.D] = uint32(index)
		case lowered.If, lowered.While, lowered.Require:
			switch condition := m.cell(a).Small; {
			case condition != 0 && condition < number.Garbage:
			case t == nil && (condition != 0 || in.Op == lowered.Require):
				m.reject(f.placeOf(in), m.cell(a))
			case condition != 0 || in.Op == lowered.Require:
				var flow flow
				pc, flow = t.branch(f, pc-1, a, join)
				if flow != joined {
					return flow
				}
			default:
				pc = in.N
			}
		case lowered.Join:
			if pc-1 == join {
				return joined
			}
		case lowered.Show:
			m.shown = a
		case lowered.LogValue, lowered.LogText:
			m.log(in.Op == lowered.LogText)
		}
	}
}

// traps reports whether a calculator traps when op's second operand is 0.
func traps(op number.Op) bool { return op == number.Quotient || op == number.Remainder }

// fail ends a path on which only the real calculator can say what happens.
func (m *interpreter) fail() flow {
	if m.trace == nil {
		stop(errUnusual)
	}
	m.trace.request(site{Kind: giveUp}, nil)
	return ended
}

// reject stops a runner at a condition or a divisor that is 0 or garbage.
func (m *interpreter) reject(at program.Place, v *number.Value) {
	if v.Small == number.Garbage {
		stop(program.ErrGarbage)
	}
	m.stopIf(&program.Failure{Places: []program.Place{at}})
}

// stopIf stops at an error, and adds the open calls to a failure.
func (m *interpreter) stopIf(err error) {
	if err == nil {
		return
	}
	if failure, ok := errors.AsType[*program.Failure](err); ok {
		for _, at := range slices.Backward(m.callers) {
			failure.Places = append(failure.Places, at)
		}
	}
	stop(err)
}

// checkIndex looks at an address that was computed from a frame's or a component's. circom does not
// check indices, and what its calculator finds out of range is not in this memory.
func (m *interpreter) checkIndex(base, address uint32) uint32 {
	isOutside := base >= m.stack && address-base >= m.word(lowered.StackPointer)-base
	switch {
	case isOutside && m.trace != nil:
		return outside // which may be harmless, as in i > 0 && a[i-1]
	case isOutside:
		stop(errIndex)
	case m.trace == nil && m.isSignal(base):
		m.runner.reach(address)
	}
	return address
}

// write returns a cell that is about to be changed.
func (m *interpreter) write(address uint32) *number.Value {
	switch {
	case address >= m.watch:
	case address == outside:
		m.fail()
		address += cellSize
	case m.trace != nil:
		m.trace.note(address)
	case m.isSignal(address):
		m.assign(address)
	}
	return m.cell(address)
}

func (m *interpreter) copy(to, from uint32) {
	m.copied, m.reached = from, max(m.reached, to+cellSize)
	if source := m.cell(from); source.Small == unassigned {
		m.trace.set(to, m.trace.node(from))
	} else {
		m.write(to).Set(source)
	}
}

func (m *interpreter) copyCells(to, from, count uint32) {
	reachesSignals := m.trace == nil && m.isSignal(from)
	for i := range uint32(len(m.cells(to, count))) {
		if reachesSignals {
			m.runner.reach(from + i*cellSize)
		}
		m.copy(to+i*cellSize, from+i*cellSize)
	}
}

func (m *interpreter) log(isText bool) {
	var text []byte
	for isText && len(text) < maxMessage {
		c := m.export("getMessageChar", 0)
		if c == 0 {
			break
		}
		text = append(text, byte(c))
	}
	s := site{Kind: logValue}
	if isText {
		s = site{Kind: logText, Text: string(text)}
	}
	switch {
	case m.trace == nil:
		m.runner.log(&s, m.cell(m.shown))
	case isText:
		m.trace.request(s, nil)
	default:
		m.trace.request(s, []program.Node{m.trace.node(m.shown)})
	}
}
