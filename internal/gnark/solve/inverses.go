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
	*compiler
	// The latest divisions by x less a constant had the constants 0 to next-1, in that order.
	x, next uint32
	tableAt map[uint32]uint32 // for each x, the table's number, from 1

	inverted []uint32 // for each wire that an op inverts into, that op's sum, from 1
}

// shareInverses adds the tables, and marks the rows that only check an inversion.
func (c *compiler) shareInverses() {
	f := inverseFinder{compiler: c, tableAt: map[uint32]uint32{}}
	for i := range c.ops {
		switch o := &c.ops[i]; o.kind {
		case solveA, solveB:
			o.which = f.noteDivision(c.termsOf(o.first+uint32(solveB-o.kind), 1))
		case invert:
			if f.inverted == nil {
				f.inverted = make([]uint32, c.wires+c.temps)
			}
			x, _ := c.challengeOf(c.termsOf(o.first, 1))
			o.which, f.inverted[o.out] = f.tableAt[x], o.first+1 // the choice of a table affects only the speed
		case check:
			if y, ok := f.checkedInverse(o); ok {
				o.kind, o.extra = checkInverse, y
			}
		default:
		}
	}
	for i := range c.inverseTables {
		t := &c.inverseTables[i]
		t.ready, t.first = uint32(c.wires+c.temps), uint32(c.temps+1)
		c.temps += 1 + int(t.size)
		c.addSum(term{constraint.CoeffIdOne, t.x})
		// As the last op of x's level, it comes before any division by x - v in the search for a first failure.
		c.ops = append(c.ops, op{kind: tabulate, first: uint32(len(c.sums) - 2), count: 1, out: t.ready, which: uint32(i + 1), level: c.levelOf(t.x)})
	}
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

// noteDivision returns the number of the table that may have a denominator's inverse, or 0. It adds
// a table, or lengthens one, if the division continues a run of leastInverses or more.
func (f *inverseFinder) noteDivision(denominator []term) uint32 {
	x, rest := f.challengeOf(denominator)
	switch k := &f.coefficients[rest.coefficient]; {
	case x == 0 || rest.wire != 0:
	case k.plain.IsZero():
		f.x, f.next = x, 1
	case x == f.x && k.negative && k.plain == scalar{uint64(f.next)}:
		f.next++
		if f.next == leastInverses && f.tableAt[x] == 0 {
			f.inverseTables = append(f.inverseTables, inverseTable{x: x})
			f.tableAt[x] = uint32(len(f.inverseTables))
		}
		if number := f.tableAt[x]; number != 0 {
			f.inverseTables[number-1].size = max(f.inverseTables[number-1].size, f.next)
		}
	}
	return f.tableAt[x]
}

// checkedInverse returns y if a row is y * s = 1, and y has been given the inverse of s. That row holds unless y is 0.
func (f *inverseFinder) checkedInverse(o *op) (y uint32, ok bool) {
	if f.inverted == nil || !slices.Equal(f.termsOf(o.first+2, 1), []term{{constraint.CoeffIdOne, 0}}) {
		return 0, false
	}
	for side := range uint32(2) {
		terms := f.termsOf(o.first+side, 1)
		if len(terms) != 1 || terms[0].coefficient != constraint.CoeffIdOne {
			continue
		}
		if sum := f.inverted[terms[0].wire]; sum != 0 && slices.Equal(f.termsOf(o.first+1-side, 1), f.termsOf(sum-1, 1)) {
			return terms[0].wire, true
		}
	}
	return 0, false
}

func (w *worker) tabulate(o *op) {
	w.Settle() // x may be among the results that are owed
	t := &w.inverseTables[o.which-1]
	entries := w.temps[t.first:][:t.size]
	// Each piece takes an inversion.
	const piece = 1 << 10
	w.team.Spread(w, (len(entries)+piece-1)/piece, divisionCost*int64(len(entries)), func(w *worker, lo, hi int) {
		for i := lo * piece; i < min(hi*piece, len(entries)); i++ {
			denominator := w.Wires[t.x]
			w.field.sub(&denominator, &scalar{uint64(i)})
			w.invert(&entries[i], &denominator)
		}
		w.Settle()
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
