package solve

import (
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/tasks"
)

// These are rough times, in nanoseconds.
const (
	termCost, productCost = 3, 16
	opCost, divisionCost  = 10, 100
	slowHintCost          = 1000 // since it works on big.Ints
	longHintCost          = 1_000_000
)

func (p *Program) cost(o *op) uint32 {
	cost := uint64(opCost)
	for _, t := range p.termsOf(o.first, o.count) {
		cost += termCost
		if !isSmall(&p.coefficients[t.coefficient&^negated].plain) && t.wire != 0 {
			cost += productCost
		}
	}
	switch {
	case o.divides() && o.which == 0:
		cost += divisionCost
	case o.kind <= solveC:
		cost += productCost
	case o.kind == checkBits || o.kind == packBits:
		cost += uint64(o.extra)
	case o.kind == call:
		cost += termCost*uint64(o.count+o.extra) + p.hints[o.which].cost
	}
	return uint32(min(cost, 1<<30))
}

func costOfHint(name string) uint64 {
	switch {
	case name == splitScalarHint || name == pairingHint:
		return longHintCost
	case name == inverseHint:
		return divisionCost
	case fastHints[name] == nil:
		return slowHintCost
	}
	return opCost
}

// schedule plans the ops for one order of the hints.
func (p *Program) schedule(order hintOrder) schedule {
	const grain = 1 << 14
	n := len(p.ops)
	// producers has the number of the op that gives each wire, from 1.
	producers := hostmem.Make[uint32](p.wires + p.temps)
	arith.Parallel(n, grain, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			for k := range p.ops[i].outputs() {
				producers[p.ops[i].out+k] = uint32(i + 1)
			}
		}
	})
	after, meetings := p.sequence(order)
	eachOp := func(visit func(i int, reads []uint32)) {
		arith.Parallel(n, grain, func(lo, hi int) {
			var reads []uint32
			for i := lo; i < hi; i++ {
				reads = p.appendReads(reads[:0], &p.ops[i], producers)
				if after[i] != 0 {
					reads = append(reads, after[i]-1)
				}
				visit(i, reads)
			}
		})
	}
	room := n + len(meetings)
	g := tasks.Graph{Costs: hostmem.Make[uint32](room)[:n], Starts: hostmem.Make[uint32](room + 1)[:n+1], Lazy: make([]bool, n)}
	eachOp(func(i int, reads []uint32) {
		o := &p.ops[i]
		g.Costs[i], g.Starts[i+1] = p.cost(o), uint32(len(reads))
		g.Lazy[i] = o.divides() || o.kind == call && p.hints[o.which].name == inverseHint
	})
	for i := range n {
		g.Starts[i+1] += g.Starts[i]
	}
	reads := int(g.Starts[n])
	for _, calls := range meetings {
		reads += len(calls)
	}
	g.Reads = hostmem.Make[uint32](reads)[:g.Starts[n]]
	eachOp(func(i int, reads []uint32) { copy(g.Reads[g.Starts[i]:], reads) })
	for _, calls := range meetings {
		g.Add(1, calls...)
	}
	return schedule{order, tasks.Cut(&g)}
}

// appendReads appends the ops whose results an op reads, without most repeats.
func (p *Program) appendReads(reads []uint32, o *op, producers []uint32) []uint32 {
	read := func(wire uint32) {
		if from := producers[wire]; from != 0 && (len(reads) == 0 || reads[len(reads)-1] != from-1) {
			reads = append(reads, from-1)
		}
	}
	for _, t := range p.termsOf(o.first, o.count) {
		read(t.wire)
	}
	switch {
	case o.kind == checkBits || o.kind == packBits:
		for k := range o.extra {
			read(o.which + k)
		}
	case o.divides() && o.which != 0:
		read(p.inverseTables[o.which-1].ready)
	}
	return reads
}
