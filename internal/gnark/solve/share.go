package solve

import (
	"bytes"
	"slices"

	"github.com/consensys/gnark/constraint"

	"github.com/provegraph/provegraph/internal/arith"
)

// gnark writes a running total out in full in every row that uses it, so that a chain of hashes
// has ten times the terms that it needs. A long sum therefore becomes a temporary, which is worked
// out from a recent one that has nearly the same terms, or else from multiples of several.
const (
	leastShared = 8
	mostRecent  = 8
	// A longer sum is cut into parts, for several cores.
	longestSum = 1 << 13
)

type sharer struct {
	recent []shared // newest first
	change []term
	combiner
}

type shared struct {
	terms       []term // by wire
	temp, level uint32
}

// shorten returns terms with the same sum, and may overwrite those that it is given.
func (p *part) shorten(terms []term) []term {
	if len(terms) < leastPacked {
		return terms
	}
	one := func(temp uint32) term { return term{constraint.CoeffIdOne, temp} }
	usable := func(other shared) bool { return other.level <= p.level } // the search for a first failure goes by levels
	for _, other := range p.recent {
		if usable(other) && bytes.Equal(arith.View[byte](terms), arith.View[byte](other.terms)) {
			return append(terms[:0], one(other.temp))
		}
	}
	whole := len(terms)
	terms = p.pack(terms)
	if len(terms) > longestSum {
		var parts []term
		for part := range slices.Chunk(terms, longestSum) {
			parts = append(parts, one(p.addTemp(part)))
		}
		return parts
	}
	if len(terms) < max(leastShared, whole) || !isByWire(terms) {
		return terms
	}
	var short []term
	for _, other := range p.recent {
		if usable(other) && p.difference(terms, other.terms) {
			short = append(p.change, one(other.temp))
			break
		}
	}
	if short == nil {
		short = p.combine(terms, usable)
	}
	own := shared{temp: p.addTemp(short), level: p.level}
	if len(p.recent) == mostRecent {
		own.terms, p.recent = p.recent[mostRecent-1].terms[:0], p.recent[:mostRecent-1]
	}
	own.terms = append(own.terms, terms...)
	p.recent = slices.Insert(p.recent, 0, own)
	return append(terms[:0], one(own.temp))
}

func isByWire(terms []term) bool {
	for i := 1; i < len(terms); i++ {
		if terms[i-1].wire >= terms[i].wire {
			return false
		}
	}
	return true
}

func (p *part) addTemp(terms []term) uint32 {
	temp := p.newTemp()
	p.addSum(terms...)
	p.emit(op{kind: sumUp, count: 1, out: temp})
	return temp
}

// difference sets change to the terms of x - y, and reports whether those are at most half as many as x has.
func (s *sharer) difference(x, y []term) bool {
	s.change = s.change[:0]
	for most := len(x) / 2; len(s.change) <= most; {
		switch {
		case len(x) == 0 && len(y) == 0:
			return true
		case len(x) > 0 && len(y) > 0 && x[0] == y[0]:
			x, y = x[1:], y[1:]
		case len(y) == 0 || len(x) > 0 && x[0].wire <= y[0].wire:
			s.change, x = append(s.change, x[0]), x[1:]
		default:
			s.change, y = append(s.change, term{y[0].coefficient | negated, y[0].wire}), y[1:]
		}
	}
	return false
}
