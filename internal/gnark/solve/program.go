// Package solve compiles one of gnark's constraint systems into a program that finds the same
// wires as gnark's solver, many times faster.
//
// The compiler knows each row's unknown wire in advance, and checks the system as it goes. It shortens
// long sums, and has package tasks plan the operations for many cores, with divisions sharing their
// inversions. Wires are plain numbers, so that small values and hints need no conversion.
package solve

import (
	"runtime"
	"sync"
	"weak"

	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/constraint/solver"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
)

type scalar = arith.Scalar

// A Program is a compiled system. It is safe for concurrent use, does not keep the system reachable, and can be kept in a cache.
type Program struct {
	// Unknown, unless it is empty, says why only gnark's solver can run the system.
	Unknown string

	curve        curve.Curve
	sparse       bool // so a division by zero fails, even of zero
	wires, temps int  // a temporary is numbered after the wires
	coefficients []coefficient
	code
	hints         []hint
	tables        [][]uint32 // the sum of each entry of each lookup table
	inverseTables []inverseTable
	messages      []message
	isNarrow      []bool // for each of gnark's levels, whether its solver takes the instructions in turn
	mostInputs    int    // of any hint
	usual         schedule

	others      schedules         `cache:"-"`
	idleWorkers spares[[]*worker] `cache:"-"`
	idleScalars spares[[]scalar]  `cache:"-"` // for hints with many inputs
	idleTemps   spares[[]scalar]  `cache:"-"`
}

// code is some ops, in the order of their instructions, with the sums that they read.
type code struct {
	terms []term
	sums  []uint32 // where the terms of each start, and then their end
	ops   []op
}

func (c *code) termsOf(first, count uint32) []term { return c.terms[c.sums[first]:c.sums[first+count]] }

// A term is a coefficient times a wire or a temporary.
type term struct{ coefficient, wire uint32 }

// negated marks the coefficient of a term that is subtracted.
const negated = 1 << 31

type kind uint8

const (
	// These take the three sides of a row, without its unknown term, whose coefficient's inverse is op.extra.
	check kind = iota
	solveA
	solveB
	solveC
	checkInverse // a check that holds unless the wire op.extra is 0

	// These take no sums, but op.extra wires from op.which on.
	checkBits // the rows from op.row on, which say that each is 0 or 1
	packBits  // the number that has them as its binary digits

	sumUp    // one sum
	invert   // one sum, with 0 for 0
	lookUp   // one sum, which picks from the first op.extra entries of a table
	await    // does nothing, once the entries of a table are known
	tabulate // fills a table of inverses
	call     // a hint, with op.extra outputs
)

// An op computes the wires from out on, from count sums that start at first.
type op struct {
	kind         kind
	first, count uint32
	out, extra   uint32
	row          uint32 // that a failure names
	which        uint32 // a hint or a lookup table; for a division, a table of inverses, from 1
	level        uint32 // at which gnark's solver runs it
}

// outputs returns how many wires an op gives.
func (o *op) outputs() uint32 {
	switch o.kind {
	case check, checkInverse, checkBits:
		return 0
	case call:
		return o.extra
	}
	return 1
}

// divides reports whether an op needs the inverse of one of its sums.
func (o *op) divides() bool { return o.kind == solveA || o.kind == solveB || o.kind == invert }

type hint struct {
	id   solver.HintID
	name string
	cost uint64
}

// WorkingBytes bounds the memory that [Program.Run] takes beside the wires, but for what hints allocate.
func (p *Program) WorkingBytes() int64 {
	const forEachInput = 2*arith.ScalarSize + 48 // with a big.Int and its words
	return int64(p.temps)*arith.ScalarSize + int64(p.mostInputs)*forEachInput + int64(len(p.ops))
}

// size changes whenever a system grows.
type size struct{ instructions, data, coefficients, wires int }

type compiled struct {
	size    size
	program func() (*Program, error)
}

var programs = struct {
	sync.Mutex
	bySystem map[weak.Pointer[constraint.System]]*compiled
}{bySystem: map[weak.Pointer[constraint.System]]*compiled{}}

// For returns a system's program, which is compiled once and kept for as long as the system is
// reachable. The error says what is wrong with a system that no solver could follow to its end.
func For(s gnarkview.System) (*Program, error) {
	id, now := weak.Make(s.System), size{len(s.Instructions), len(s.CallData), len(s.Coefficients), s.Shape().Wires}
	programs.Lock()
	c, known := programs.bySystem[id]
	if !known {
		runtime.AddCleanup(s.System, forget, id)
	}
	if !known || c.size != now {
		c = &compiled{now, sync.OnceValues(func() (*Program, error) { return Compile(s) })}
		programs.bySystem[id] = c
	}
	programs.Unlock()
	return c.program()
}

func forget(id weak.Pointer[constraint.System]) {
	programs.Lock()
	defer programs.Unlock()
	delete(programs.bySystem, id)
}
