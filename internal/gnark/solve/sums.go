package solve

import (
	"math/bits"

	"github.com/consensys/gnark/constraint"
)

func (r *run) value(wire uint32) *scalar {
	if int(wire) < len(r.Wires) {
		return &r.Wires[wire]
	}
	return &r.temps[int(wire)-len(r.Wires)]
}

// evaluate sets z to a sum.
func (w *worker) evaluate(z *scalar, sum uint32) {
	terms := w.termsOf(sum, 1)
	if len(terms) == 1 { // most are one wire, or a constant
		if t := terms[0]; t.coefficient == constraint.CoeffIdOne {
			set(z, w.value(t.wire))
			return
		} else if t.wire == 0 && t.coefficient < negated && !w.coefficients[t.coefficient].negative {
			set(z, &w.coefficients[t.coefficient].plain)
			return
		}
	}
	w.addUp(z, terms)
}

func (w *worker) evaluateAll(dst []scalar, first uint32) {
	for i := range dst {
		w.evaluate(&dst[i], first+uint32(i))
	}
}

// addUp keeps its total in five words, in two's complement, and reduces it only once.
func (w *worker) addUp(z *scalar, terms []term) {
	var s0, s1, s2, s3, s4, c uint64
	for _, t := range terms {
		x, subtract := w.value(t.wire), t.coefficient >= negated
		if id := t.coefficient &^ negated; id != constraint.CoeffIdOne {
			k := &w.coefficients[id]
			x, subtract = w.times(k, x), subtract != k.negative
		}
		if subtract {
			s0, c = bits.Sub64(s0, x[0], 0)
			s1, c = bits.Sub64(s1, x[1], c)
			s2, c = bits.Sub64(s2, x[2], c)
			s3, c = bits.Sub64(s3, x[3], c)
			s4, _ = bits.Sub64(s4, 0, c)
		} else {
			s0, c = bits.Add64(s0, x[0], 0)
			s1, c = bits.Add64(s1, x[1], c)
			s2, c = bits.Add64(s2, x[2], c)
			s3, c = bits.Add64(s3, x[3], c)
			s4, _ = bits.Add64(s4, 0, c)
		}
	}
	switch f := &w.field; {
	case s4 == 0 && s3 < f.r[3]:
		z[0], z[1], z[2], z[3] = s0, s1, s2, s3
	case int64(s4) >= 0:
		f.reduce(z, s0, s1, s2, s3, s4)
	default:
		s0, c = bits.Sub64(0, s0, 0)
		s1, c = bits.Sub64(0, s1, c)
		s2, c = bits.Sub64(0, s2, c)
		s3, c = bits.Sub64(0, s3, c)
		f.reduce(z, s0, s1, s2, s3, -s4-c)
		f.negate(z, z)
	}
}

// times returns k * x, without k's sign.
func (w *worker) times(k *coefficient, x *scalar) *scalar {
	switch small := isSmall(&k.plain); {
	case small && k.plain[0] == 1:
		return x
	case small && isSmall(x):
		high, low := bits.Mul64(k.plain[0], x[0])
		w.product[0], w.product[1], w.product[2], w.product[3] = low, high, 0, 0
	case small:
		w.field.scale(&w.product, x, k.plain[0])
	case !isSmall(x):
		w.field.MulInto(&w.product, &k.montgomery, x)
	case x[0] == 1:
		return &k.plain
	case x[0] == 0:
		return x
	default:
		w.field.scale(&w.product, &k.plain, x[0])
	}
	return &w.product
}
