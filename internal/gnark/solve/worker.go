package solve

// A worker runs ops on one goroutine. Its fields keep the operands of products off the stack.
type worker struct {
	*run

	a, b, c, product scalar
	divisions        []division
	scratch
}

func (w *worker) wipe() {
	clear(w.divisions[:cap(w.divisions)])
	w.divisions = w.divisions[:0]
	w.scratch.wipe()
	w.a, w.b, w.c, w.product = scalar{}, scalar{}, scalar{}, scalar{}
}

// Do implements [tasks.Worker].
func (w *worker) Do(first, end int) (owed int, _ error) {
	for _, i := range w.plan.Order[first:end] {
		if int(i) >= len(w.ops) { // a meeting of hints
			continue
		}
		if err := w.one(int(i)); err != nil {
			return 0, err
		}
	}
	return len(w.divisions), nil
}

func (w *worker) one(i int) error {
	switch o := &w.ops[i]; o.kind {
	case sumUp:
		w.evaluate(w.value(o.out), o.first)
	case invert:
		w.evaluate(&w.b, o.first)
		if known := w.knownInverse(o, &w.b); known != nil {
			set(&w.Wires[o.out], known)
		} else {
			w.invert(&w.Wires[o.out], &w.b)
		}
	case checkInverse:
		if w.A != nil || isZero(&w.Wires[o.extra]) {
			return w.row(o)
		}
	case tabulate:
		w.tabulate(o)
	case checkBits:
		return w.checkBits(o)
	case packBits:
		w.packBits(o)
	case lookUp:
		w.evaluate(&w.a, o.first)
		if !isSmall(&w.a) || w.a[0] >= uint64(o.extra) {
			return &UnsatisfiedError{int(o.row)}
		}
		w.evaluate(&w.Wires[o.out], w.tables[o.which][w.a[0]])
	case call:
		return w.call(i)
	case await:
	default:
		return w.row(o)
	}
	return nil
}

func (w *worker) row(o *op) error {
	w.evaluate(&w.c, o.first+2)
	// Most entries of a large lookup table are never used, and their rows divide a count of 0.
	unknownSide := uint32(o.kind - solveA)
	if o.divides() && w.A == nil && !w.sparse && isZero(&w.c) && len(w.termsOf(o.first+unknownSide, 1)) == 0 {
		w.Wires[o.out] = scalar{}
		return nil
	}
	w.evaluate(&w.a, o.first)
	w.evaluate(&w.b, o.first+1)
	if w.A != nil {
		w.A[o.row], w.B[o.row] = w.a, w.b
	}
	switch {
	case o.kind == solveC:
		w.field.mul(&w.a, &w.a, &w.b)
		w.field.sub(&w.a, &w.c)
		w.settle(o, &w.a)
		return nil
	case o.kind == solveA && !isZero(&w.b):
		w.quotient(o, &w.c, &w.b, &w.a)
		return nil
	case o.kind == solveB && !isZero(&w.a):
		w.quotient(o, &w.c, &w.a, &w.b)
		return nil
	case o.divides() && w.sparse:
		return &UnsatisfiedError{int(o.row)}
	case o.divides(): // as in gnark, 0 / 0 is 0
		w.Wires[o.out] = scalar{}
	}
	w.field.mul(&w.a, &w.a, &w.b)
	w.field.sub(&w.a, &w.c)
	if !isZero(&w.a) {
		return &UnsatisfiedError{int(o.row)}
	}
	return nil
}

// settle gives a row's unknown wire its value, from that of its term.
func (w *worker) settle(o *op, term *scalar) {
	k, wire := &w.coefficients[o.extra], &w.Wires[o.out]
	if value := w.times(k, term); k.negative {
		w.field.negate(wire, value)
	} else {
		set(wire, value)
	}
}
