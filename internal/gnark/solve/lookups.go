package solve

import "github.com/consensys/gnark/constraint"

// table is a lookup table, as far as the instructions have seen it.
type table struct {
	index uint32
	rest  []uint32 // the data of the other entries
	// For each entry and those before it: the highest level among their wires, and a temporary that stands for them all.
	levels, ready []uint32
}

// findTables also checks their entries.
func (c *compiler) findTables() (err error) {
	c.lookups = map[*constraint.BlueprintLookupHint[constraint.U64]]*table{}
	var terms []term
	for _, b := range c.system.Blueprints {
		if lookup, ok := b.(*constraint.BlueprintLookupHint[constraint.U64]); ok {
			c.lookups[lookup], c.tables = &table{index: uint32(len(c.tables)), rest: lookup.EntriesCalldata}, append(c.tables, nil)
			for rest := lookup.EntriesCalldata; len(rest) > 0; {
				if terms, rest, err = c.readSum(terms[:0], rest); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// tableOf returns the table of an instruction that looks values up.
func (c *compiler) tableOf(i int) *table {
	return c.lookups[c.system.Blueprints[c.system.Instructions[i].BlueprintID].(*constraint.BlueprintLookupHint[constraint.U64])]
}

// addTables adds the entries that any instruction sees.
func (p *part) addTables() error {
	if len(p.tables) == 0 {
		return nil
	}
	for i := range p.system.Instructions {
		shape, in, err := p.instruction(i)
		if err == nil && shape == lookups {
			p.level = p.instructionLevels[i]
			err = p.reveal(p.tableOf(i), int(in.Calldata[1]))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// reveal adds a table's entries up to a number, and an op that waits for them.
func (p *part) reveal(t *table, seen int) (err error) {
	before := len(t.levels)
	if seen > before {
		ready, earlier := p.newTemp(), t.standIn(before)
		for len(t.levels) < seen {
			if p.scratch, t.rest, err = p.readSum(p.scratch[:0], t.rest); err != nil {
				return err
			}
			level := p.highestLevel(p.scratch)
			if len(t.levels) > 0 {
				level = max(level, t.levels[len(t.levels)-1])
			}
			p.addSum(p.scratch...)
			t.levels, t.ready = append(t.levels, level), append(t.ready, ready)
			p.tables[t.index] = append(p.tables[t.index], uint32(len(p.sums)-2))
		}
		p.addSum(earlier)
		p.emit(op{kind: await, count: uint32(seen - before + 1), out: ready})
	}
	// An instruction that sees fewer entries than an earlier one would still wait for them all.
	if seen < before || seen > 0 && t.levels[seen-1] >= p.level {
		return errOrder
	}
	return nil
}

// standIn returns a term that is 0, and makes an op wait for the first entries of a table.
func (t *table) standIn(seen int) term {
	if seen == 0 {
		return term{constraint.CoeffIdZero, 0}
	}
	return term{constraint.CoeffIdZero, t.ready[seen-1]}
}

// addLookups' data is its size, how much of the table it sees, and counted sums.
func (p *part) addLookups(t *table, in constraint.Instruction) (err error) {
	seen, count, rest := in.Calldata[1], in.Calldata[2], in.Calldata[3:]
	for i := range count {
		if rest, err = p.addInput(rest); err != nil {
			return err
		}
		p.waiting.addSum(t.standIn(int(seen)))
		p.emitWaiting(op{kind: lookUp, out: in.WireOffset + i, extra: seen, row: in.ConstraintOffset, which: t.index})
	}
	return nil
}
