package solve

import (
	"slices"

	"github.com/consensys/gnark/constraint"
)

// A number's bits are consecutive wires, each with a row of its own, and with a term in the sum that
// gives the number back. They are most of many circuits, so one op takes a whole run of them.
const leastPacked, mostPacked = 6, 64

// addBitCheck takes the row whose sums wait if that is b * (1 - b) = 0, and reports whether it is.
func (p *part) addBitCheck(row uint32) bool {
	a, b, c := p.waiting.termsOf(0, 1), p.waiting.termsOf(1, 1), p.waiting.termsOf(2, 1)
	if len(a) != 1 || int(a[0].wire) >= p.wires || a[0].coefficient != constraint.CoeffIdOne ||
		!slices.Equal(b, []term{{constraint.CoeffIdOne, 0}, {constraint.CoeffIdMinusOne, a[0].wire}}) ||
		len(c) > 1 || len(c) == 1 && c[0].coefficient != constraint.CoeffIdZero {
		return false
	}
	p.dropWaiting()
	if len(p.ops) > 0 {
		if last := &p.ops[len(p.ops)-1]; last.kind == checkBits && last.level == p.level &&
			last.row+last.extra == row && last.which+last.extra == a[0].wire && last.extra < 4*mostPacked {
			last.extra++
			return true
		}
	}
	p.emit(op{kind: checkBits, which: a[0].wire, extra: 1, row: row})
	return true
}

func (w *worker) checkBits(o *op) error {
	bits := w.Wires[o.which:][:o.extra]
	for i := range bits {
		if !isBit(&bits[i]) {
			return &UnsatisfiedError{int(o.row) + i}
		}
	}
	if w.A != nil {
		a, b := w.A[o.row:][:len(bits)], w.B[o.row:][:len(bits)]
		for i := range bits {
			a[i], b[i] = scalar{bits[i][0]}, scalar{1 - bits[i][0]}
		}
	}
	return nil
}

func isBit(x *scalar) bool { return x[0]>>1|x[1]|x[2]|x[3] == 0 }

// pack replaces each run of consecutive wires with doubling coefficients by one term. It overwrites those that it is given.
func (p *part) pack(terms []term) []term {
	packed := terms[:0]
	for len(terms) > 0 {
		t, n := terms[0], 1
		for n < min(len(terms), mostPacked) && terms[n].wire == t.wire+uint32(n) && p.doubles(terms[n-1], terms[n]) {
			n++
		}
		if n < leastPacked {
			n = 1
		} else {
			temp := p.newTemp()
			p.emit(op{kind: packBits, out: temp, which: t.wire, extra: uint32(n)})
			t.wire = temp
		}
		packed, terms = append(packed, t), terms[n:]
	}
	return packed
}

// doubles reports whether the coefficients of two terms are a power of two and the next one.
func (p *part) doubles(x, y term) bool {
	before := p.coefficients[x.coefficient].length
	return before > 0 && p.coefficients[y.coefficient].length == before+1
}

func (w *worker) packBits(o *op) {
	digits, z := w.Wires[o.which:][:o.extra], w.value(o.out)
	var number, others uint64
	for i := range digits {
		x := &digits[i]
		number, others = number|x[0]<<(uint(i)%64), others|x[0]>>1|x[1]|x[2]|x[3]
	}
	*z = scalar{number}
	if others != 0 {
		*z = scalar{}
		for _, x := range slices.Backward(digits) {
			*z = w.field.Add(w.field.Add(*z, *z), x)
		}
	}
}
