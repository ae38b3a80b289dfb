package solve

import (
	"slices"

	"github.com/consensys/gnark/constraint"
)

// bitGateSize is that of the data of a gate which checks a bit.
const bitGateSize = 3

// addGate turns qL·a + qR·b + qM·a·b + qO·c + qC = 0 into a row, in which a is the unknown wire unless c is.
//
//	a · (qL + qM·b) = -(qR·b + qO·c + qC)
func (p *part) addGate(i int, in constraint.Instruction) error {
	g, row := &p.gate, in.ConstraintOffset
	p.system.Blueprints[p.system.Instructions[i].BlueprintID].(constraint.BlueprintSparseR1C).DecompressSparseR1C(g, in)
	if int(max(g.QL, g.QR, g.QM, g.QO, g.QC)) >= len(p.system.Coefficients) || int(row) >= len(p.rows) || p.rows[row].Swap(true) {
		return ErrIndex
	}
	if g.Commitment != constraint.NOT { // only the prover can complete such a gate
		return nil
	}
	a, b, c := g.XA+p.firstWire, g.XB+p.firstWire, g.XC+p.firstWire
	unknown := func(wire uint32) bool { return p.levelOf(wire) >= p.level }
	if unknown(b) && !unknown(a) {
		a, b, g.QL, g.QR = b, a, g.QR, g.QL
	}
	o := op{kind: check, row: row}
	switch {
	case unknown(b), unknown(c) && (unknown(a) || p.coefficients[g.QO].plain.IsZero()):
		return errOrder
	case unknown(a):
		o.kind, o.out, o.extra = solveA, a, constraint.CoeffIdOne
	case unknown(c) && g.QM == constraint.CoeffIdZero && g.QO == constraint.CoeffIdMinusOne:
		addTerms(&p.code, term{g.QL, a}, term{g.QR, b}, term{g.QC, 0})
		p.emit(op{kind: sumUp, count: 1, out: c})
		return p.solve(c, 1, p.level)
	case unknown(c):
		o.kind, o.out, o.extra = solveC, c, p.inverseOfMinus(g.QO)
		g.QO = constraint.CoeffIdZero
	}
	if o.kind == solveA {
		p.waiting.addSum()
	} else {
		p.waiting.addSum(term{constraint.CoeffIdOne, a})
	}
	addTerms(&p.waiting, term{g.QL, 0}, term{g.QM, b})
	addTerms(&p.waiting, term{minus(g.QR), b}, term{minus(g.QO), c}, term{minus(g.QC), 0})
	if o.kind != check || !p.addBitCheck(row) {
		p.emitWaiting(o)
	}
	return p.solve(o.out, o.outputs(), p.level)
}

// addTerms adds the sum of those that are not zero.
func addTerms(to *code, terms ...term) {
	to.addSum(slices.DeleteFunc(terms, func(t term) bool { return t.coefficient == constraint.CoeffIdZero })...)
}

// minus returns the negative of a term's coefficient.
func minus(id uint32) uint32 {
	switch id {
	case constraint.CoeffIdZero:
		return id
	case constraint.CoeffIdMinusOne:
		return constraint.CoeffIdOne
	}
	return id | negated
}

func (p *part) inverseOfMinus(id uint32) uint32 {
	if id == constraint.CoeffIdMinusOne {
		return constraint.CoeffIdOne
	}
	if _, known := p.inverses[id|negated]; !known {
		p.inverses[id|negated] = p.idOf(p.field.Sub(scalar{}, p.field.Inverse(p.system.Coefficients[id])))
	}
	return p.inverses[id|negated]
}
