package solve

import (
	"cmp"
	"slices"

	"github.com/consensys/gnark/constraint"
)

// gnark writes a running total out in full in every row that uses it, so that a chain of hashes
// has ten times the terms that it needs. A long sum therefore becomes a temporary, which is worked
// out from a recent one that has nearly the same terms.
const (
	leastShared = 8
	mostRecent  = 4
	// A longer sum is cut into parts, for several cores.
	longestSum = 1 << 13
)

type sharer struct {
	sides  [3][]term // of the row in hand
	recent []shared  // newest last
}

type shared struct {
	terms       []term // by wire
	temp, level uint32
}

// shorten returns terms with the same sum, and may overwrite those that it is given.
func (c *compiler) shorten(terms []term) []term {
	if len(terms) > longestSum {
		var parts []term
		for part := range slices.Chunk(terms, longestSum) {
			parts = append(parts, term{constraint.CoeffIdOne, c.addTemp(part)})
		}
		return parts
	}
	if len(terms) < leastShared || !slices.IsSortedFunc(terms, func(x, y term) int { return cmp.Compare(x.wire, y.wire) }) {
		return terms
	}
	own := shared{terms: slices.Clone(terms), level: c.level}
	for _, other := range slices.Backward(c.recent) {
		if other.level > c.level { // the search for a first failure goes by levels
			continue
		}
		if change, near := difference(own.terms, other.terms); near && len(change) == 0 {
			return append(terms[:0], term{constraint.CoeffIdOne, other.temp})
		} else if near {
			terms = append(change, term{constraint.CoeffIdOne, other.temp})
			break
		}
	}
	own.temp = c.addTemp(terms)
	c.recent = append(c.recent[max(len(c.recent)+1-mostRecent, 0):], own)
	return append(terms[:0], term{constraint.CoeffIdOne, own.temp})
}

func (c *compiler) addTemp(terms []term) uint32 {
	temp := c.newTemp()
	c.addSum(terms)
	c.emit(op{kind: sumUp, count: 1, out: temp})
	return temp
}

// difference returns the terms of x - y, unless there are more than half as many as x has.
func difference(x, y []term) (change []term, near bool) {
	for most := len(x) / 2; len(change) <= most; {
		switch {
		case len(x) == 0 && len(y) == 0:
			return change, true
		case len(x) > 0 && len(y) > 0 && x[0] == y[0]:
			x, y = x[1:], y[1:]
		case len(y) == 0 || len(x) > 0 && x[0].wire <= y[0].wire:
			change, x = append(change, x[0]), x[1:]
		default:
			change, y = append(change, term{y[0].coefficient | negated, y[0].wire}), y[1:]
		}
	}
	return nil, false
}
