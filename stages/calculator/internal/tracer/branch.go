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
	recent [1 << 10]int
}

func (j *journal) note(address uint32, old *number.Value) {
	at := &j.recent[address/cellSize%uint32(len(j.recent))]
	if *at < j.arm || *at >= len(j.changes) || j.changes[*at].address != address {
		*at, j.changes = len(j.changes), append(j.changes, change{address, *old})
	}
}

// branch traces the If, While or Require at pc, whose condition is the unknown cell
// at address. If the flow is joined, the function goes on at next.
func (t *trace) branch(f *frame, pc, address uint32) (next uint32, _ flow) {
	in, condition := &f.code.Instructions[pc], t.node(address)
	if in.Op == lowered.Require {
		t.Require(t.path, condition)
		return pc + 1, joined
	}
	holds := t.Apply(number.And, t.path, t.Apply(number.Neq, condition, program.Zero))
	fails := t.Apply(number.And, t.path, t.Apply(number.Eq, condition, program.Zero))
	switch {
	case in.Op == lowered.If:
		return in.D, t.fork(f, condition, [2]arm{{pc: pc + 1, path: holds}, {pc: in.N, path: fails}}, in.D)
	case f.exits == nil:
		return 0, stuck
	}
	// The trace goes on as if the loop ends here, which is how a loop that skips leading
	// zeros mostly does end. If it does not, the interpreter runs the whole function.
	f.exits.escape, t.path = t.Apply(number.Or, f.exits.escape, holds), fails
	return in.N, joined
}

// arm is one side of an If.
type arm struct {
	pc      uint32
	path    program.Node // at its start, and once it has been traced, at its end
	flow    flow
	changes []change // by address
}

// fork traces both arms of an If up to its Join, and selects between their writes.
func (t *trace) fork(f *frame, condition program.Node, arms [2]arm, join uint32) flow {
	path, exits := t.path, f.exits.count()
	for i := range arms {
		t.traceArm(f, &arms[i], join)
		if arms[i].flow == stuck {
			return stuck
		}
	}
	yes, no := &arms[0], &arms[1]
	switch {
	case yes.flow == joined && no.flow == joined:
		t.merge(condition, yes.changes, no.changes)
		t.path = t.Apply(number.Or, yes.path, no.path)
	case yes.flow == joined || no.flow == joined:
		if no.flow == joined {
			yes = no
		}
		for i := range yes.changes {
			*t.m.write(yes.changes[i].address) = yes.changes[i].value
		}
		t.path = yes.path
	default:
		return ended
	}
	if f.exits.count() == exits { // a calculation that did not get here has failed
		t.path = path
	}
	return joined
}

// traceArm traces an arm, keeps its writes, and then takes them back. circom holds
// nothing in registers from one statement to the next that an arm could change.
func (t *trace) traceArm(f *frame, a *arm, join uint32) {
	m := t.m
	registers, outerArm, watch, top := slices.Clone(f.registers), t.journal.arm, m.watch, m.word(lowered.StackPointer)
	t.path, t.journal.arm, m.watch = a.path, len(t.journal.changes), top
	t.forks++
	a.flow = m.run(f, a.pc, join)
	t.forks--
	a.path = t.path
	if a.flow == returned {
		if f.exits == nil {
			a.flow = stuck
		} else {
			t.exit(f.exits, t.path)
		}
	}
	for _, before := range slices.Backward(t.journal.changes[t.journal.arm:]) {
		if before.address < top {
			a.changes = append(a.changes, change{before.address, *m.cell(before.address)})
			*m.cell(before.address) = before.value
		}
	}
	// The first change of each cell in this order has its last value.
	slices.SortStableFunc(a.changes, func(x, y change) int { return cmp.Compare(x.address, y.address) })
	a.changes = slices.CompactFunc(a.changes, func(x, y change) bool { return x.address == y.address })
	copy(f.registers, registers)
	m.setWord(lowered.StackPointer, top)
	m.dropArguments(top)
	t.journal.changes, t.journal.arm, m.watch = t.journal.changes[:t.journal.arm], outerArm, watch
}

func (t *trace) merge(condition program.Node, yes, no []change) {
	// take returns what an arm left in a cell.
	take := func(changes *[]change, address uint32) program.Node {
		if len(*changes) == 0 || (*changes)[0].address != address {
			return t.node(address)
		}
		last := &(*changes)[0].value
		*changes = (*changes)[1:]
		return t.nodeOf(address, last)
	}
	for len(yes)+len(no) > 0 {
		first := yes
		if len(yes) == 0 || len(no) > 0 && no[0].address < yes[0].address {
			first = no
		}
		address := first[0].address
		t.set(address, t.Select(condition, take(&yes, address), take(&no, address)))
	}
}
