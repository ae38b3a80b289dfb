package tracer

import (
	"cmp"
	"slices"

	"github.com/provegraph/provegraph/stages/calculator/internal/lowered"
	"github.com/provegraph/provegraph/stages/calculator/internal/number"
	"github.com/provegraph/provegraph/stages/calculator/internal/program"
)

// change is a cell with its value before a write, or at the end of an arm.
type change struct {
	address uint32
	value   number.Value
}

// A journal has the old values of the cells that the open arms have written.
type journal struct {
	changes []change
	arm     int // where the innermost arm's changes start
	// recent has, by a hash of its address, where a cell may already have been noted.
	// Without it, a loop would note its counter at every turn.
	recent [1 << 7]int
}

func (j *journal) note(address uint32, old *number.Value) {
	at := &j.recent[address/cellSize%uint32(len(j.recent))]
	if *at < j.arm || *at >= len(j.changes) || j.changes[*at].address != address {
		*at, j.changes = len(j.changes), append(j.changes, change{address, *old})
	}
}

// maxForks bounds how deep arms nest. Each early return in a loop adds one.
const maxForks = 1 << 11

// branch traces the If, While or Require at pc, whose condition is the cell at address, within a
// stretch that stops at join. If the flow is joined, the function goes on at next.
func (t *trace) branch(f *frame, pc, address, join uint32) (next uint32, _ flow) {
	in, condition := &f.code.Instructions[pc], t.node(address)
	switch {
	case in.Op == lowered.Require:
		t.Require(condition, f.placeOf(in))
		if condition == program.Zero {
			return 0, ended
		}
		return pc + 1, joined
	case in.Op == lowered.While && f != t.function:
		return 0, stuck
	case in.Op == lowered.While:
		// The trace goes on as if the loop ends here, which is how a loop that skips leading
		// zeros mostly does end. If it does not, the interpreter runs the whole function.
		return join, t.fork(f, condition, escaping, in.N, join)
	}
	if flow := t.fork(f, condition, pc+1, in.N, in.D); flow != joined || f.left == program.Zero {
		return in.D, flow
	}
	return join, t.fork(f, f.left, returning, in.D, join)
}

// An arm that starts at one of these has no code.
const (
	returning = noJoin - 1 - iota // the function has its result already
	escaping                      // it gets its result from the interpreter
)

// arm is what one side of a fork has done.
type arm struct {
	flow    flow
	left    program.Node // as in a frame
	changes []change     // by address
}

// fork traces two arms up to join, and selects between their writes.
func (t *trace) fork(f *frame, condition program.Node, ifTrue, ifFalse, join uint32) flow {
	var arms [2]arm
	for i, pc := range [2]uint32{ifTrue, ifFalse} {
		if t.forks == maxForks {
			return stuck
		}
		t.Guard(condition, i == 0)
		arms[i] = t.traceArm(f, pc, join)
		if arms[i].flow == stuck {
			return stuck
		}
		t.End()
	}
	yes, no := &arms[0], &arms[1]
	switch { // no calculation gets past an arm that has ended
	case yes.flow == ended:
		yes = no
	case no.flow == ended:
		no = yes
	}
	t.merge(f, condition, *yes, *no)
	f.left = t.Select(condition, yes.left, no.left)
	return min(yes.flow, no.flow) // joined if either has
}

// traceArm traces an arm, keeps its writes, and then takes them back. circom holds
// nothing in registers from one statement to the next that an arm could change.
func (t *trace) traceArm(f *frame, pc, join uint32) (a arm) {
	m := t.m
	registers, outerArm, watch, top := slices.Clone(f.registers), t.journal.arm, m.watch, m.word(lowered.StackPointer)
	f.left, t.journal.arm, m.watch = program.Zero, len(t.journal.changes), top
	t.forks++
	t.uncertain++
	a.flow = returned
	switch pc {
	case returning:
	case escaping:
		t.escape()
	default:
		a.flow = m.run(f, pc, join)
	}
	t.forks--
	t.uncertain--
	a.left = f.left
	if a.flow == returned {
		a.left = program.One
	}
	for _, before := range slices.Backward(t.journal.changes[t.journal.arm:]) {
		if before.address >= top {
			continue
		}
		if a.flow == joined || before.address < f.base { // a function's variables end with it
			a.changes = append(a.changes, change{before.address, *m.cell(before.address)})
		}
		*m.cell(before.address) = before.value
	}
	// The first change of each cell in this order has its last value.
	slices.SortStableFunc(a.changes, func(x, y change) int { return cmp.Compare(x.address, y.address) })
	a.changes = slices.CompactFunc(a.changes, func(x, y change) bool { return x.address == y.address })
	copy(f.registers, registers)
	m.pop(top, 0)
	t.journal.changes, t.journal.arm, m.watch = t.journal.changes[:t.journal.arm], outerArm, watch
	return a
}

func (t *trace) merge(f *frame, condition program.Node, yes, no arm) {
	// take returns what an arm left in a cell.
	take := func(a *arm, address uint32) program.Node {
		if len(a.changes) == 0 || a.changes[0].address != address {
			return t.node(address)
		}
		last := &a.changes[0].value
		a.changes = a.changes[1:]
		return t.nodeOf(address, last)
	}
	for len(yes.changes)+len(no.changes) > 0 {
		first := yes.changes
		if len(first) == 0 || len(no.changes) > 0 && no.changes[0].address < first[0].address {
			first = no.changes
		}
		address := first[0].address
		x, y := take(&yes, address), take(&no, address)
		switch {
		case address >= f.base && yes.flow == returned:
			x = y
		case address >= f.base && no.flow == returned:
			y = x
		}
		t.set(address, t.Select(condition, x, y))
	}
}
