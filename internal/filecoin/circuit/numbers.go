package circuit

import (
	"slices"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"

	"github.com/provegraph/provegraph/internal/filecoin/poseidon"
)

// capacity is how many bits always fit in a field element.
const capacity = fr.Bits - 1

// published adds a private variable, and a public input that equals it.
func (b *builder) published(value fr.Element) number {
	x, public := b.number(value), b.input(value)
	if b.rows != nil {
		b.rows.equate(of(public.variable), x.variable)
	}
	return x
}

// equal constrains two numbers to be equal. failure says what it means if they are not.
func (b *builder) equal(x, y number, failure string) {
	b.require(x.value == y.value, "%s", failure)
	if b.rows != nil {
		b.rows.equate(of(x.variable), y.variable)
	}
}

func (b *builder) total(terms ...number) number {
	var value fr.Element
	var s sum
	for _, x := range terms {
		value.Add(&value, &x.value)
		s = s.plus(unit, x.variable)
	}
	result := b.number(value)
	if b.rows != nil {
		b.rows.equate(s, result.variable)
	}
	return result
}

func (b *builder) product(x, y number) number {
	result := b.number(*new(fr.Element).Mul(&x.value, &y.value))
	if b.rows != nil {
		b.rows.add(of(x.variable), of(y.variable), of(result.variable))
	}
	return result
}

// asNumber returns a bit that is neither negated nor constant.
func asNumber(x bit) number { return number{x.variable(), fr.NewElement(uint64(x.value()))} }

// pick returns x if the condition holds, and otherwise y.
//
//	(y - x) × condition = y - result
func (b *builder) pick(condition bit, x, y number) number {
	value := &y.value
	if condition.value() == 1 {
		value = &x.value
	}
	result := b.number(*value)
	if b.rows != nil {
		b.rows.add(of(y.variable).minus(x.variable), condition.sum(), of(y.variable).minus(result.variable))
	}
	return result
}

// spell constrains x to be the number that the bits spell, lowest first.
func (b *builder) spell(bits []bit, x number) number {
	if b.rows != nil {
		b.rows.equate(sum{}.plusBits(0, bits), x.variable)
	}
	return x
}

func (b *builder) pack(bits []bit) number      { return b.spell(bits, b.number(valueOf(bits))) }
func (b *builder) packInput(bits []bit) number { return b.spell(bits, b.input(valueOf(bits))) }

// bitsOf adds the n lowest bits of x, without tying them to it.
func (b *builder) bitsOf(x number, n int) []bit {
	limbs, list := x.value.Bits(), make([]bit, n, n+1)
	for i := range list {
		list[i] = b.bit(uint32(limbs[i/64] >> (i % 64) & 1))
	}
	return list
}

// bytesOf returns x as SHA-256 reads it: little-endian, with the highest bit of each byte
// first. The bits are tied to x in a constraint whose A and B are empty.
func (b *builder) bytesOf(x number) []bit {
	bits := b.bitsOf(x, fr.Bits)
	if b.rows != nil {
		b.rows.add(nil, nil, sum{}.plusBits(0, bits).minus(x.variable))
	}
	return flipBytes(append(bits, no))
}

// flipBytes reverses the bits of each byte in place.
func flipBytes(bits []bit) []bit {
	for eight := range slices.Chunk(bits, 8) {
		slices.Reverse(eight)
	}
	return bits
}

// digest returns the SHA-256 of a message, cut to a field element.
func (b *builder) digest(message []bit) number {
	return b.pack(flipBytes(b.sha256(message))[:capacity])
}

// poseidon allocates the hash's trace, and constrains each value by those before it.
func (b *builder) poseidon(h *poseidon.Hasher, inputs ...number) number {
	var values [11]fr.Element
	for i, x := range inputs {
		values[i] = x.value
	}
	first, trace := b.allocate(h.TraceLen())
	hash := b.ahead.trace(h, trace, values[:])
	if b.rows != nil {
		b.rows.poseidon(h, inputs, first)
	}
	return number{b.next - 1, hash}
}

func (r *recorder) poseidon(h *poseidon.Hasher, inputs []number, next variable) {
	var outputs []variable
	// x × x = x², x² × x² = x⁴, and x × x⁴ = output - key
	sbox := func(x sum, key fr.Element) {
		r.add(x, x, of(next))
		r.add(of(next), of(next), of(next+1))
		r.add(x, of(next+1), of(next+2).plus(negated(key), one))
		outputs, next = append(outputs, next+2), next+3
	}
	remaining := h.Forms()
	mixed := func() sum {
		var s sum
		for _, t := range remaining[0] {
			if t.SBox < 0 {
				s = s.plus(t.Coefficient, one)
			} else {
				s = s.plus(t.Coefficient, outputs[t.SBox])
			}
		}
		r.equate(s, next)
		remaining, next = remaining[1:], next+1
		return of(next - 1)
	}

	for i, x := range inputs {
		sbox(of(x.variable).plus(h.InputKeys[i+1], one), h.OutputKeys[0][i+1])
	}
	for _, keys := range h.OutputKeys[1:] {
		for _, key := range keys {
			sbox(mixed(), key)
		}
	}
	mixed()
}
