// Package solve compiles one of gnark's constraint systems into a program that finds the same
// wires as gnark's solver, many times faster.
//
// The compiler knows each row's unknown wire in advance, and checks the system as it goes. It
// puts every operation off for as long as it can. That leaves a thin chain of those that others
// wait for, and then a few very wide steps, in which many cores work and divisions share their
// inversions. Wires are plain numbers, so that small values and hints need no conversion.
package solve

import (
	"runtime"
	"sync"
	"weak"

	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/constraint/solver"

	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
)

type scalar = arith.Scalar

// A Program is a compiled system. It is safe for concurrent use, and does not keep the system reachable.
type Program struct {
	// Unknown, unless it is empty, says why only gnark's solver can run the system.
	Unknown string

	field         field
	wires, temps  int // a temporary is numbered after the wires
	coefficients  []coefficient
	terms         []term
	sums          []uint32 // where the terms of each start, and then their end
	ops           []op     // in the order of the steps
	steps         []step
	hints         []hint
	tables        [][]uint32 // the sum of each entry of each lookup table
	inverseTables []inverseTable
	mostInputs    int // of any hint

	idleWorkers spares[[]*worker]
	idleInputs  spares[[]scalar] // for hints with many inputs
}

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

// A step is some ops that do not depend on each other.
type step struct {
	end  int // in Program.ops
	cost int // in terms
}

type hint struct {
	id   solver.HintID
	name string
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
