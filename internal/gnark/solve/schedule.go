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

// divides reports whether an op needs the inverse of one of its sums.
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

// schedule puts nearly every op in the latest step that comes before all that read its wires.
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
		if ready, ok := p.tableOf(o); ok {
			needed[ready] = max(needed[ready], heights[i]+1)
		}
		most = max(most, heights[i])
	}
	p.hoistLookedUp(heights, needed, most)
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

// tableOf returns the temporary that stands for the table of inverses that an op reads, if it reads one.
func (p *Program) tableOf(o *op) (ready uint32, ok bool) {
	if !o.divides() || o.which == 0 {
		return 0, false
	}
	return p.inverseTables[o.which-1].ready, true
}

// hoistLookedUp moves each division that reads a table to its earliest step. gnark v0.14 adds the quotients
// up in a long chain, over which they would otherwise be spread too thinly for a second core. It overwrites known.
func (p *Program) hoistLookedUp(heights, known []uint32, most uint32) {
	for wire := range known { // the height at which it is computed
		known[wire] = most + 1
	}
	for i := range p.ops {
		o := &p.ops[i]
		if ready, ok := p.tableOf(o); ok {
			heights[i] = known[ready] - 1
			for _, t := range p.termsOf(o.first, o.count) {
				heights[i] = min(heights[i], known[t.wire]-1)
			}
		}
		for n := range o.outputs() {
			known[o.out+n] = heights[i]
		}
	}
}
