package solve

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/constraint/solver"

	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
)

// ErrIndex is the error for an instruction that reaches outside the system.
var ErrIndex = errors.New("an instruction names a wire, coefficient or constraint that does not exist")

var (
	errOrder  = errors.New("its instructions do not solve each wire once, from the wires of earlier levels")
	errLevels = errors.New("its levels do not list each instruction once")
)

const unsolved = math.MaxUint32

type compiler struct {
	*Program
	system gnarkview.System

	// The level of the instruction in hand, and that at which gnark's solver finds each wire.
	// They count from 1, so that the inputs have 0.
	level  uint32
	levels []uint32
	rows   []bool

	hintIndex map[solver.HintID]uint32
	lookups   map[*constraint.BlueprintLookupHint[constraint.U64]]*table
	inverses  map[uint32]uint32 // of coefficients
	sharer
	inverseFinder
}

// table is a lookup table, as far as the instructions so far have seen it.
type table struct {
	index  uint32
	rest   []uint32 // the data of the other entries
	ready  uint32   // the temporary that stands for all of those seen, or 0
	levels []uint32 // for each entry, the highest among its wires and those before it
}

// Compile is [For] without the keeping.
func Compile(s gnarkview.System) (*Program, error) {
	// All wires but a hint's unused outputs appear in the instructions' data.
	const unusedOutputs = 1 << 20
	if len(s.Public) == 0 || s.NbInternalVariables < 0 || s.NbInternalVariables > len(s.CallData)+unusedOutputs ||
		s.NbConstraints < 0 || s.NbConstraints > len(s.Instructions) || len(s.Coefficients) <= constraint.CoeffIdMinusOne {
		return nil, errors.New("its counts make no sense")
	}
	c := &compiler{
		Program: &Program{field: newField(arith.ID(s.Curve).Fr()), wires: s.Shape().Wires, sums: []uint32{0}},
		system:  s, rows: make([]bool, s.NbConstraints), hintIndex: map[solver.HintID]uint32{}, inverses: map[uint32]uint32{},
		lookups: map[*constraint.BlueprintLookupHint[constraint.U64]]*table{}, inverseFinder: inverseFinder{tableAt: map[uint32]uint32{}},
	}
	for _, k := range s.Coefficients {
		if !k.Less(c.field.r) {
			return nil, errors.New("a coefficient is outside the scalar field")
		}
		c.coefficients = append(c.coefficients, c.field.coefficient(k))
	}
	c.levels = slices.Repeat([]uint32{unsolved}, c.wires)
	clear(c.levels[:len(s.Public)+len(s.Secret)])
	if err := c.checkTablesAndMessages(); err != nil {
		return nil, err
	}
	switch {
	case s.HasGKRBlueprints(): // only solving them shows which wires they give
		return &Program{Unknown: "the circuit has a GKR part"}, nil
	case len(s.CallData) > math.MaxInt32:
		return &Program{Unknown: "the circuit has more than 2^30 terms"}, nil
	}
	c.terms, c.ops = make([]term, 0, len(s.CallData)/2), make([]op, 0, len(s.Instructions))
	if err := c.addInstructions(); err != nil {
		return nil, err
	}
	if s.HasGKR() {
		return &Program{Unknown: "the circuit has a GKR part"}, nil
	}
	c.placeTables()
	c.schedule()
	return c.Program, nil
}

func (c *compiler) addInstructions() error {
	levels := make([]uint32, len(c.system.Instructions))
	for level, members := range c.system.Levels {
		for _, i := range members {
			if int(i) >= len(levels) || levels[i] != 0 {
				return errLevels
			}
			levels[i] = uint32(level + 1)
		}
	}
	if slices.Contains(levels, 0) {
		return errLevels
	}
	for i, packed := range c.system.Instructions {
		c.level = levels[i]
		if err := c.add(packed); err != nil {
			return err
		}
	}
	if slices.Contains(c.levels, unsolved) {
		return errOrder
	}
	return nil
}

func (c *compiler) add(packed constraint.PackedInstruction) error {
	s := c.system
	if int(packed.BlueprintID) >= len(s.Blueprints) || packed.StartCallData >= uint64(len(s.CallData)) {
		return ErrIndex
	}
	blueprint := s.Blueprints[packed.BlueprintID]
	var add func(constraint.Instruction) error
	switch b := blueprint.(type) {
	case *constraint.BlueprintGenericR1C:
		add = c.addRow
	case *constraint.BlueprintGenericHint:
		add = c.addHint
	case *constraint.BlueprintLookupHint[constraint.U64]:
		add = func(in constraint.Instruction) error { return c.addLookup(c.lookups[b], in) }
	default:
		add = c.addInversions
		if !gnarkview.IsBatchInverse(b) {
			return fmt.Errorf("it has an instruction that no R1CS has, of type %T", b)
		}
	}
	rest := s.CallData[packed.StartCallData:]
	if int(rest[0]) > len(rest) || rest[0] < 2 { // the data starts with its size
		return ErrIndex
	}
	return add(constraint.Instruction{ConstraintOffset: packed.ConstraintOffset, WireOffset: packed.WireOffset, Calldata: rest[:rest[0]]})
}

// emit adds an op whose sums are the last count.
func (c *compiler) emit(o op) {
	o.first, o.level = uint32(len(c.sums)-1)-o.count, c.level
	c.ops = append(c.ops, o)
}

func (c *compiler) solve(first, count uint32) error {
	if uint64(first)+uint64(count) > uint64(c.wires) {
		return ErrIndex
	}
	for wire := first; wire-first < count; wire++ {
		if c.levels[wire] != unsolved {
			return errOrder
		}
		c.levels[wire] = c.level
	}
	return nil
}

// termOf reads a pair of gnark's. A constant becomes a multiple of wire 0.
func (c *compiler) termOf(pair []uint32) (term, bool) {
	t := term{pair[0], pair[1]}
	if (&constraint.Term{CID: pair[0], VID: pair[1]}).IsConstant() {
		t.wire = 0
	}
	return t, int(t.coefficient) < len(c.system.Coefficients) && int(t.wire) < c.wires
}

// addRow's data is its size, three counts, and the terms. It solves the one term that is not known.
func (c *compiler) addRow(in constraint.Instruction) error {
	data, row := in.Calldata, in.ConstraintOffset
	if len(data) < 4 || uint64(len(data)) != 4+2*(uint64(data[1])+uint64(data[2])+uint64(data[3])) || int(row) >= len(c.rows) || c.rows[row] {
		return ErrIndex
	}
	c.rows[row] = true
	o, rest := op{kind: check, count: 3, row: row}, data[4:]
	for side, count := range data[1:4] {
		known := c.sides[side][:0]
		for ; count > 0; count, rest = count-1, rest[2:] {
			switch t, exists := c.termOf(rest); {
			case !exists || t.wire != rest[1]:
				return ErrIndex
			case c.levels[t.wire] < c.level:
				known = append(known, t)
			case o.kind != check || c.coefficients[t.coefficient].plain.IsZero():
				return errOrder
			default:
				o.kind, o.out, o.extra = solveA+kind(side), t.wire, c.inverseOf(t.coefficient)
			}
		}
		c.sides[side] = c.shorten(known)
	}
	switch o.kind {
	case solveA:
		o.which = c.noteDivision(c.sides[1])
	case solveB:
		o.which = c.noteDivision(c.sides[0])
	case check:
		if y, ok := c.checkedInverse(); ok {
			o.kind, o.extra = checkInverse, y
		}
	}
	for _, side := range c.sides {
		c.addSum(side)
	}
	c.emit(o)
	if o.outputs() == 0 {
		return nil
	}
	return c.solve(o.out, 1)
}

func (c *compiler) inverseOf(id uint32) uint32 {
	if c.coefficients[id].plain == (scalar{1}) {
		return id
	}
	if _, known := c.inverses[id]; !known {
		c.inverses[id] = uint32(len(c.coefficients))
		c.coefficients = append(c.coefficients, c.field.coefficient(c.field.Inverse(c.system.Coefficients[id])))
	}
	return c.inverses[id]
}

func (c *compiler) addSum(terms []term) {
	c.terms = append(c.terms, terms...)
	c.sums = append(c.sums, uint32(len(c.terms)))
}

// skipSum checks a counted list of terms, and returns it and what follows it.
func (c *compiler) skipSum(data []uint32) (pairs, rest []uint32, ok bool) {
	if len(data) == 0 || int(data[0]) > (len(data)-1)/2 {
		return nil, nil, false
	}
	pairs, rest = data[1:1+2*data[0]], data[1+2*data[0]:]
	for i := 0; i < len(pairs); i += 2 {
		if _, exists := c.termOf(pairs[i:]); !exists {
			return nil, nil, false
		}
	}
	return pairs, rest, true
}

// copySum adds a counted list of terms as a sum. It returns the highest level among its wires.
func (c *compiler) copySum(data []uint32) (rest []uint32, level uint32, _ error) {
	pairs, rest, ok := c.skipSum(data)
	if !ok {
		return nil, 0, ErrIndex
	}
	for i := 0; i < len(pairs); i += 2 {
		t, _ := c.termOf(pairs[i:])
		c.terms, level = append(c.terms, t), max(level, c.levels[t.wire])
	}
	c.addSum(nil)
	if level >= c.level {
		return nil, 0, errOrder
	}
	return rest, level, nil
}

// addHint's data is its size, its identity, counted sums, and the range of its outputs.
func (c *compiler) addHint(in constraint.Instruction) (err error) {
	if len(in.Calldata) < 3 {
		return ErrIndex
	}
	id, count, rest := solver.HintID(in.Calldata[1]), in.Calldata[2], in.Calldata[3:]
	for i := uint32(0); i < count && err == nil; i++ {
		rest, _, err = c.copySum(rest)
	}
	name, named := c.system.MHintsDependencies[id]
	if err != nil || !named || len(rest) != 2 || rest[0] > rest[1] {
		return cmp.Or(err, ErrIndex)
	}
	if _, known := c.hintIndex[id]; !known {
		c.hintIndex[id], c.hints = uint32(len(c.hints)), append(c.hints, hint{id, name})
	}
	c.mostInputs = max(c.mostInputs, int(count))
	c.emit(op{kind: call, count: count, out: rest[0], extra: rest[1] - rest[0], which: c.hintIndex[id]})
	// Nothing catches the panic of one of gnark's fast hints, and these two divide by their second input.
	if gnarkview.IsFast(name) && name != gnarkview.BitsHint && !c.secondIsSize(c.ops[len(c.ops)-1]) {
		return errors.New("a range check or a lookup has no size")
	}
	return c.solve(rest[0], rest[1]-rest[0])
}

// secondIsSize reports whether an op's second sum is a constant from 1 to 2^32-1.
func (c *compiler) secondIsSize(o op) bool {
	if o.count < 2 {
		return false
	}
	second := c.termsOf(o.first+1, 1)
	if len(second) != 1 || second[0].wire != 0 {
		return false
	}
	k := &c.coefficients[second[0].coefficient]
	return !k.negative && isSmall(&k.plain) && k.plain[0] >= 1 && k.plain[0] <= math.MaxUint32
}

func (p *Program) termsOf(first, count uint32) []term {
	return p.terms[p.sums[first]:p.sums[first+count]]
}

// addInversions' data is its size and counted sums.
func (c *compiler) addInversions(in constraint.Instruction) (err error) {
	rest := in.Calldata[2:]
	c.firstWire, c.firstSum, c.inverted = in.WireOffset, uint32(len(c.sums)-1), in.Calldata[1]
	for i := range c.inverted {
		if rest, _, err = c.copySum(rest); err != nil {
			return err
		}
		c.emit(op{kind: invert, count: 1, out: in.WireOffset + i, which: c.tableFor(c.termsOf(c.firstSum+i, 1))})
	}
	return c.solve(in.WireOffset, in.Calldata[1])
}

// addLookup's data is its size, how much of the table it sees, and counted sums.
func (c *compiler) addLookup(t *table, in constraint.Instruction) (err error) {
	if len(in.Calldata) < 3 {
		return ErrIndex
	}
	seen, count, rest := in.Calldata[1], in.Calldata[2], in.Calldata[3:]
	if err := c.reveal(t, int(seen)); err != nil {
		return err
	}
	for i := range count {
		if rest, _, err = c.copySum(rest); err != nil {
			return err
		}
		c.addSum([]term{{constraint.CoeffIdZero, t.ready}})
		c.emit(op{kind: lookUp, count: 2, out: in.WireOffset + i, extra: seen, row: in.ConstraintOffset, which: t.index})
	}
	return c.solve(in.WireOffset, count)
}

// reveal adds a table's entries up to a number, and an op that waits for them.
func (c *compiler) reveal(t *table, seen int) (err error) {
	before := len(t.levels)
	for len(t.levels) < seen {
		var level uint32
		if t.rest, level, err = c.copySum(t.rest); err != nil {
			return err
		}
		if len(t.levels) > 0 {
			level = max(level, t.levels[len(t.levels)-1])
		}
		t.levels, c.tables[t.index] = append(t.levels, level), append(c.tables[t.index], uint32(len(c.sums)-2))
	}
	if seen > before {
		c.addSum([]term{{constraint.CoeffIdZero, t.ready}})
		t.ready = c.newTemp()
		c.emit(op{kind: await, count: uint32(seen - before + 1), out: t.ready})
	}
	if seen > 0 && t.levels[seen-1] >= c.level {
		return errOrder
	}
	return nil
}

func (c *compiler) newTemp() uint32 {
	c.temps++
	return uint32(c.wires + c.temps - 1)
}

// checkTablesAndMessages checks the entries of the lookup tables, what the solver prints, and
// what gnark words a failure with.
func (c *compiler) checkTablesAndMessages() error {
	s := c.system
	for _, b := range s.Blueprints {
		if lookup, ok := b.(*constraint.BlueprintLookupHint[constraint.U64]); ok {
			c.lookups[lookup], c.tables = &table{index: uint32(len(c.tables)), rest: lookup.EntriesCalldata}, append(c.tables, nil)
			for rest := lookup.EntriesCalldata; len(rest) > 0; {
				if _, rest, ok = c.skipSum(rest); !ok {
					return ErrIndex
				}
			}
		}
	}
	outside := func(i, n int) bool { return i < 0 || i >= n }
	unknown := func(t constraint.Term) bool {
		_, exists := c.termOf([]uint32{t.CID, t.VID})
		return !exists
	}
	errMessage := errors.New("a message names a wire or a place that does not exist")
	for _, i := range s.MDebug {
		if outside(i, len(s.DebugInfo)) {
			return errMessage
		}
	}
	for _, message := range slices.Concat(s.Logs, s.DebugInfo) {
		if slices.ContainsFunc(message.ToResolve, func(terms constraint.LinearExpression) bool { return slices.ContainsFunc(terms, unknown) }) {
			return errMessage
		}
		for _, place := range message.Stack {
			if outside(place, len(s.SymbolTable.Locations)) || outside(s.SymbolTable.Locations[place].FunctionID, len(s.SymbolTable.Functions)) {
				return errMessage
			}
		}
	}
	return nil
}
