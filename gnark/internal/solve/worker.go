package solve

import (
	"math/bits"
	"slices"
	"sync/atomic"
)

// A worker runs ops on one goroutine. Its fields keep the operands of products off the stack.
type worker struct {
	*run
	offer atomic.Pointer[task] // that others may help with
	awake atomic.Bool

	a, b, c, product scalar
	divisions        []division
	scratch
}

// division waits for its share of an inversion. The wire is (numerator / denominator - less) times a coefficient.
type division struct {
	op                                   *op
	numerator, denominator, less, before scalar
}

func (w *worker) wipe() {
	clear(w.divisions[:cap(w.divisions)])
	w.divisions = w.divisions[:0]
	w.scratch.wipe()
	w.a, w.b, w.c, w.product = scalar{}, scalar{}, scalar{}, scalar{}
}

func (r *run) value(wire uint32) *scalar {
	if int(wire) < len(r.Wires) {
		return &r.Wires[wire]
	}
	return &r.temps[int(wire)-len(r.Wires)]
}

// evaluate sets z to a sum.
func (w *worker) evaluate(z *scalar, sum uint32) {
	*z = scalar{}
	for _, t := range w.terms[w.sums[sum]:w.sums[sum+1]] {
		k := &w.coefficients[t.coefficient&^negated]
		if product := w.times(k, w.value(t.wire)); k.negative != (t.coefficient >= negated) {
			w.field.sub(z, product)
		} else {
			w.field.add(z, product)
		}
	}
}

// times returns k * x, without k's sign.
func (w *worker) times(k *coefficient, x *scalar) *scalar {
	switch small := isSmall(&k.plain); {
	case small && k.plain[0] == 1:
		return x
	case !isSmall(x):
	case x[0] == 1:
		return &k.plain
	case x[0] == 0:
		return x
	case small:
		high, low := bits.Mul64(k.plain[0], x[0])
		w.product = scalar{low, high}
		return &w.product
	}
	w.field.MulInto(&w.product, &k.montgomery, x)
	return &w.product
}

// do runs ops that do not depend on each other.
func (w *worker) do(first, end int) error {
	for i := first; i < end; i++ {
		if err := w.one(i); err != nil {
			return err
		}
	}
	w.divide()
	return nil
}

func (w *worker) one(i int) error {
	switch o := &w.ops[i]; o.kind {
	case sumUp:
		w.evaluate(w.value(o.out), o.first)
	case invert:
		if w.evaluate(&w.b, o.first); w.b.IsZero() {
			w.Wires[o.out] = scalar{}
		} else {
			w.divisions = append(w.divisions, division{op: o, numerator: scalar{1}, denominator: w.b})
		}
	case lookUp:
		if w.evaluate(&w.a, o.first); !isSmall(&w.a) || w.a[0] >= uint64(o.extra) {
			return &UnsatisfiedError{int(o.row)}
		}
		w.evaluate(&w.Wires[o.out], w.tables[o.which][w.a[0]])
	case call:
		return w.callOnce(i)
	case await:
	default:
		return w.row(o)
	}
	return nil
}

func (w *worker) row(o *op) error {
	w.evaluate(&w.a, o.first)
	w.evaluate(&w.b, o.first+1)
	w.evaluate(&w.c, o.first+2)
	if w.A != nil {
		w.A[o.row], w.B[o.row] = w.a, w.b
	}
	switch {
	case o.kind == solveC:
		w.field.mul(&w.a, &w.a, &w.b)
		w.field.sub(&w.a, &w.c)
		w.settle(o, &w.a)
		return nil
	case o.kind == solveA && !w.b.IsZero():
		w.divisions = append(w.divisions, division{op: o, numerator: w.c, denominator: w.b, less: w.a})
		return nil
	case o.kind == solveB && !w.a.IsZero():
		w.divisions = append(w.divisions, division{op: o, numerator: w.c, denominator: w.a, less: w.b})
		return nil
	case o.kind != check: // as in gnark, 0 / 0 is 0
		w.Wires[o.out] = scalar{}
	}
	if w.field.mul(&w.a, &w.a, &w.b); w.a != w.c {
		return &UnsatisfiedError{int(o.row)}
	}
	return nil
}

// settle gives a row's unknown wire its value, from that of its term.
func (w *worker) settle(o *op, term *scalar) {
	k, wire := &w.coefficients[o.extra], &w.Wires[o.out]
	if value := w.times(k, term); k.negative {
		*wire = scalar{}
		w.field.sub(wire, value)
	} else {
		*wire = *value
	}
}

// divide finishes the divisions with one inversion. It takes their plain denominators for
// Montgomery forms, and corrects the inverse of their product for that.
func (w *worker) divide() {
	if len(w.divisions) == 0 {
		return
	}
	f := &w.field
	w.a = f.One()
	for i := range w.divisions {
		d := &w.divisions[i]
		d.before = w.a
		f.MulInto(&w.a, &w.a, &d.denominator)
	}
	w.a = f.FromMontgomery(f.Inverse(w.a))
	for i := range slices.Backward(w.divisions) {
		d := &w.divisions[i]
		f.MulInto(&w.b, &w.a, &d.before)
		f.MulInto(&w.a, &w.a, &d.denominator)
		f.MulInto(&w.b, &w.b, &d.numerator)
		switch o := d.op; {
		case o.kind == invert:
			w.Wires[o.out] = w.b
			continue
		case w.A == nil:
		case o.kind == solveA:
			w.A[o.row] = w.b
		default:
			w.B[o.row] = w.b
		}
		f.sub(&w.b, &d.less)
		w.settle(d.op, &w.b)
	}
	w.divisions = w.divisions[:0]
}
