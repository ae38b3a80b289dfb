package solve

import (
	"cmp"
	"errors"
	"math"

	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/constraint/solver"

	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
)

// A part turns consecutive instructions into ops.
type part struct {
	*compiler
	code
	level    uint32 // of the instruction in hand
	widest   int    // the most inputs of any hint
	ownTemps int
	own      []coefficient // those that the system lacks
	ids      map[scalar]uint32
	inverses map[uint32]uint32 // of coefficients

	// The sums of the op in hand wait here, since shortening one may add others.
	waiting code
	scratch []term
	sharer
	gate constraint.SparseR1C
}

func (c *compiler) newPart() *part {
	return &part{
		compiler: c, code: code{sums: []uint32{0}}, waiting: code{sums: []uint32{0}},
		ids: map[scalar]uint32{}, inverses: map[uint32]uint32{}, sharer: sharer{combiner: combiner{factors: map[uint64][]scalar{}}},
	}
}

func (p *part) add(i int) error {
	shape, in, err := p.instruction(i)
	p.level = p.instructionLevels[i]
	switch {
	case err != nil:
		return err
	case shape == aRow:
		return p.addRow(in)
	case shape == aGate:
		return p.addGate(i, in)
	case shape == aHint:
		return p.addHint(in)
	case shape == lookups:
		return p.addLookups(p.tableOf(i), in)
	}
	return p.addInversions(in)
}

func (c *code) addSum(terms ...term) {
	c.terms = append(c.terms, terms...)
	c.sums = append(c.sums, uint32(len(c.terms)))
}

// emit adds an op whose sums are the last count.
func (p *part) emit(o op) {
	o.first, o.level = uint32(len(p.sums)-1)-o.count, p.level
	p.ops = append(p.ops, o)
}

// emitWaiting adds an op with the sums that wait.
func (p *part) emitWaiting(o op) {
	o.count = uint32(len(p.waiting.sums) - 1)
	for i := range o.count {
		p.addSum(p.waiting.termsOf(i, 1)...)
	}
	p.dropWaiting()
	p.emit(o)
}

func (p *part) dropWaiting() {
	p.waiting.terms, p.waiting.sums = p.waiting.terms[:0], p.waiting.sums[:1]
}

func (p *part) newTemp() uint32 {
	p.ownTemps++
	return uint32(p.wires + p.temps + p.ownTemps - 1)
}

func (p *part) coefficientOf(id uint32) *coefficient {
	if int(id) < len(p.coefficients) {
		return &p.coefficients[id]
	}
	return &p.own[int(id)-len(p.coefficients)]
}

// idOf returns the number of a coefficient in Montgomery form.
func (p *part) idOf(k scalar) uint32 {
	if k == p.system.Coefficients[constraint.CoeffIdOne] {
		return constraint.CoeffIdOne
	}
	id, known := p.ids[k]
	if !known {
		id = uint32(len(p.coefficients) + len(p.own))
		p.ids[k], p.own = id, append(p.own, p.field.coefficient(k))
	}
	return id
}

func (p *part) inverseOf(id uint32) uint32 {
	if p.coefficients[id].plain == (scalar{1}) {
		return id
	}
	if _, known := p.inverses[id]; !known {
		p.inverses[id] = p.idOf(p.field.Inverse(p.system.Coefficients[id]))
	}
	return p.inverses[id]
}

// termOf reads a pair of gnark's. A constant becomes a multiple of wire 0.
func (c *compiler) termOf(pair []uint32) (term, bool) {
	t := term{pair[0], pair[1] + c.firstWire}
	if (&constraint.Term{CID: pair[0], VID: pair[1]}).IsConstant() {
		t.wire = 0
	}
	return t, int(t.coefficient) < len(c.system.Coefficients) && int(t.wire) < c.wires
}

// addRow's data is its size, three counts, and the terms. It solves the one term that is not known.
func (p *part) addRow(in constraint.Instruction) error {
	data, row := in.Calldata, in.ConstraintOffset
	if uint64(len(data)) != 4+2*(uint64(data[1])+uint64(data[2])+uint64(data[3])) || int(row) >= len(p.rows) || p.rows[row].Swap(true) {
		return ErrIndex
	}
	o, rest := op{kind: check, row: row}, data[4:]
	for side, count := range data[1:4] {
		known := p.scratch[:0]
		for ; count > 0; count, rest = count-1, rest[2:] {
			switch t := (term{rest[0], rest[1]}); {
			case int(t.coefficient) >= len(p.system.Coefficients):
				return ErrIndex
			case p.levelOf(t.wire) < p.level:
				known = append(known, t)
			case o.kind != check || p.coefficients[t.coefficient].plain.IsZero():
				return errOrder
			default:
				o.kind, o.out, o.extra = solveA+kind(side), t.wire, p.inverseOf(t.coefficient)
			}
		}
		p.scratch = known
		p.waiting.addSum(p.shorten(known)...)
	}
	if o.kind != check || !p.addBitCheck(row) {
		p.emitWaiting(o)
	}
	return p.solve(o.out, o.outputs(), p.level)
}

// readSum checks a counted list of terms, appends them, and returns what follows.
func (c *compiler) readSum(terms []term, data []uint32) (_ []term, rest []uint32, _ error) {
	if len(data) == 0 || int(data[0]) > (len(data)-1)/2 {
		return nil, nil, ErrIndex
	}
	for pairs := data[1 : 1+2*data[0]]; len(pairs) > 0; pairs = pairs[2:] {
		t, exists := c.termOf(pairs)
		if !exists {
			return nil, nil, ErrIndex
		}
		terms = append(terms, t)
	}
	return terms, data[1+2*data[0]:], nil
}

func (c *compiler) highestLevel(terms []term) (level uint32) {
	for _, t := range terms {
		level = max(level, c.levelOf(t.wire))
	}
	return level
}

// addInput makes a counted list of terms wait as a sum, and returns what follows it.
func (p *part) addInput(data []uint32) (rest []uint32, err error) {
	if p.scratch, rest, err = p.readSum(p.scratch[:0], data); err != nil {
		return nil, err
	}
	if p.highestLevel(p.scratch) >= p.level {
		return nil, errOrder
	}
	p.waiting.addSum(p.shorten(p.scratch)...)
	return rest, nil
}

// addHint's data is its size, its identity, counted sums, and the range of its outputs.
func (p *part) addHint(in constraint.Instruction) (err error) {
	count, rest := in.Calldata[2], in.Calldata[3:]
	for i := uint32(0); i < count && err == nil; i++ {
		rest, err = p.addInput(rest)
	}
	which, named := p.hintIndex[solver.HintID(in.Calldata[1])]
	if err != nil || !named || len(rest) != 2 {
		return cmp.Or(err, ErrIndex)
	}
	// Nothing catches the panic of one of gnark's fast hints, and these two divide by their second input.
	if name := p.hints[which].name; name != gnarkview.BitsHint && gnarkview.IsFast(name) && (count < 2 || !p.isSize(p.waiting.termsOf(1, 1))) {
		return errors.New("a range check or a lookup has no size")
	}
	p.widest = max(p.widest, int(count))
	p.emitWaiting(op{kind: call, out: rest[0] + p.firstWire, extra: rest[1] - rest[0], which: which})
	return nil
}

// isSize reports whether a sum is a constant from 1 to 2^32-1.
func (p *part) isSize(terms []term) bool {
	if len(terms) != 1 || terms[0].wire != 0 {
		return false
	}
	k := p.coefficientOf(terms[0].coefficient)
	return !k.negative && isSmall(&k.plain) && k.plain[0] >= 1 && k.plain[0] <= math.MaxUint32
}

// addInversions' data is its size and counted sums.
func (p *part) addInversions(in constraint.Instruction) (err error) {
	rest := in.Calldata[2:]
	for i := range in.Calldata[1] {
		if rest, err = p.addInput(rest); err != nil {
			return err
		}
		p.emitWaiting(op{kind: invert, out: in.WireOffset + i})
	}
	return nil
}
