package circuit

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
)

// variable numbers a variable within one template. Those below firstOwn are ports: they
// stand for the constant one, for public inputs, and for variables of the header.
type variable uint32

const (
	one      variable = 0
	firstOwn variable = 1 << 10
)

// number is a variable that holds any field element.
type number struct {
	variable
	value fr.Element
}

// builder runs a circuit's description. It always computes values. It writes them to a
// witness if it has one, and notes the constraints if it has a recorder.
type builder struct {
	rows    *recorder
	witness *cursor
	next    variable
	// ports counts the template's ports so far, and inputs has the values of those that
	// are its own public inputs.
	ports   variable
	inputs  []fr.Element
	scratch []fr.Element
	ahead   *ahead // may be nil
	// failure names the first check that the values have failed.
	failure string
}

func newBuilder(rows *recorder, witness *cursor) *builder {
	return &builder{rows: rows, witness: witness, next: firstOwn, ports: 1}
}

// require notes a failed check.
func (b *builder) require(holds bool, format string, args ...any) {
	if !holds && b.failure == "" {
		b.failure = fmt.Sprintf(format, args...)
	}
}

// port returns a variable that stands for one outside the template.
func (b *builder) port() variable {
	b.ports++
	return b.ports - 1
}

// input adds a public input.
func (b *builder) input(value fr.Element) number {
	b.inputs = append(b.inputs, value)
	return number{b.port(), value}
}

// allocate adds n private variables that hold field elements. It returns the first, and
// the memory for their values, which is scratch if there is no witness.
func (b *builder) allocate(n int) (variable, []fr.Element) {
	first := b.next
	b.next += variable(n)
	if b.rows != nil {
		b.rows.markWide(first, n)
	}
	if b.witness != nil {
		return first, b.witness.wide(n)
	}
	b.scratch = slices.Grow(b.scratch, n)
	return first, b.scratch[:n]
}

// number adds a private variable with no constraint.
func (b *builder) number(value fr.Element) number {
	v, memory := b.allocate(1)
	memory[0] = value
	return number{v, value}
}

func (b *builder) numbers(values []fr.Element) []number {
	list := make([]number, len(values))
	for i, value := range values {
		list[i] = b.number(value)
	}
	return list
}

// padded returns n values. A blank proof, from which constraints are recorded, has none.
func padded[T any](values []T, n int) []T {
	if len(values) == 0 {
		return make([]T, n)
	}
	return values[:n]
}

// cursor writes one template's share of a packed witness.
type cursor struct {
	bits     []uint64
	position int    // of the next variable in the whole witness
	word     uint64 // the bits of position's word that are not yet in bits
	values   []fr.Element
}

func (c *cursor) bit(value uint32) {
	c.word |= uint64(value) << (c.position & 63)
	c.position++
	if c.position&63 == 0 {
		c.flush()
	}
}

func (c *cursor) wide(n int) []fr.Element {
	c.flush()
	memory := c.values[:n]
	c.position, c.values = c.position+n, c.values[n:]
	return memory
}

// flush stores the word of the last variable. Neighbouring templates may share it.
func (c *cursor) flush() {
	if c.word != 0 {
		atomic.OrUint64(&c.bits[(c.position-1)/64], c.word)
		c.word = 0
	}
}
