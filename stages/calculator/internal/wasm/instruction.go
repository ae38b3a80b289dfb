package wasm

import "iter"

// An Opcode is an instruction's first byte.
type Opcode byte

// The opcodes that have a meaning here. Those that start with neither Memory nor
// I64 work on 32 bits.
const (
	Unreachable  Opcode = 0x00
	Block        Opcode = 0x02
	Loop         Opcode = 0x03
	If           Opcode = 0x04
	Else         Opcode = 0x05
	End          Opcode = 0x0b
	Br           Opcode = 0x0c
	BrIf         Opcode = 0x0d
	Return       Opcode = 0x0f
	Call         Opcode = 0x10
	CallIndirect Opcode = 0x11
	Drop         Opcode = 0x1a
	LocalGet     Opcode = 0x20
	LocalSet     Opcode = 0x21
	LocalTee     Opcode = 0x22
	Load         Opcode = 0x28
	Load8        Opcode = 0x2d
	Store        Opcode = 0x36
	Store8       Opcode = 0x3a
	MemorySize   Opcode = 0x3f
	MemoryGrow   Opcode = 0x40
	I32Const     Opcode = 0x41
	I64Const     Opcode = 0x42
	Eqz          Opcode = 0x45
	Eq           Opcode = 0x46
	Ne           Opcode = 0x47
	LtS          Opcode = 0x48
	LtU          Opcode = 0x49
	GtS          Opcode = 0x4a
	GtU          Opcode = 0x4b
	LeS          Opcode = 0x4c
	LeU          Opcode = 0x4d
	GeS          Opcode = 0x4e
	GeU          Opcode = 0x4f
	Add          Opcode = 0x6a
	Sub          Opcode = 0x6b
	Mul          Opcode = 0x6c
	DivU         Opcode = 0x6e
	RemU         Opcode = 0x70
	And          Opcode = 0x71
	Or           Opcode = 0x72
	Shl          Opcode = 0x74
	ShrU         Opcode = 0x76
)

// An Instruction has at most one immediate that matters: an index, a depth, a
// block's type, an offset in memory or a constant.
type Instruction struct {
	Opcode
	Immediate int64
}

// Instructions decodes a body. It stops early at damage. It does not know br_table
// or floating-point constants, and gives nonsense after one.
func (f *Function) Instructions() iter.Seq[Instruction] {
	return func(yield func(Instruction) bool) {
		for r := (reader{rest: f.Body}); len(r.rest) > 0; {
			in := Instruction{Opcode: Opcode(r.byte())}
			switch op := in.Opcode; {
			case op >= Block && op <= If, op == I32Const, op == I64Const:
				in.Immediate = r.signed()
			case op == Br, op == BrIf, op == Call, op >= LocalGet && op < Load, op == MemorySize, op == MemoryGrow:
				in.Immediate = int64(r.index())
			case op == CallIndirect, op >= Load && op < MemorySize:
				r.number() // the type, or the alignment
				in.Immediate = int64(r.index())
			}
			if r.err != nil || !yield(in) {
				return
			}
		}
	}
}
