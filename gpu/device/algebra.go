package device

import (
	"errors"
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/card"
	"github.com/provegraph/provegraph/internal/arith"
)

// The operations of this file take and give plain scalars. A polynomial has its coefficients in natural order.

// An Addend is Factor times the vector X, or with an empty X the constant Factor. X may be shorter than
// the result, and then counts as padded with zeros. Element i of the result takes element i + Rotation, cyclically.
type Addend struct {
	Factor   curve.Scalar
	X        Vector
	Rotation int
}

// A Sum is a linear combination of vectors, and a Product multiplies such sums elementwise.
type (
	Sum     []Addend
	Product []Sum
)

// algebra is the part of [operations] for those of this file. Each scalar argument is the operand of Montgomery products.
type algebra interface {
	formula(dst Vector, products []Product)
	// gather takes the table's own values if src is empty.
	gather(dst Vector, table int, src Vector)
	stretch(dst, src Vector, first, ratio curve.Scalar)
	invert(dst, src Vector)
	prefixProducts(dst, src Vector)
	divide(dst, p Vector, x curve.Scalar)
	evaluate(p Vector, x curve.Scalar) (curve.Scalar, error)
	copyIn(dst Vector, values []curve.Scalar)
	copyOut(dst []curve.Scalar, src Vector) error
}

func (o *Ops) fr() arith.Field { return arith.ID(o.slot.spec().Curve).Fr() }

// montgomery checks and converts a plain scalar.
func (o *Ops) montgomery(k curve.Scalar) curve.Scalar {
	if !k.Less(o.fr().Modulus()) {
		o.refuse(errors.New("a scalar is outside its field"))
		return curve.Scalar{}
	}
	return o.fr().ToMontgomery(k)
}

// takeAlone is take for an operation that has no form for a batch.
func (o *Ops) takeAlone(n int, vectors ...*Vector) bool {
	if o.stacked != nil || n == 0 {
		o.refuse(errors.New("this operation takes neither stacks nor an empty vector"))
	}
	return o.take(n, vectors...)
}

func shareStart(v, w Vector) bool {
	return v.Device != 0 && v.Device == w.Device || sameMemory(v.Host, w.Host)
}

// Set sets dst to the sum of the products, in one pass over memory. They have from 1 to 512 addends
// in all. dst may be any of their vectors that is not rotated.
func (o *Ops) Set(dst Vector, products ...Product) {
	count, converted := 0, make([]Product, len(products))
	for i, product := range products {
		for _, sum := range product {
			converted[i], count = append(converted[i], o.converted(dst, sum)), count+len(sum)
		}
		if len(product) == 0 || slices.ContainsFunc(product, func(s Sum) bool { return len(s) == 0 }) {
			o.refuse(errors.New("a product or a sum is empty"))
			return
		}
		o.makePlain(converted[i])
	}
	if count < 1 || count > card.MaxAddends {
		o.refuse(fmt.Errorf("a formula has %d addends, and may have from 1 to %d", count, card.MaxAddends))
	}
	if o.takeAlone(dst.Len, &dst) {
		o.do.formula(dst, converted)
	}
}

// converted checks a sum, and returns a copy in which the vectors' factors are in Montgomery form.
func (o *Ops) converted(dst Vector, sum Sum) Sum {
	sum = slices.Clone(sum)
	for i := range sum {
		a := &sum[i]
		if factor := o.montgomery(a.Factor); a.X.Len > 0 {
			a.Factor = factor
		}
		if a.X.Len > dst.Len || a.Rotation < 0 || a.Rotation >= max(dst.Len, 1) || a.Rotation > 0 && shareStart(dst, a.X) {
			o.refuse(errors.New("an addend is longer than the result, is rotated by more than that, or is both rotated and overwritten"))
		}
		o.takeOptional(a.X.Len, &a.X)
	}
	return sum
}

// makePlain makes up for the R that each Montgomery product divides by, in the sum where that takes the fewest further products.
func (o *Ops) makePlain(product Product) {
	fr := o.fr()
	units := func(sum Sum) int {
		return len(slices.DeleteFunc(slices.Clone(sum), func(a Addend) bool { return a.X.Len == 0 || a.Factor != fr.One() }))
	}
	cheapest := slices.MinFunc(product, func(x, y Sum) int { return units(x) - units(y) })
	for range len(product) - 1 {
		for i := range cheapest {
			cheapest[i].Factor = fr.ToMontgomery(cheapest[i].Factor)
		}
	}
}

// Gather sets dst[i] to the element of src that entry i of the named table picks, or to zero if src is too short
// for that. An empty src stands for the table's own values. dst must not be src.
func (o *Ops) Gather(dst Vector, table string, src Vector) {
	tables := o.slot.spec().Tables
	i, err := lookUp("table", tables, table)
	if shareStart(dst, src) {
		err = errors.New("gathering cannot overwrite its input")
	}
	if !o.refuse(err) && o.takeAlone(len(tables[i].Indices), &dst) && o.takeOptional(src.Len, &src) {
		o.do.gather(dst, i, src)
	}
}

// Powers sets dst[i] to first * ratio^i.
func (o *Ops) Powers(dst Vector, first, ratio curve.Scalar) {
	first, ratio = o.fr().FromMontgomery(o.montgomery(first)), o.montgomery(ratio)
	if o.takeAlone(dst.Len, &dst) {
		o.do.stretch(dst, Vector{}, first, ratio)
	}
}

// Stretch sets dst to the polynomial p(ratio * X), whose values on a domain are those of p on a coset.
func (o *Ops) Stretch(dst, p Vector, ratio curve.Scalar) {
	ratio = o.montgomery(ratio)
	if o.takeAlone(dst.Len, &dst, &p) {
		o.do.stretch(dst, p, o.fr().One(), ratio)
	}
}

// Invert sets dst, which must not be src, to the inverses of its elements, with 0 for 0. They share their inversions.
func (o *Ops) Invert(dst, src Vector) {
	if shareStart(dst, src) {
		o.refuse(errors.New("an inversion cannot overwrite its input"))
	}
	if o.takeAlone(dst.Len, &dst, &src) {
		o.do.invert(dst, src)
	}
}

// PrefixProducts sets dst[i] to the product of the elements of src before i, so dst[0] is 1.
func (o *Ops) PrefixProducts(dst, src Vector) {
	if o.takeAlone(dst.Len, &dst, &src) {
		o.do.prefixProducts(dst, src)
	}
}

// Divide sets dst to the quotient of the polynomial p by X - x, and drops the remainder. dst is as long as p, so it ends with a zero.
func (o *Ops) Divide(dst, p Vector, x curve.Scalar) {
	x = o.montgomery(x)
	if o.takeAlone(dst.Len, &dst, &p) {
		o.do.divide(dst, p, x)
	}
}

// Evaluate waits for the value of the polynomial p at x. If the queue fails, the result means nothing.
func (o *Ops) Evaluate(p Vector, x curve.Scalar) curve.Scalar {
	x = o.montgomery(x)
	if !o.takeAlone(p.Len, &p) {
		return curve.Scalar{}
	}
	y, err := o.do.evaluate(p, x)
	if o.refuse(err) {
		return curve.Scalar{}
	}
	return y
}

// Write copies a few values to dst, in their turn. They must not change until [Slot.Compute] returns.
func (o *Ops) Write(dst Vector, values []curve.Scalar) {
	if o.takeAlone(len(values), &dst) {
		o.do.copyIn(dst, values)
	}
}

// Read waits for a copy of a short vector. If the queue fails, the result is zeros.
func (o *Ops) Read(v Vector) []curve.Scalar {
	values := make([]curve.Scalar, v.Len)
	if o.takeAlone(v.Len, &v) && o.refuse(o.do.copyOut(values, v)) {
		clear(values)
	}
	return values
}
