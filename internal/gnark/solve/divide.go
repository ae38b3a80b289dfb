package solve

import "slices"

// division waits for its share of an inversion. The result goes to an op's wire, or else to an entry of a table.
type division struct {
	op    *op
	entry *scalar
	// The op's unknown term is numerator / denominator - less.
	numerator, denominator, less, before scalar
}

// invert sets z to 1 / x, and to 0 for 0, by the time that Settle returns.
func (w *worker) invert(z, x *scalar) {
	*z = (scalar{})
	if !isZero(x) {
		w.divisions = append(w.divisions, division{entry: z, denominator: *x})
	}
}

// quotient gives a row's unknown wire its value, by the time that Settle returns.
func (w *worker) quotient(o *op, numerator, denominator, less *scalar) {
	switch known := w.knownInverse(o, denominator); {
	case isZero(numerator):
		w.finish(o, numerator, less)
	case known != nil:
		w.field.mul(numerator, numerator, known)
		w.finish(o, numerator, less)
	default:
		w.divisions = append(w.divisions, division{op: o, numerator: *numerator, denominator: *denominator, less: *less})
	}
}

// finish sets a row's unknown wire, given the value of its side and that of the side's other terms. It overwrites side.
func (w *worker) finish(o *op, side, less *scalar) {
	switch {
	case w.A == nil:
	case o.kind == solveA:
		w.A[o.row] = *side
	default:
		w.B[o.row] = *side
	}
	w.field.sub(side, less)
	w.settle(o, side)
}

// Settle finishes the divisions with one inversion. It treats each plain denominator d as the Montgomery
// form of d/R. The inverses would then come out as R²/d, so it divides the first one by R twice.
func (w *worker) Settle() {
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
	w.a = f.FromMontgomery(f.FromMontgomery(f.Inverse(w.a)))
	for i := range slices.Backward(w.divisions) {
		d := &w.divisions[i]
		f.MulInto(&w.b, &w.a, &d.before)
		f.MulInto(&w.a, &w.a, &d.denominator)
		if d.op == nil {
			*d.entry = w.b
			continue
		}
		f.mul(&w.b, &w.b, &d.numerator)
		w.finish(d.op, &w.b, &d.less)
	}
	w.divisions = w.divisions[:0]
}
