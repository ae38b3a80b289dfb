package tracer

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/provegraph/provegraph/stages/calculator/internal/lowered"
	"github.com/provegraph/provegraph/stages/calculator/internal/number"
	"github.com/provegraph/provegraph/stages/calculator/internal/program"
)

const (
	maxCallDepth = 10_000
	maxMessage   = 1 << 10
)

// An interpreter runs a calculator's register code. With a trace, some cells hold
// unknown values, and it records what is done with them. With a runner, it does the
// parts of one calculation that could not be traced.
type interpreter struct {
	memory
	module *lowered.Module
	field  *number.Field
	ctx    context.Context // of the trace or the calculation under way
	trace  *trace
	runner *runner

	watch     uint32 // the trace is told of each write to a cell below this address
	shown     uint32 // the cell that the host would read
	registers []uint32
	used      int // of the registers
	depth     int
	ticks     uint
}

// frame is one call.
type frame struct {
	index     uint32
	code      *lowered.Code
	registers []uint32
	result    uint32
	exits     *exits // of a function that is being traced
}

// flow says how a stretch of code ended.
type flow uint8

const (
	joined   flow = iota // it reached the Join that it was to stop at
	returned             // its function returned
	ended                // every path through it failed, or returned from within an If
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

var errIndex = errors.New("an index is out of range")

func (m *interpreter) code(index uint32) *lowered.Code {
	code, err := m.module.Code(index)
	if err != nil {
		stop(err)
	}
	return code
}

// export calls one of the functions that a calculator offers its host.
func (m *interpreter) export(name string, argument uint32) uint32 {
	result, flow := m.call(m.module.Exports[name], argument, 0, 0)
	if flow != returned {
		stop(fmt.Errorf("its function %s failed", name))
	}
	return result
}

// start creates and runs a component of a template, whose inputs are in place.
func (m *interpreter) start(template, signals uint32) flow {
	record, flow := m.call(template-1, signals, 0, 0)
	if flow == returned && m.word(record+lowered.RecordInputs) != 0 {
		_, flow = m.call(template, record, 0, 0)
	}
	return flow
}

func (m *interpreter) call(index, a, b, c uint32) (uint32, flow) {
	f := frame{index: index, code: m.code(index)}
	m.depth++
	if m.depth > maxCallDepth {
		stop(fmt.Errorf("its functions call each other more than %d deep", maxCallDepth))
	}
	m.tick()
	used, top := m.used, m.word(lowered.StackPointer)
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
	case role == lowered.Template && m.runner.runRoutine(index, a):
		flow = returned
	default:
		flow = m.run(&f, 0, noJoin)
	}
	if f.code.Role >= lowered.Template {
		m.pop(top, f.code.FrameSize)
		m.dropArguments(top + f.code.FrameSize)
	}
	m.used = used
	m.depth--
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
			if t == nil && in.N%cellSize == 0 && !in.Unchecked {
				m.runner.checkIndex(r[in.B.Register], address)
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
				if t != nil && t.overspent(f) {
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
			r[in.D], flow = m.call(index, a, b, r[in.C.Register]+in.C.Offset)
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
					return m.fail()
				}
				t.apply(in.Operator, a, b, r[in.C.Register]+in.C.Offset)
			} else {
				m.field.Apply(in.Operator, m.write(a), x, y)
			}
		case lowered.Copy:
			m.copy(a, b)
		case lowered.CopyCells:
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
			case condition >= number.Garbage:
				if t == nil {
					stop(program.ErrGarbage)
				}
				var flow flow
				pc, flow = t.branch(f, pc-1, a)
				if flow != joined {
					return flow
				}
			case condition != 0:
			case in.Op == lowered.Require:
				return m.fail()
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

// fail ends the current path with an error.
func (m *interpreter) fail() flow {
	if m.trace == nil {
		stop(program.ErrCheck)
	}
	m.trace.Require(m.trace.path, program.Zero)
	return ended
}

// write returns a cell that is about to be changed.
func (m *interpreter) write(address uint32) *number.Value {
	if address < m.watch {
		m.trace.note(address)
	}
	return m.cell(address)
}

func (m *interpreter) copy(to, from uint32) {
	if source := m.cell(from); source.Small == unassigned {
		m.trace.set(to, m.trace.node(from))
	} else {
		m.write(to).Set(source)
	}
}

func (m *interpreter) copyCells(to, from, count uint32) {
	if m.trace == nil {
		m.runner.checkRange(to, count)
		m.runner.checkRange(from, count)
	}
	for i := range uint32(len(m.cells(to, count))) {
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
	switch {
	case m.trace != nil:
		m.trace.log(isText, string(text))
	case isText:
		m.runner.printer.Text(string(text))
	default:
		m.runner.logValue(m.cell(m.shown))
	}
}
