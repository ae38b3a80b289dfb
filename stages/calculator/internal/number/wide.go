package number

import "math/bits"

// The operators in this file are the quick way for the limbs of big integers, which lie on both
// sides of [Limit] at random. So they do not branch on which side that is.

// arePlain reports whether neither value is garbage or a small negative number.
func arePlain(a, b *Value) bool { return uint64(a.Small) <= Large && uint64(b.Small) <= Large }

// words returns a value for which [arePlain] holds.
func (v *Value) words() (x0, x1, x2, x3 uint64) {
	large := -(uint64(v.Small) / Large)
	return v.Big[0]&large | uint64(v.Small)%Large, v.Big[1] & large, v.Big[2] & large, v.Big[3] & large
}

// setWords takes a number that is well below the modulus.
func (v *Value) setWords(z0, z1, z2, z3 uint64) {
	small := int64(z0)
	if z0/Limit|z1|z2|z3 != 0 {
		small = Large
	}
	v.Small, v.Big[0], v.Big[1], v.Big[2], v.Big[3] = small, z0, z1, z2, z3
}

// Add sets d to a + b.
func (f *Field) Add(d, a, b *Value) {
	x0, x1, x2, x3 := a.words()
	y0, y1, y2, y3 := b.words()
	z0, carry := bits.Add64(x0, y0, 0)
	z1, carry := bits.Add64(x1, y1, carry)
	z2, carry := bits.Add64(x2, y2, carry)
	z3, _ := bits.Add64(x3, y3, carry)
	if arePlain(a, b) && z3 < f.p[3] {
		d.setWords(z0, z1, z2, z3)
	} else {
		f.Apply(Add, d, a, b)
	}
}

// Sub sets d to a - b.
func (f *Field) Sub(d, a, b *Value) {
	x0, x1, x2, x3 := a.words()
	y0, y1, y2, y3 := b.words()
	z0, borrow := bits.Sub64(x0, y0, 0)
	z1, borrow := bits.Sub64(x1, y1, borrow)
	z2, borrow := bits.Sub64(x2, y2, borrow)
	z3, borrow := bits.Sub64(x3, y3, borrow)
	switch {
	case !arePlain(a, b):
		f.Apply(Sub, d, a, b)
	case z3 < f.p[3]:
		d.setWords(z0, z1, z2, z3)
	default:
		z := &f.z
		z[0], z[1], z[2], z[3] = z0, z1, z2, z3
		if borrow != 0 {
			z.Add(z, &f.p)
		}
		f.set(d, z)
	}
}

// MulAdd sets d to a*b + c.
func (f *Field) MulAdd(d, a, b, c *Value) {
	x0, x1, x2, x3 := a.words()
	y0, y1, y2, y3 := b.words()
	if x2|x3|y2|y3 == 0 && arePlain(a, b) && uint64(c.Small) <= Large {
		z1, z0 := bits.Mul64(x0, y0)
		var z2, z3, carry uint64
		if x1|y1 != 0 {
			z3, z2 = bits.Mul64(x1, y1)
			for _, cross := range [2][2]uint64{{x0, y1}, {x1, y0}} {
				high, low := bits.Mul64(cross[0], cross[1])
				z1, carry = bits.Add64(z1, low, 0)
				z2, carry = bits.Add64(z2, high, carry)
				z3 += carry
			}
		}
		c0, c1, c2, c3 := c.words()
		z0, carry = bits.Add64(z0, c0, 0)
		z1, carry = bits.Add64(z1, c1, carry)
		z2, carry = bits.Add64(z2, c2, carry)
		z3, carry = bits.Add64(z3, c3, carry)
		if carry == 0 && z3 < f.p[3] {
			d.setWords(z0, z1, z2, z3)
			return
		}
	}
	switch product := MulSmall(a.Small, b.Small); {
	case AreSmall(product, c.Small, product+c.Small):
		d.Small = product + c.Small
	case max(a.Small, b.Small, c.Small) == Garbage:
		d.Small = Garbage
	default:
		f.mul(&f.z, f.plain(&f.x, a), f.plain(&f.y, b))
		f.reduce(f.z.Add(&f.z, f.plain(&f.x, c)))
		f.set(d, &f.z)
	}
}

// Order is [Field.Apply] for [Lt] and [Geq].
func (f *Field) Order(op Op, d, a, b *Value) {
	x0, x1, x2, x3 := a.words()
	y0, y1, y2, y3 := b.words()
	if !arePlain(a, b) || x3|y3 >= f.half[3] {
		f.Apply(op, d, a, b)
		return
	}
	_, less := bits.Sub64(x0, y0, 0)
	_, less = bits.Sub64(x1, y1, less)
	_, less = bits.Sub64(x2, y2, less)
	_, less = bits.Sub64(x3, y3, less)
	d.Small = int64(less) ^ Bool(op == Geq)
}

// Quotient is [Field.Apply] for [Quotient].
func (f *Field) Quotient(d, a, b *Value) {
	x0, x1, x2, x3 := a.words()
	y0, y1, y2, y3 := b.words()
	if !arePlain(a, b) || x2|x3|y1|y2|y3 != 0 || y0 == 0 {
		f.Apply(Quotient, d, a, b)
		return
	}
	var z1 uint64
	if x1 >= y0 {
		z1, x1 = x1/y0, x1%y0
	}
	z0, _ := bits.Div64(x1, x0, y0)
	d.setWords(z0, z1, 0, 0)
}

// masks has the numbers 2^n - 1.
var masks = func() (masks [256][4]uint64) {
	for n := range uint(len(masks)) {
		for i := range uint(4) {
			masks[n][i] = 1<<(n-min(n, 64*i)) - 1
		}
	}
	return masks
}()

// Extract sets d to width bits of a, from bit shift upwards. They must not be all its bits.
func (f *Field) Extract(d, a *Value, shift, width uint8) {
	var x [8]uint64
	switch {
	case uint64(a.Small) <= Large:
		x[0], x[1], x[2], x[3] = a.words()
	case a.Small == Garbage:
		d.Small = Garbage
		return
	default:
		*(*[4]uint64)(x[:]) = *f.plain(&f.x, a)
	}
	at, low, high, mask := shift/64, shift%64, ^shift%64, &masks[width]
	z0 := (x[at]>>low | x[at+1]<<1<<high) & mask[0]
	if width <= 64 {
		d.setWords(z0, 0, 0, 0)
		return
	}
	d.setWords(z0, (x[at+1]>>low|x[at+2]<<1<<high)&mask[1], (x[at+2]>>low|x[at+3]<<1<<high)&mask[2], x[at+3]>>low&mask[3])
}
