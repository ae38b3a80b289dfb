package solve

import (
	"cmp"
	"slices"
)

// The state of a hash such as Poseidon goes through a matrix in each round. Where a round leaves part of it
// linear, the next sum has all of the last one's wires, with other coefficients. It is then a combination of the
// last few sums and a few new terms, which is as cheap as the hash's own definition.
type combiner struct {
	// The factors that last suited a pattern of coefficients, or nil. They are only a guess, which is checked.
	factors    map[uint64][]scalar
	basis      []shared
	rest, next []weighted
	combined   []term
	product    scalar
}

// weighted is a term with the value of its coefficient, in Montgomery form.
type weighted struct {
	value scalar
	wire  uint32
}

// combine returns terms with the sum of y. They are at most half as many, or else y itself.
func (p *part) combine(y []term, usable func(shared) bool) []term {
	oldest := y[1:] // the first may be the constant
	p.basis = p.basis[:0]
	for _, other := range p.recent {
		if _, has := find(other.terms, oldest[0].wire); has && usable(other) {
			p.basis = append(p.basis, other)
		}
	}
	if len(p.basis) == 0 {
		return y
	}
	pattern := uint64(len(p.basis))
	for _, t := range y {
		pattern = (pattern<<7 ^ pattern>>57 ^ uint64(t.coefficient)) * 0x9e3779b97f4a7c15
	}
	factors, known := p.factors[pattern]
	if !known {
		factors = p.fit(oldest[:min(len(p.basis)+1, len(y)/2)])
	}
	if len(factors) != len(p.basis) || !p.expand(y, factors) {
		p.factors[pattern] = nil
		return y
	}
	p.factors[pattern] = factors
	return p.combined
}

func find(terms []term, wire uint32) (int, bool) {
	return slices.BinarySearchFunc(terms, wire, func(t term, wire uint32) int { return cmp.Compare(t.wire, wire) })
}

// fit returns the factors that make the basis add up to some terms on their wires, or nil. It uses the first
// sums that it can. This is Gaussian elimination, with an equation for each term.
func (p *part) fit(terms []term) []scalar {
	f, values, n := &p.field, p.system.Coefficients, len(p.basis)
	equations := make([][]scalar, len(terms))
	for i, t := range terms {
		equations[i] = append(make([]scalar, n, n+1), values[t.coefficient])
		for j, other := range p.basis {
			if at, has := find(other.terms, t.wire); has {
				equations[i][j] = values[other.terms[at].coefficient]
			}
		}
	}
	var pivots []int
	for j := range n + 1 {
		rank := len(pivots)
		at := slices.IndexFunc(equations[rank:], func(e []scalar) bool { return !e[j].IsZero() })
		if at < 0 {
			continue
		} else if j == n {
			return nil
		}
		equations[rank], equations[rank+at] = equations[rank+at], equations[rank]
		pivot, inverse := equations[rank], f.Inverse(equations[rank][j])
		for k := j; k <= n; k++ {
			pivot[k] = f.Mul(pivot[k], inverse)
		}
		for i, e := range equations {
			for k := n; k >= j && i != rank; k-- {
				e[k] = f.Sub(e[k], f.Mul(e[j], pivot[k]))
			}
		}
		pivots = append(pivots, j)
	}
	factors := make([]scalar, n)
	for i, j := range pivots {
		factors[j] = equations[i][n]
	}
	return factors
}

// expand sets combined to the multiples of the basis and what they leave of y, and reports whether that is short.
func (p *part) expand(y []term, factors []scalar) bool {
	p.rest, p.combined = p.rest[:0], p.combined[:0]
	for _, t := range y {
		p.rest = append(p.rest, weighted{p.system.Coefficients[t.coefficient], t.wire})
	}
	for j := range factors {
		if !factors[j].IsZero() {
			p.subtract(&factors[j], p.basis[j].terms)
			p.combined = append(p.combined, term{p.idOf(factors[j]), p.basis[j].temp})
		}
	}
	if len(p.combined)+len(p.rest) > len(y)/2 {
		return false
	}
	for _, t := range p.rest {
		p.combined = append(p.combined, term{p.idOf(t.value), t.wire})
	}
	return true
}

// subtract takes k * x from the rest, and drops the terms that cancel.
func (p *part) subtract(k *scalar, x []term) {
	rest, next := p.rest, p.next[:0]
	for _, t := range x {
		for ; len(rest) > 0 && rest[0].wire < t.wire; rest = rest[1:] {
			next = append(next, rest[0])
		}
		left := weighted{wire: t.wire}
		if len(rest) > 0 && rest[0].wire == t.wire {
			left, rest = rest[0], rest[1:]
		}
		p.field.MulInto(&p.product, k, &p.system.Coefficients[t.coefficient])
		p.field.sub(&left.value, &p.product)
		if !isZero(&left.value) {
			next = append(next, left)
		}
	}
	p.rest, p.next = append(next, rest...), p.rest
}
