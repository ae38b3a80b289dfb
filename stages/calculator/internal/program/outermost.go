package program

import (
	"math"
	"slices"

	"github.com/provegraph/provegraph/internal/tasks"
)

const (
	nanosecondsPerCost = 4
	// A program has no plan if it takes less than this, or if no number of cores would make it twice as quick.
	leastPlanned = 400_000 / nanosecondsPerCost
)

// units are the operations that the scheduler sees: a guard with its stretch, a call with its results, or one
// other node. Each also has the wires that it gives, since to pass a value on costs more than to write it there.
type units struct {
	of          []uint32 // by node
	nodes, ends []uint32
}

func (u *units) at(unit uint32) []uint32 {
	if unit == 0 {
		return u.nodes[:u.ends[0]]
	}
	return u.nodes[u.ends[unit-1]:u.ends[unit]]
}

func (b *Builder) isComputed(n Node) bool {
	return b.nodes[n].op != opConstant && b.nodes[n].op != opParam
}

func (b *Builder) units() *units {
	u, nodes := &units{of: make([]uint32, len(b.nodes))}, b.executed()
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
	u.nodes, u.ends = tasks.SortBy(nodes, func(n uint32) int { return int(u.of[n]) })
	return u
}

func (l *linker) compileOutermost(b *Builder, wires []uint32, variables int) {
	p, e, u := l.program, l.newEmitter(b), b.units()
	p.table = resolve(e.layout, 0, wires)
	set := make([]bool, variables+1)
	for i, wire := range p.table {
		if e.layout[i] < ownNumber {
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

	order := make([]uint32, len(u.ends))
	for i := range order {
		order[i] = uint32(i)
	}
	p.code = slices.Grow(p.code, len(u.nodes)+len(u.nodes)/8)
	p.inOrder, p.shared = e.emitUnits(u, order), p.inputs
	if p.plan = b.plan(u); p.plan != nil {
		e.emitSteps(u)
	}
	p.registers = max(p.registers, e.top)
}

// plan returns nil if more cores would not help.
func (b *Builder) plan(u *units) *tasks.Plan {
	forced := tasks.Grain != 0
	if len(u.ends) == 0 || b.cost < leastPlanned && !forced {
		return nil
	}
	var g tasks.Graph
	var reads []uint32
	var work int64
	for unit := range uint32(len(u.ends)) {
		var cost int64
		reads = reads[:0]
		for _, i := range u.at(unit) {
			cost += b.price(&b.nodes[i]) * nanosecondsPerCost
			for operand := range b.operands(&b.nodes[i]) {
				if from := u.of[operand]; from != unit && b.isComputed(operand) && (len(reads) == 0 || reads[len(reads)-1] != from) {
					reads = append(reads, from)
				}
			}
		}
		cost = min(cost, math.MaxInt32)
		work += cost
		g.Add(uint32(cost), reads...)
	}
	if plan := tasks.Cut(&g); forced || work >= 2*plan.Tasks[0].Path {
		return plan
	}
	return nil
}

// emitSteps gives each value that a later step reads a place among the shared ones.
func (e *emitter) emitSteps(u *units) {
	p := e.program
	step, stepOf := func(i int) []uint32 { return p.plan.Order[p.plan.Steps[i]:p.plan.Steps[i+1]] }, make([]uint32, len(u.ends))
	p.steps = make([]span, len(p.plan.Steps)-1)
	for i := range p.steps {
		for _, unit := range step(i) {
			stepOf[unit] = uint32(i)
		}
	}
	isShared := make([]bool, len(e.nodes))
	for _, i := range u.nodes {
		for operand := range e.operands(&e.nodes[i]) {
			isShared[operand] = isShared[operand] || e.isComputed(operand) && stepOf[u.of[operand]] != stepOf[u.of[i]]
		}
	}
	for _, unit := range p.plan.Order { // so that a step writes neighbours
		for _, i := range u.at(unit) {
			if isShared[i] {
				p.shared++
				e.slot[i] = uint32(p.shared)
			}
		}
	}
	for i := range p.steps {
		p.steps[i] = e.emitUnits(u, step(i))
	}
	p.plan.Order = nil
}

// emitUnits writes code that starts with nothing in its registers.
func (e *emitter) emitUnits(u *units, order []uint32) span {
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
	return span{uint32(start), uint32(len(e.program.code))}
}
