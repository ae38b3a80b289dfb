package program

import (
	"math"
	"math/bits"
	"slices"

	"github.com/provegraph/provegraph/internal/tasks"
)

const (
	nanosecondsPerCost = 4
	windowNanoseconds  = 10_000
	// A program has no plan if it takes less than this, or if no number of cores would make it twice as quick.
	leastPlanned = 400_000 / nanosecondsPerCost
)

// A partition puts numbered members into parts, and keeps their order within each.
type partition struct {
	of            []uint32 // by member
	members, ends []uint32
}

func newPartition(members, of []uint32) partition {
	sorted, ends := tasks.SortBy(members, func(member uint32) int { return int(of[member]) })
	return partition{of, sorted, ends}
}

func (p partition) at(part uint32) []uint32 {
	if part == 0 {
		return p.members[:p.ends[0]]
	}
	return p.members[p.ends[part-1]:p.ends[part]]
}

func upTo(n int) []uint32 {
	numbers := make([]uint32, n)
	for i := range numbers {
		numbers[i] = uint32(i)
	}
	return numbers
}

func (b *Builder) isComputed(n Node) bool {
	return b.nodes[n].op != opConstant && b.nodes[n].op != opParam
}

// units are what cannot be parted: a guard with its stretch, a call with its results, or one other node.
// Each also has the wires that it gives, since to pass a value on costs more than to write it there.
func (b *Builder) units() partition {
	u, nodes := partition{of: make([]uint32, len(b.nodes))}, b.executed()
	var count uint32
	depth := 0
	for _, i := range nodes {
		n := &b.nodes[i]
		switch {
		case n.op == opResult, n.op == opWire && b.isComputed(n.a):
			u.of[i] = u.of[n.a]
		case depth > 0:
			u.of[i] = count - 1
		default:
			u.of[i] = count
			count++
		}
		switch n.op {
		case opIf, opUnless:
			depth++
		case opEnd:
			depth--
		}
	}
	return newPartition(nodes, u.of)
}

func (l *linker) compileOutermost(b *Builder, wires []uint32, variables int) {
	p, e, u := l.program, l.newEmitter(b), b.units()
	p.table = resolve(e.out.layout, 0, wires)
	set := make([]bool, variables+1)
	for i, wire := range p.table {
		if e.out.layout[i] < ownNumber {
			set[wire] = true
		} else {
			p.wires = wires
		}
	}
	for i, n := range b.nodes {
		switch n.op {
		case opParam:
			e.slot[i] = n.c + 1
		case opWire:
			set[n.c+1] = true
		}
	}
	for wire, isSet := range set[1:] {
		if !isSet {
			p.zeroed = append(p.zeroed, uint32(wire))
		}
	}

	p.code = slices.Grow(p.code, len(u.members)+b.args+p.inputs)
	p.inOrder, p.shared = e.emitUnits(u, upTo(len(u.ends))), p.inputs
	p.registers = max(p.registers, e.out.top)
	if b.cost >= leastPlanned || tasks.Grain != 0 && len(u.ends) > 0 {
		groups := b.group(u)
		p.plan = b.plan(u, groups)
		if p.plan != nil {
			e.emitSteps(u, groups)
		}
	}
}

// measure returns a unit's time, and gives read the other units that it reads.
func (b *Builder) measure(u partition, unit uint32, read func(uint32)) (nanoseconds int64) {
	for _, i := range u.at(unit) {
		nanoseconds += b.price(&b.nodes[i]) * nanosecondsPerCost
		for operand := range b.operands(&b.nodes[i]) {
			if from := u.of[operand]; from != unit && b.isComputed(operand) {
				read(from)
			}
		}
	}
	return nanoseconds
}

// group joins units into the operations that the scheduler sees. A circuit's loop mixes work that waits for its last
// turn, work that does not, and work that nothing waits for. So the code is cut into windows, and each of those is split by
// how many windows a chain of reads may pass on its way to a unit (its level), and roughly how many after it (its height).
func (b *Builder) group(u partition) partition {
	window := int64(windowNanoseconds)
	if tasks.Grain != 0 {
		window = tasks.Grain
	}
	n := uint32(len(u.ends))
	windows, levels, heights, groupOf := make([]uint32, n), make([]uint32, n), make([]uint32, n), make([]uint32, n)
	passes := func(from, to uint32) uint32 { return min(windows[to]-windows[from], 1) }
	var spent int64
	for unit := range n {
		if unit > 0 {
			windows[unit] = windows[unit-1]
		}
		if spent >= window {
			windows[unit], spent = windows[unit]+1, 0
		}
		spent += b.measure(u, unit, func(from uint32) { levels[unit] = max(levels[unit], levels[from]+passes(from, unit)) })
	}
	for unit := n - 1; unit > 0; unit-- {
		b.measure(u, unit, func(from uint32) { heights[from] = max(heights[from], heights[unit]+passes(from, unit)) })
	}
	groups := map[[3]uint32]uint32{}
	for unit := range n {
		key := [3]uint32{windows[unit], levels[unit], uint32(bits.Len32(heights[unit]))}
		if groups[key] == 0 {
			groups[key] = uint32(len(groups) + 1)
		}
		groupOf[unit] = groups[key] - 1
	}
	return newPartition(upTo(len(groupOf)), groupOf)
}

// plan returns nil if more cores would not help.
func (b *Builder) plan(u, groups partition) *tasks.Plan {
	var g tasks.Graph
	var work int64
	readBy := make([]uint32, len(groups.ends)) // the last group that did, plus 1
	for group := range uint32(len(groups.ends)) {
		var cost int64
		var reads []uint32
		for _, unit := range groups.at(group) {
			cost += b.measure(u, unit, func(unit uint32) {
				if from := groups.of[unit]; from != group && readBy[from] != group+1 {
					readBy[from], reads = group+1, append(reads, from)
				}
			})
		}
		cost = min(cost, math.MaxInt32)
		work += cost
		g.Add(uint32(cost), reads...)
	}
	if plan := tasks.Cut(&g); tasks.Grain != 0 || work >= 2*plan.Tasks[0].Path {
		return plan
	}
	return nil
}

// emitSteps gives each value that a later step reads a place among the shared ones.
func (e *emitter) emitSteps(u, groups partition) {
	p, stepOf := e.program, make([]uint32, len(u.ends))
	steps := make([][]uint32, len(p.plan.Steps)-1)
	for i := range steps {
		for _, group := range p.plan.Order[p.plan.Steps[i]:p.plan.Steps[i+1]] {
			steps[i] = append(steps[i], groups.at(group)...)
		}
		slices.Sort(steps[i])
		for _, unit := range steps[i] {
			stepOf[unit] = uint32(i)
		}
	}
	isShared := make([]bool, len(e.nodes))
	for _, i := range u.members {
		for operand := range e.operands(&e.nodes[i]) {
			isShared[operand] = isShared[operand] || e.isComputed(operand) && stepOf[u.of[operand]] != stepOf[u.of[i]]
		}
	}
	for _, unit := range slices.Concat(steps...) { // so that a step writes neighbours
		for _, i := range u.at(unit) {
			if isShared[i] {
				p.shared++
				e.slot[i] = uint32(p.shared)
			}
		}
	}
	p.code = slices.Grow(p.code, int(p.inOrder.end-p.inOrder.start)+3*p.shared)
	e.out.top = e.base
	for _, step := range steps {
		p.steps = append(p.steps, e.emitUnits(u, step))
	}
	p.registers, p.stepRegisters = max(p.registers, e.out.top), e.out.top
}

// emitUnits writes code that starts with nothing in its registers.
func (e *emitter) emitUnits(u partition, order []uint32) span {
	start := len(e.program.code)
	for _, unit := range order {
		e.expect(u.at(unit))
	}
	for _, unit := range order {
		for _, i := range u.at(unit) {
			for operand := range e.operands(&e.nodes[i]) {
				if e.slot[operand] != 0 && !e.held[operand] && (u.of[operand] != unit || !e.isComputed(operand)) {
					e.write(opLoad, e.allocate(operand), 0, 0, e.slot[operand]-1)
				}
			}
		}
		for _, i := range u.at(unit) {
			e.emit(Node(i))
		}
	}
	e.free, e.next = e.free[:0], e.base
	return e.program.endSpan(start)
}
