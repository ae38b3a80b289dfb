package circuit

import (
	"slices"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"

	"github.com/provegraph/provegraph/curve"
)

// term is a coefficient times a variable.
type term struct {
	variable
	coefficient fr.Element
}

// sum is a linear combination.
type sum []term

var (
	unit = fr.One()
	// powersOfTwo has 2^i for every bit of a field element.
	powersOfTwo = func() (powers [fr.Bits]fr.Element) {
		powers[0] = unit
		for i := 1; i < len(powers); i++ {
			powers[i].Double(&powers[i-1])
		}
		return powers
	}()
)

func negated(x fr.Element) fr.Element { return *x.Neg(&x) }

// of returns the sum of some variables.
func of(variables ...variable) (s sum) {
	for _, v := range variables {
		s = append(s, term{v, unit})
	}
	return s
}

func (s sum) plus(k fr.Element, v variable) sum { return append(s, term{v, k}) }
func (s sum) minus(v variable) sum              { return s.plus(negated(unit), v) }

// plusBit adds k times a bit, which may be negated or constant.
func (s sum) plusBit(k fr.Element, x bit) sum {
	if x.negated() {
		return s.plus(k, one).plus(negated(k), x.variable())
	}
	return s.plus(k, x.variable())
}

// plusBits adds the number that the bits spell, lowest first, times 2^shift.
func (s sum) plusBits(shift int, bits []bit) sum {
	for i, x := range bits {
		s = s.plusBit(powersOfTwo[shift+i], x)
	}
	return s
}

// coefficients gives each distinct coefficient of a circuit an index.
type coefficients struct {
	list    []fr.Element
	indices map[fr.Element]uint32
}

// The indices of the two commonest coefficients.
const plusOne, minusOne = 0, 1

func newCoefficients() *coefficients {
	return &coefficients{list: []fr.Element{plusOne: unit, minusOne: negated(unit)}, indices: map[fr.Element]uint32{}}
}

func (c *coefficients) index(k fr.Element) uint32 {
	if i := slices.Index(c.list[:2], k); i >= 0 {
		return uint32(i)
	}
	i, known := c.indices[k]
	if !known {
		i = uint32(len(c.list))
		c.list, c.indices[k] = append(c.list, k), i
	}
	return i
}

// recorder collects the constraints of one template.
type recorder struct {
	*coefficients
	sides [3]curve.Tile
	// wide has a bit for each of the template's own variables that is not a bit.
	wide []uint64
}

func newRecorder(c *coefficients) *recorder {
	r := &recorder{coefficients: c}
	for i := range r.sides {
		r.sides[i].Offsets = []uint32{0}
	}
	return r
}

// add notes the constraint a × b = c.
func (r *recorder) add(a, b, c sum) {
	for i, side := range [...]sum{a, b, c} {
		tile := &r.sides[i]
		emit := func(t term) {
			if !t.coefficient.IsZero() {
				tile.Columns, tile.Values = append(tile.Columns, uint32(t.variable)), append(tile.Values, r.index(t.coefficient))
			}
		}
		constant := term{variable: one}
		for _, t := range side {
			if t.variable == one {
				constant.coefficient.Add(&constant.coefficient, &t.coefficient)
			} else {
				emit(t)
			}
		}
		emit(constant)
		tile.Offsets = append(tile.Offsets, uint32(len(tile.Columns)))
	}
}

// equate notes a × 1 = c.
func (r *recorder) equate(a sum, c variable) { r.add(a, of(one), of(c)) }

func (r *recorder) markWide(first variable, n int) {
	for v := int(first - firstOwn); n > 0; v, n = v+1, n-1 {
		r.wide = append(r.wide, make([]uint64, max(v/64+1-len(r.wide), 0))...)
		r.wide[v/64] |= 1 << (v % 64)
	}
}

// closeGap numbers the template's own variables right after its ports, as a tile has them.
func (r *recorder) closeGap(ports variable) {
	for _, tile := range r.sides {
		for i, column := range tile.Columns {
			if variable(column) >= firstOwn {
				tile.Columns[i] -= uint32(firstOwn - ports)
			}
		}
	}
}
