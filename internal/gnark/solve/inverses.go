package solve

import (
	"slices"

	"github.com/consensys/gnark/constraint"
)

// A range check proves that each value v is in a table 0, 1, ..., n-1 by comparing two sums at a
// random point x: that of 1 / (x - v) over the values, and that of count(i) / (x - i) over the table.
// A million values thus have only n different inverses, which are computed once and then looked up.
//
// The compiler makes such a table when it has seen leastInverses divisions in a row by x - 0, x - 1 and so on.
const leastInverses = 64

// An inverseTable has 1 / (x - i) for each i below its size, in temporaries.
type inverseTable struct {
	x           uint32 // a wire
	ready       uint32 // the temporary that stands for all of the entries
	first, size uint32
}

// inverseFinder is what the compiler remembers of the divisions so far.
type inverseFinder struct {
	// The latest divisions by x less a constant had the constants 0 to next-1, in that order.
	x, next uint32
	tableAt map[uint32]uint32 // for each x, the table's number, from 1

	// The latest instruction of inversions gave wire firstWire+i the inverse of sum firstSum+i, for each i below inverted.
	firstWire, firstSum, inverted uint32
}

// challengeOf returns x if a denominator has the form x or x - k*v, and otherwise 0. It also returns the other term.
func (c *compiler) challengeOf(denominator []term) (x uint32, rest term) {
	at := slices.IndexFunc(denominator, func(t term) bool { return t.coefficient == constraint.CoeffIdOne && t.wire != 0 })
	if at < 0 || len(denominator) > 2 || int(denominator[at].wire) >= c.wires {
		return 0, term{}
	}
	rest = (term{constraint.CoeffIdZero, 0})
	if len(denominator) == 2 {
		rest = denominator[1-at]
	}
	return denominator[at].wire, rest
}

// tableFor returns the number of the table that may have a denominator's inverse, or 0.
// The choice affects only the speed.
func (c *compiler) tableFor(denominator []term) uint32 {
	x, _ := c.challengeOf(denominator)
	return c.tableAt[x]
}

// noteDivision is tableFor for a row. It also adds a table, or lengthens one, if the row continues a run of leastInverses or more.
func (c *compiler) noteDivision(denominator []term) uint32 {
	x, rest := c.challengeOf(denominator)
	switch k := &c.coefficients[rest.coefficient]; {
	case x == 0 || rest.wire != 0:
	case k.plain.IsZero():
		c.x, c.next = x, 1
	case x == c.x && k.negative && k.plain == scalar{uint64(c.next)}:
		c.next++
		if c.next == leastInverses && c.tableAt[x] == 0 {
			c.addTable(x)
		}
		if number := c.tableAt[x]; number != 0 {
			c.inverseTables[number-1].size = max(c.inverseTables[number-1].size, c.next)
		}
	}
	return c.tableAt[x]
}

func (c *compiler) addTable(x uint32) {
	t := inverseTable{x: x, ready: c.newTemp()}
	c.inverseTables = append(c.inverseTables, t)
	c.tableAt[x] = uint32(len(c.inverseTables))
	c.addSum([]term{{constraint.CoeffIdOne, x}})
	c.emit(op{kind: tabulate, count: 1, out: t.ready, which: c.tableAt[x]})
	c.ops[len(c.ops)-1].level = c.levels[x] + 1 // the lowest that a division by x - v can have
}

// placeTables gives the tables their temporaries, once their sizes are known.
func (c *compiler) placeTables() {
	for i := range c.inverseTables {
		t := &c.inverseTables[i]
		t.first, c.temps = uint32(c.temps), c.temps+int(t.size)
	}
}

// checkedInverse returns y if the row in hand is y * s = 1, and y has just been given the inverse of s.
// That row holds unless y is 0.
func (c *compiler) checkedInverse() (y uint32, ok bool) {
	if !slices.Equal(c.sides[2], []term{{constraint.CoeffIdOne, 0}}) {
		return 0, false
	}
	for side, terms := range c.sides[:2] {
		if len(terms) != 1 || terms[0].coefficient != constraint.CoeffIdOne {
			continue
		}
		if i := terms[0].wire - c.firstWire; i < c.inverted && slices.Equal(c.sides[1-side], c.termsOf(c.firstSum+i, 1)) {
			return terms[0].wire, true
		}
	}
	return 0, false
}

func (w *worker) tabulate(o *op) error {
	t := &w.inverseTables[o.which-1]
	entries := w.temps[t.first:][:t.size]
	return w.spread(len(entries), divisionCost*len(entries), func(w *worker, lo, hi int) error {
		for i := lo; i < hi; i++ {
			denominator := w.Wires[t.x]
			w.field.sub(&denominator, &scalar{uint64(i)})
			w.invert(&entries[i], &denominator)
		}
		w.divide()
		return nil
	})
}

// knownInverse returns the inverse of an op's denominator if its table has that, or else nil.
func (w *worker) knownInverse(o *op, denominator *scalar) *scalar {
	if o.which == 0 {
		return nil
	}
	t := &w.inverseTables[o.which-1]
	i := w.Wires[t.x]
	w.field.sub(&i, denominator)
	if !isSmall(&i) || i[0] >= uint64(t.size) {
		return nil
	}
	return &w.temps[t.first+uint32(i[0])]
}
