package prepared

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// tangent returns a random solution of Ax ∘ br + ar ∘ By = Cz.
func (k *algebra) tangent(ar, br vector) (x, y, z vector) {
	m := k.key.Variables
	s := &system{fr: k.fr, rows: make([][]term, len(ar)), rowsOf: make([][]uint32, 3*m), degree: make([]uint32, 3*m)}
	minusOne := k.fr.Sub(curve.Scalar{}, k.fr.One())
	for side, factors := range []vector{sideA: br, sideB: ar, sideC: slices.Repeat(vector{minusOne}, len(ar))} {
		k.sides[side].each(0, m, func(variable, row int, value uint32) {
			s.rows[row] = append(s.rows[row], term{uint32(side*m + variable), k.fr.Mul(k.sides[side].Values[value], factors[row])})
		})
	}
	values := k.random(3 * m)
	s.solve(k.ctx, values)
	return values[:m], values[m : 2*m], values[2*m:]
}

// system is a set of sparse linear equations, each of which says that a sum of terms is zero.
type system struct {
	fr     arith.Field
	rows   [][]term     // nil once a row has been a pivot
	degree []uint32     // in how many rows each unknown is
	rowsOf [][]uint32   // those rows, among others that it has left
	queues [33][]uint32 // of unknowns, by the length in bits of a degree that they have had
}

type term struct {
	unknown uint32
	factor  curve.Scalar
}

func byUnknown(t term, unknown uint32) int { return cmp.Compare(t.unknown, unknown) }

// pivot is a row that determines one of its unknowns.
type pivot struct {
	row     []term
	unknown uint32
	scale   curve.Scalar // -1 over the unknown's factor
}

// solve changes as few values as will make them a solution. It eliminates the unknown that is in the fewest
// rows first. Nearly every constraint of a circuit brings a new wire, so rows seldom have to be added up.
// If that takes too long, the unknowns of the rows that are left become zero.
func (s *system) solve(ctx context.Context, values vector) {
	const workPerTerm, leastWork = 16, 1 << 24
	work := leastWork
	for i, row := range s.rows {
		s.rows[i], work = nil, work+workPerTerm*len(row)
		s.set(uint32(i), row)
	}
	var pivots []pivot
	for unknown, ok := s.next(); ok && work > 0 && ctx.Err() == nil; unknown, ok = s.next() {
		p, cost := s.eliminate(unknown)
		pivots, work = append(pivots, p), work-cost
	}
	for unknown, degree := range s.degree {
		if degree > 0 {
			values[unknown] = curve.Scalar{}
		}
	}
	for _, p := range slices.Backward(pivots) {
		var sum curve.Scalar
		values[p.unknown] = sum
		for _, t := range p.row {
			sum = s.fr.Add(sum, s.fr.Mul(t.factor, values[t.unknown]))
		}
		values[p.unknown] = s.fr.Mul(sum, p.scale)
	}
}

// next returns an unknown whose degree is about the least.
func (s *system) next() (unknown uint32, ok bool) {
	for length := 1; length < len(s.queues); length++ {
		for queue := &s.queues[length]; len(*queue) > 0; {
			last := len(*queue) - 1
			unknown, *queue = (*queue)[last], (*queue)[:last]
			if bits.Len32(s.degree[unknown]) == length {
				return unknown, true
			}
		}
	}
	return 0, false
}

// eliminate takes out the shortest row that has the unknown, and uses it to remove the unknown from the others.
func (s *system) eliminate(unknown uint32) (_ pivot, cost int) {
	factorIn := func(i uint32) curve.Scalar {
		if at, found := slices.BinarySearchFunc(s.rows[i], unknown, byUnknown); found {
			return s.rows[i][at].factor
		}
		return curve.Scalar{}
	}
	rows := slices.DeleteFunc(s.rowsOf[unknown], func(i uint32) bool { return factorIn(i).IsZero() })
	shortest := slices.MinFunc(rows, func(i, j uint32) int { return len(s.rows[i]) - len(s.rows[j]) })
	p := pivot{s.rows[shortest], unknown, s.fr.Sub(curve.Scalar{}, s.fr.Inverse(factorIn(shortest)))}
	s.set(shortest, nil)
	for _, i := range rows {
		multiple := s.fr.Mul(factorIn(i), p.scale)
		if multiple.IsZero() { // the pivot itself, or a row that is listed twice
			continue
		}
		sum := slices.Clone(s.rows[i])
		for _, t := range p.row {
			sum = append(sum, term{t.unknown, s.fr.Mul(t.factor, multiple)})
		}
		s.set(i, sum)
		cost += len(sum)
	}
	return p, cost
}

// set replaces a row by the sum of some terms, which it sorts and merges in place.
func (s *system) set(i uint32, terms []term) {
	slices.SortFunc(terms, func(p, q term) int { return byUnknown(p, q.unknown) })
	for at := 1; at < len(terms); at++ {
		if before := &terms[at-1]; before.unknown == terms[at].unknown {
			terms[at].factor, before.factor = s.fr.Add(terms[at].factor, before.factor), curve.Scalar{}
		}
	}
	old := s.rows[i]
	s.rows[i] = slices.DeleteFunc(terms, func(t term) bool { return t.factor.IsZero() })
	for _, t := range s.rows[i] {
		if _, had := slices.BinarySearchFunc(old, t.unknown, byUnknown); !had {
			s.rowsOf[t.unknown] = append(s.rowsOf[t.unknown], i)
		}
		s.setDegree(t.unknown, s.degree[t.unknown]+1)
	}
	for _, t := range old {
		s.setDegree(t.unknown, s.degree[t.unknown]-1)
	}
}

func (s *system) setDegree(unknown, degree uint32) {
	if length := bits.Len32(degree); length > 0 && length != bits.Len32(s.degree[unknown]) {
		s.queues[length] = append(s.queues[length], unknown)
	}
	s.degree[unknown] = degree
}
