package lowered

import (
	"slices"

	"github.com/provegraph/provegraph/stages/calculator/internal/number"
	"github.com/provegraph/provegraph/stages/calculator/internal/wasm"
)

// control turns structured control flow into jumps. circom's blocks take no values. Only
// an if on integers leaves one, which is the size of an array in one of several templates.
func (l *lowering) control(in wasm.Instruction) {
	const noResult = -0x40
	var condition value
	if in.Opcode == wasm.If || in.Opcode == wasm.BrIf {
		condition = l.pop()
	}
	inner := &l.blocks[len(l.blocks)-1]
	hasResult := in.Opcode >= wasm.Block && in.Opcode <= wasm.If && in.Immediate != noResult
	if inner.height > 0 && (in.Opcode == wasm.Else || in.Opcode == wasm.End) {
		if arm := l.operand(l.pop()); len(l.stack) == inner.height {
			l.emit(Instruction{Op: Move, D: l.stack[inner.height-1].Register, A: arm})
		} else {
			l.fail(errShape)
		}
	} else if hasResult && (in.Opcode != wasm.If || condition.test != 0) || !hasResult && len(l.stack) > 0 {
		l.fail(errShape)
	}
	switch {
	case in.Opcode == wasm.Unreachable:
		l.emit(Instruction{Op: Fail})
	case in.Opcode == wasm.Block, in.Opcode == wasm.Loop:
		l.blocks = append(l.blocks, block{Opcode: in.Opcode, start: len(l.code.Instructions)})
	case in.Opcode == wasm.If:
		jump := Instruction{Op: If, A: condition.Operand}
		if condition.test == 0 {
			jump = Instruction{Op: JumpUnless, A: l.operand(condition)}
		}
		b := block{Opcode: wasm.If, test: condition.test, arms: 1}
		if hasResult {
			l.push(l.compute(Instruction{Op: Move}))
			b.height = len(l.stack)
		}
		b.start = l.emit(jump)
		b.skip = b.start
		if b.test == isFalse { // the If leads past a jump
			b.skip = l.emit(Instruction{Op: Jump})
			l.code.Instructions[b.start].N = uint32(b.skip + 1)
		}
		l.blocks = append(l.blocks, b)
	case in.Opcode == wasm.Else && inner.arms == 1:
		inner.exits, inner.arms = append(inner.exits, l.emit(Instruction{Op: Jump})), 2
		l.code.Instructions[inner.skip].N = uint32(len(l.code.Instructions))
	case in.Opcode == wasm.End:
		l.close()
	case (in.Opcode == wasm.Br || in.Opcode == wasm.BrIf) && in.Immediate < int64(len(l.blocks)):
		l.branch(in, condition)
	default:
		l.fail(errShape)
	}
}

func (l *lowering) branch(in wasm.Instruction, condition value) {
	left := l.blocks[len(l.blocks)-1-int(in.Immediate):]
	target := &left[0]
	// The tracer runs each arm of an If up to its Join, so no jump may leave one.
	if slices.ContainsFunc(left, func(b block) bool { return b.test != 0 }) {
		l.fail(errShape)
	}
	jump := Instruction{Op: Jump, N: uint32(target.start)}
	switch {
	case in.Opcode == wasm.Br:
	case condition.test == isFalse && target.Opcode == wasm.Block:
		jump.Op, jump.A = While, condition.Operand
	default:
		jump.Op, jump.A = JumpIf, l.operand(condition)
	}
	if at := l.emit(jump); target.Opcode != wasm.Loop {
		target.exits = append(target.exits, at)
	}
}

// close ends the innermost block.
func (l *lowering) close() {
	b := l.blocks[len(l.blocks)-1]
	l.blocks = l.blocks[:len(l.blocks)-1]
	code := &l.code.Instructions
	switch {
	case b.test == isFalse && b.arms == 1 && reportsError((*code)[b.skip+1:]):
		*code = append((*code)[:b.start], Instruction{Op: Require, A: (*code)[b.start].A, Line: (*code)[b.skip+1].B.Offset})
		return
	case b.Opcode == wasm.Block && len(b.exits) == 1:
		if replacement, ok := copyLoop((*code)[b.start:], b.start); ok {
			*code = append((*code)[:b.start], replacement...)
			return
		}
	case b.Opcode == wasm.Block && len(b.exits) == 2:
		if replacement, ok := equalityLoop((*code)[b.start:], uint32(b.start)); ok {
			*code = append((*code)[:b.start], replacement...)
			return
		}
	case b.arms == 1:
		b.exits = append(b.exits, b.skip)
	}
	end := uint32(len(*code))
	for _, jump := range b.exits {
		(*code)[jump].N = end
	}
	if b.test != 0 {
		(*code)[b.start].D = end
		l.emit(Instruction{Op: Join})
	}
}

// reportsError reports whether code only prepares a message, and then fails or
// returns an error's number.
func reportsError(code []Instruction) bool {
	i := slices.IndexFunc(code, func(in Instruction) bool { return in.Op != Call })
	return i >= 0 && (code[i].Op == Fail || code[i].Op == Return && code[i].A.Register == 0 && code[i].A.Offset != 0)
}

// equalityLoop replaces the loop with which circom compares two arrays by one that does
// not end at the first difference, so that its length does not depend on their values.
func equalityLoop(loop []Instruction, start uint32) ([]Instruction, bool) {
	shape := []Op{Apply, While, Move, Integer, JumpIf, Move, Move, Jump}
	if !slices.EqualFunc(loop, shape, func(in Instruction, op Op) bool { return in.Op == op }) ||
		loop[0].Operator != number.Eq || loop[1].A != loop[0].A || loop[7].N != start {
		return nil, false
	}
	all, one, zero := loop[0].A, Operand{Offset: temporaryCell}, Operand{Offset: zeroCell}
	loop[0].A, loop[1] = one, Instruction{Op: Apply, Operator: number.And, A: all, B: all, C: one}
	loop[4].N, loop[7].N = start+1+uint32(len(loop)), start+1
	return append([]Instruction{{Op: Apply, Operator: number.Eq, A: all, B: zero, C: zero}}, loop...), true
}

// copyLoop replaces the loop with which circom copies an array. Its first instruction is at start.
func copyLoop(loop []Instruction, start int) ([]Instruction, bool) {
	if len(loop) != 7 {
		return nil, false
	}
	count, to, from := loop[0].A, loop[2].A, loop[2].B
	step := func(v Operand, by uint32) Instruction {
		return Instruction{Op: Move, D: v.Register, A: Operand{v.Register, by}}
	}
	same := slices.Equal(loop, []Instruction{
		{Op: Integer, Opcode: wasm.Eq, D: loop[0].D, A: Operand{Register: count.Register}},
		{Op: JumpIf, N: uint32(start), A: Operand{Register: loop[0].D}},
		{Op: Copy, A: Operand{Register: to.Register}, B: Operand{Register: from.Register}},
		step(count, 1<<32-1), step(to, CellSize), step(from, CellSize),
		{Op: Jump, N: uint32(start)},
	})
	return []Instruction{
		{Op: CopyCells, A: to, B: from, C: count},
		{Op: Index, D: to.Register, A: count, N: CellSize, B: to, Unchecked: true},
		{Op: Index, D: from.Register, A: count, N: CellSize, B: from, Unchecked: true},
		{Op: Move, D: count.Register},
	}, same
}
