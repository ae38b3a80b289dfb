package lowered

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/stages/calculator/internal/number"
	"github.com/provegraph/provegraph/stages/calculator/internal/wasm"
)

// value is an entry of WebAssembly's stack: Register * scale + Offset. Keeping it in
// this form folds nearly all address arithmetic into operands.
type value struct {
	Operand
	scale uint32
	test  test // if set, the value is the outcome of that test on the cell at Operand
}

type test uint8

const (
	isTrue test = iota + 1
	isFalse
)

// block is an open block, loop or if.
type block struct {
	wasm.Opcode
	start int   // its first instruction
	skip  int   // an if's jump past its first arm
	exits []int // the jumps to its end
	test  test  // an if's, when it is on a cell
	arms  int
	// height is that of the stack within it. An if with a result has already put that on top.
	height int
}

// lowering translates one function. It checks what it relies on, and keeps the first error.
type lowering struct {
	module *Module
	code   *Code
	fixed  uint32 // the count of registers below the temporaries
	next   uint32 // the next temporary
	stack  []value
	blocks []block
	err    error
}

var errShape = errors.New("its code does not have the shape that circom 2.0 to 2.2 give it")

func (m *Module) lower(index uint32) (*Code, error) {
	f := &m.Functions[index]
	l := &lowering{module: m, code: &Code{}, fixed: 1 + uint32(f.Params) + uint32(f.Locals), blocks: []block{{Opcode: wasm.Block}}}
	for in := range f.Instructions() {
		if len(l.stack) == 0 {
			l.next = l.fixed
		}
		switch {
		case len(l.blocks) == 0:
			l.fail(errShape)
		case in.Opcode == wasm.Return, in.Opcode == wasm.End && len(l.blocks) == 1:
			l.leave(f, in.Opcode == wasm.End)
		case in.Opcode <= wasm.BrIf:
			l.control(in)
		default:
			l.instruction(in)
		}
		if l.err != nil {
			return nil, l.err
		}
	}
	if len(l.blocks) > 0 {
		return nil, errShape
	}
	l.code.Registers = max(l.code.Registers, int(l.fixed))
	l.code.Role, l.code.FrameSize = m.role(index, l.code.Instructions)
	addLines(l.code.Instructions)
	return l.code, nil
}

func (l *lowering) fail(err error) {
	if l.err == nil {
		l.err = err
	}
}

func (l *lowering) emit(in Instruction) int {
	l.code.Instructions = append(l.code.Instructions, in)
	return len(l.code.Instructions) - 1
}

// compute emits an instruction whose result goes to a new temporary.
func (l *lowering) compute(in Instruction) value {
	in.D = l.next
	l.next++
	l.code.Registers = max(l.code.Registers, int(l.next))
	l.emit(in)
	return value{Operand: Operand{Register: in.D}, scale: 1}
}

func (l *lowering) push(v value) { l.stack = append(l.stack, v) }

func (l *lowering) pop() (v value) {
	if len(l.stack) == 0 {
		l.fail(errShape)
		return v
	}
	v, l.stack = l.stack[len(l.stack)-1], l.stack[:len(l.stack)-1]
	return v
}

func (l *lowering) operand(v value) Operand {
	if v.test != 0 {
		l.fail(errShape)
	}
	if v.Register != 0 && v.scale != 1 {
		v = l.compute(Instruction{Op: Index, A: Operand{Register: v.Register}, N: v.scale, B: Operand{Offset: v.Offset}})
	}
	return v.Operand
}

// operands pops n values, and returns them in the order in which they were pushed.
func (l *lowering) operands(n int) (a, b, c Operand) {
	var popped [3]Operand
	if n > len(popped) {
		l.fail(errShape)
	}
	for i := min(n, len(popped)) - 1; i >= 0; i-- {
		popped[i] = l.operand(l.pop())
	}
	return popped[0], popped[1], popped[2]
}

func (l *lowering) instruction(in wasm.Instruction) {
	immediate := uint32(in.Immediate)
	switch op := in.Opcode; op {
	case wasm.I32Const:
		l.push(value{Operand: Operand{Offset: immediate}})
	case wasm.LocalGet, wasm.LocalSet, wasm.LocalTee:
		l.local(op, immediate)
	case wasm.Drop:
		l.pop()
	case wasm.Load, wasm.Load8:
		a, _, _ := l.operands(1)
		a.Offset += immediate
		l.push(l.compute(Instruction{Op: map[wasm.Opcode]Op{wasm.Load: Load, wasm.Load8: Load8}[op], A: a}))
	case wasm.Store, wasm.Store8:
		a, b, _ := l.operands(2)
		a.Offset += immediate
		l.emit(Instruction{Op: map[wasm.Opcode]Op{wasm.Store: Store, wasm.Store8: Store8}[op], A: a, B: b})
	case wasm.MemorySize:
		l.push(l.compute(Instruction{Op: Size}))
	case wasm.MemoryGrow:
		l.push(l.compute(Instruction{Op: Grow, A: l.operand(l.pop())}))
	case wasm.Call:
		l.call(immediate)
	case wasm.CallIndirect:
		a, b, _ := l.operands(2)
		if result := l.compute(Instruction{Op: CallTable, A: a, B: b}); l.module.templatesReturn() {
			l.push(result)
		}
	case wasm.Eqz:
		if v := l.pop(); v.test != 0 {
			v.test = isTrue + isFalse - v.test
			l.push(v)
		} else {
			l.push(l.arithmetic(wasm.Eq, v, value{}))
		}
	default:
		y, x := l.pop(), l.pop()
		l.push(l.arithmetic(op, x, y))
	}
}

func (l *lowering) local(op wasm.Opcode, index uint32) {
	if index >= l.fixed-1 {
		l.fail(errShape)
	}
	register := index + 1
	if op != wasm.LocalGet {
		a := l.operand(l.pop())
		for i, v := range l.stack {
			if v.Register == register { // it must keep the old value
				if i < l.blocks[len(l.blocks)-1].height {
					l.fail(errShape)
				}
				l.stack[i].Register = l.compute(Instruction{Op: Move, A: Operand{Register: register}}).Register
			}
		}
		l.emit(Instruction{Op: Move, D: register, A: a})
	}
	if op != wasm.LocalSet {
		l.push(value{Operand: Operand{Register: register}, scale: 1})
	}
}

func (l *lowering) arithmetic(op wasm.Opcode, x, y value) value {
	if x.test != 0 || y.test != 0 {
		l.fail(errShape)
	}
	if (op == wasm.Add || op == wasm.Mul) && (x.Register == 0 || y.Register != 0 && y.scale != 1) {
		x, y = y, x
	}
	switch {
	case op == wasm.Add && y.Register == 0:
		x.Offset += y.Offset
	case op == wasm.Sub && y.Register == 0:
		x.Offset -= y.Offset
	case op == wasm.Mul && y.Register == 0:
		x.scale, x.Offset = x.scale*y.Offset, x.Offset*y.Offset
	case op == wasm.Add:
		base := l.operand(y)
		base.Offset += x.Offset
		return l.compute(Instruction{Op: Index, A: Operand{Register: x.Register}, N: x.scale, B: base})
	default:
		if _, known := Calculate(op, 1, 1); !known {
			l.fail(fmt.Errorf("it has an instruction that circom does not write, %#x", op))
		}
		return l.compute(Instruction{Op: Integer, Opcode: op, A: l.operand(x), B: l.operand(y)})
	}
	return x
}

func (l *lowering) call(index uint32) {
	m := l.module
	if int(index) >= len(m.Functions) {
		l.fail(errShape)
		return
	}
	f := &m.Functions[index]
	a, b, c := l.operands(f.Params)
	name, zero := f.Name, Operand{Offset: zeroCell}
	if i := int(index) - m.Imports; i >= 0 && i < len(library) {
		name = library[i]
	}
	switch operator, isOperator := operators[name]; {
	case isOperator:
		l.emit(Instruction{Op: Apply, Operator: operator, A: a, B: b, C: c})
	case int(index) >= m.Imports+len(library):
		if result := l.compute(Instruction{Op: Call, N: index, A: a, B: b, C: c}); f.Results > 0 {
			l.push(result)
		}
	case name == "neg":
		l.emit(Instruction{Op: Apply, Operator: number.Sub, A: a, B: zero, C: b})
	case name == "lnot":
		l.emit(Instruction{Op: Apply, Operator: number.Eq, A: a, B: b, C: zero})
	case name == "bnot":
		l.emit(Instruction{Op: Apply, Operator: number.Complement, A: a, B: b, C: zero})
	case name == "copy":
		l.emit(Instruction{Op: Copy, A: a, B: b})
	case name == "copyn":
		l.emit(Instruction{Op: CopyCells, A: a, B: b, C: c})
	case name == "isTrue":
		l.push(value{Operand: a, test: isTrue})
	case name == "toInt":
		l.push(l.compute(Instruction{Op: ToInteger, A: a}))
	case name == "toLongNormal": // it prepares a value for the host
		l.emit(Instruction{Op: Show, A: a})
	case name == "int_copy": // older calculators then move that value to where the host reads
	case name == "showSharedRWMemory":
		l.emit(Instruction{Op: LogValue})
	case name == "writeBufferMessage":
		l.emit(Instruction{Op: LogText})
	case name == "exceptionHandler", name == "printErrorMessage":
		l.emit(Instruction{Op: Fail})
	default:
		l.fail(errShape)
	}
}

// leave handles a return, or the end of the function.
func (l *lowering) leave(f *wasm.Function, atEnd bool) {
	var result Operand
	if f.Results > 0 && (len(l.stack) > 0 || !atEnd) { // an end that cannot be reached has no result
		result = l.operand(l.pop())
	}
	if atEnd {
		l.close()
	}
	l.emit(Instruction{Op: Return, A: result})
}

// addLines gives each call the line that the code after it reports if the call fails.
func addLines(code []Instruction) {
	var next uint32
	for i := len(code) - 1; i >= 0; i-- {
		in, after := &code[i], code[i+1:]
		switch {
		case in.Op == Apply:
			in.Line = next
		case len(after) > 3 && after[0].Op == Move && after[1].Op == JumpUnless && after[2].Op == Call && after[3].Op == Fail:
			in.Line = after[2].B.Offset
		}
		if next == 0 && in.Line != 0 {
			for j := range after {
				if after[j].Op == Apply {
					after[j].Line, after[j].IsPastLine = in.Line, true
				}
			}
		}
		next = cmp.Or(in.Line, next)
	}
}

// role tells a function's role from its place in the table, and from whether it
// starts by reading the stack pointer and reserving a frame.
func (m *Module) role(index uint32, code []Instruction) (role Role, frameSize uint32) {
	reserve := slices.IndexFunc(code, func(in Instruction) bool { return in.Op == Call })
	hasFrame := reserve > 0 && code[0].Op == Load && code[0].A == Operand{Offset: StackPointer} && code[reserve].A.Register == 0
	switch {
	case m.isTemplate[index+1]:
		return Creator, 0
	case !hasFrame:
		return Helper, 0
	case m.isTemplate[index]:
		return Template, code[reserve].A.Offset
	}
	return Function, code[reserve].A.Offset
}

// Calculate returns the result of an [Integer] instruction, and false if it has none.
func Calculate(op wasm.Opcode, x, y uint32) (uint32, bool) {
	var holds bool
	switch op {
	case wasm.Sub:
		return x - y, true
	case wasm.Mul:
		return x * y, true
	case wasm.DivU:
		return x / max(y, 1), y != 0
	case wasm.RemU:
		return x % max(y, 1), y != 0
	case wasm.And:
		return x & y, true
	case wasm.Or:
		return x | y, true
	case wasm.Shl:
		return x << (y % 32), true
	case wasm.ShrU:
		return x >> (y % 32), true
	case wasm.Eq, wasm.Ne:
		holds = (x == y) == (op == wasm.Eq)
	case wasm.LtU, wasm.GeU:
		holds = (x < y) == (op == wasm.LtU)
	case wasm.GtU, wasm.LeU:
		holds = (x > y) == (op == wasm.GtU)
	case wasm.LtS, wasm.GeS:
		holds = (int32(x) < int32(y)) == (op == wasm.LtS)
	case wasm.GtS, wasm.LeS:
		holds = (int32(x) > int32(y)) == (op == wasm.GtS)
	default:
		return 0, false
	}
	return uint32(number.Bool(holds)), true
}
