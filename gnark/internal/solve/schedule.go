package solve

import "slices"

// outputs returns how many wires an op gives.
func (o *op) outputs() uint32 {
	switch o.kind {
	case check, checkInverse:
		return 0
	case call:
		return o.extra
	}
	return 1
}

// divides reports whether an op's which is a table of inverses that it reads.
func (o *op) divides() bool { return o.kind == solveA || o.kind == solveB || o.kind == invert }

const divisionCost = 12

// cost estimates an op's time, in that of a term.
func (p *Program) cost(o *op) int {
	terms := len(p.termsOf(o.first, o.count))
	switch {
	case o.divides() && o.which == 0:
		return terms + divisionCost
	case o.kind == checkInverse:
		return 1
	case o.kind == call:
		if name := p.hints[o.which].name; fastHints[name] == nil || name == splitScalarHint || name == pairingHint {
			return 2*terms + int(o.extra) + leastGrain // at least, since it works on big.Ints
		}
		return 2*terms + int(o.extra) + 4
	}
	return terms + 3
}

// schedule puts each op in the latest step that comes before all that read its wires.
func (p *Program) schedule() {
	// Heights count the steps back from the last.
	needed, heights, most := make([]uint32, p.wires+p.temps), make([]uint32, len(p.ops)), uint32(0)
	for i := range slices.Backward(p.ops) {
		o := &p.ops[i]
		for _, height := range needed[o.out:][:o.outputs()] {
			heights[i] = max(heights[i], height)
		}
		for _, t := range p.termsOf(o.first, o.count) {
			needed[t.wire] = max(needed[t.wire], heights[i]+1)
		}
		if o.divides() && o.which != 0 {
			ready := p.inverseTables[o.which-1].ready
			needed[ready] = max(needed[ready], heights[i]+1)
		}
		most = max(most, heights[i])
	}
	p.steps = make([]step, most+1)
	next := make([]int, most+2)
	for i, height := range heights {
		next[most-height+1]++
		p.steps[most-height].cost += p.cost(&p.ops[i])
	}
	for i := range p.steps {
		next[i+1] += next[i]
		p.steps[i].end = next[i+1]
	}
	sorted := make([]op, len(p.ops))
	for i, height := range heights {
		sorted[next[most-height]] = p.ops[i]
		next[most-height]++
	}
	p.ops = sorted
}
