// Package lowered translates a circom calculator into register code, in which
// circom's field library is replaced by single instructions.
//
// circom keeps each field element in a cell of 40 bytes, and its generated code only
// passes the addresses of cells to that library. An element's value reaches the
// 32-bit code in two ways, as a condition and as an index.
package lowered

import (
	"github.com/provegraph/provegraph/stages/calculator/internal/number"
	"github.com/provegraph/provegraph/stages/calculator/internal/wasm"
)

// CellSize is the size of a field element in a calculator's memory.
const CellSize = 40

// An Operand is a register plus a constant. Register 0 always holds 0, and a
// function's parameters are in the registers from 1.
type Operand struct{ Register, Offset uint32 }

// An Op is what an [Instruction] does.
type Op uint8

// The instructions. [A] is the cell at address A, and D is a register.
const (
	Move       Op = iota // D = A
	Index                // D = A * N + B
	Integer              // D = A Opcode B
	Load                 // D = the word at A
	Load8                // D = the byte at A
	Store                // the word at A = B
	Store8               // the byte at A = B
	Size                 // D = the pages of memory
	Grow                 // D = the pages of memory before A more are added, or -1
	Jump                 // to N
	JumpIf               // to N if A is not 0
	JumpUnless           // to N if A is 0
	Call                 // D = function N of A, B and C
	CallTable            // D = the table's function B of A
	Return               // A
	Fail                 // the calculator reports an error

	Apply     // [A] = [B] Operator [C]
	Copy      // [A] = [B]
	CopyCells // C cells from B to A
	ToInteger // D = [A]
	If        // to N if [A] is 0. Both ways lead to the Join at D
	Join      // ends an If
	While     // to N, which is the end of a loop, if [A] is 0
	Require   // Fail if [A] is 0
	Show      // [A] becomes the value that the calculator's host reads
	LogValue  // the host prints that value
	LogText   // the host prints the message that the calculator has prepared
)

// An Instruction is described by its [Op].
type Instruction struct {
	Op       Op
	Operator number.Op
	Opcode   wasm.Opcode
	// Unchecked marks an Index that may point just past an array.
	Unchecked bool
	// IsPastLine marks an Apply that has the last line.
	IsPastLine bool
	// Line is where a Require or a call is in the source, or 0. circom notes no
	// line for an Apply, which has that of the next instruction with one, or else of the last.
	Line    uint32
	D, N    uint32
	A, B, C Operand
}

// A Role says what a function is in the circuit's source.
type Role uint8

// The roles.
const (
	Helper Role = iota
	// A Creator makes the record of a component whose signals start at its argument,
	// and returns the record's address. It comes just before its template. It also
	// runs a component that has no inputs.
	Creator
	// A Template runs the component whose record is its argument.
	Template
	// A Function takes the address and the count of its result's cells. Its other
	// arguments are the cells at the top of the stack, which begin its frame.
	Function
)

// Code is a function in register code.
type Code struct {
	Role         Role
	Registers    int
	FrameSize    uint32 // in bytes, for a template or a function
	Instructions []Instruction
}

// The addresses that circom fixes.
const (
	StackPointer  = 0 // the word that holds the top of the stack
	RecordSignals = 4 // in a component's record, the address of its signals
	RecordInputs  = 8 // in a component's record, how many inputs are not yet set
)
