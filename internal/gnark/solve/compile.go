package solve

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/constraint/solver"
	"github.com/sourcegraph/conc/iter"

	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/hostmem"
)

// ErrIndex is the error for an instruction that reaches outside the system.
var ErrIndex = errors.New("an instruction names a wire, coefficient or constraint that does not exist")

// PartSize is how many instructions are compiled together. Tests lower it.
var PartSize = 1 << 16

// A compiler has what the parts of a system share, while each is compiled on a core of its own.
type compiler struct {
	*Program
	levels
	system    gnarkview.System
	firstWire uint32 // the program's number for gnark's wire 0
	field     field
	hintIndex map[solver.HintID]uint32
	lookups   map[*constraint.BlueprintLookupHint[constraint.U64]]*table
}

// Compile is [For] without the keeping.
func Compile(s gnarkview.System) (*Program, error) {
	if err := s.CheckCounts(); err != nil {
		return nil, err
	}
	c := &compiler{
		Program: &Program{curve: s.Curve, sparse: s.IsSparse(), wires: s.Shape().Wires},
		system:  s, firstWire: s.FirstWire(), field: newField(arith.ID(s.Curve).Fr()), hintIndex: map[solver.HintID]uint32{},
	}
	if slices.ContainsFunc(s.Coefficients, func(k scalar) bool { return !k.Less(c.field.r) }) {
		return nil, errors.New("a coefficient is outside the scalar field")
	}
	c.coefficients = iter.Map(s.Coefficients, func(k *scalar) coefficient { return c.field.coefficient(*k) })
	for _, id := range slices.Sorted(maps.Keys(s.MHintsDependencies)) {
		name := s.MHintsDependencies[id]
		c.hintIndex[id], c.hints = uint32(len(c.hints)), append(c.hints, hint{id, name, costOfHint(name)})
	}
	if err := cmp.Or(c.findTables(), c.addMessages()); err != nil {
		return nil, err
	}
	switch {
	case s.HasGKRBlueprints(): // only solving them shows which wires they give
		return &Program{Unknown: "the circuit has a GKR part"}, nil
	case len(s.CallData) >= 1<<31:
		return &Program{Unknown: "the circuit has more than 2^30 terms"}, nil
	}
	if err := c.addInstructions(); err != nil {
		return nil, err
	}
	if s.HasGKR() {
		return &Program{Unknown: "the circuit has a GKR part"}, nil
	}
	c.shareInverses()
	c.usual = c.schedule(c.usualOrder())
	return c.Program, nil
}

func (c *compiler) addInstructions() error {
	if err := c.findLevels(); err != nil {
		return err
	}
	// The tables come first, so that their sums and temporaries keep their numbers.
	head := c.newPart()
	if err := head.addTables(); err != nil {
		return err
	}
	c.link([]*part{head})
	parts := make([]*part, (len(c.system.Instructions)+PartSize-1)/PartSize)
	err := c.inParts(func(first, end int) (err error) {
		p := c.newPart()
		p.ops, p.sums, p.terms = slices.Grow(p.ops, end-first), slices.Grow(p.sums, 3*(end-first)), slices.Grow(p.terms, 4*(end-first))
		parts[first/PartSize] = p
		for i := first; i < end && err == nil; i++ {
			err = p.add(i)
		}
		return err
	})
	if err != nil {
		return err
	}
	c.link(parts)
	return c.checkAllSolved()
}

// inParts calls work on the parts' ranges of instructions, on every core. It returns the error of the first that fails.
func (c *compiler) inParts(work func(first, end int) error) error {
	n := len(c.system.Instructions)
	errs := make([]error, (n+PartSize-1)/PartSize)
	iter.ForEachIdx(errs, func(i int, err *error) { *err = work(i*PartSize, min((i+1)*PartSize, n)) })
	return cmp.Or(errs...)
}

// link appends parts to the program. Each has numbered its own temporaries and coefficients after the program's.
func (c *compiler) link(parts []*part) {
	type place struct{ terms, sums, ops, temps, coefficients int }
	firstTemp, firstCoefficient, before := uint32(c.wires+c.temps), uint32(len(c.coefficients)), c.code
	places, end := make([]place, len(parts)), place{terms: len(c.terms), sums: max(len(c.sums)-1, 0), ops: len(c.ops)}
	for i, p := range parts {
		places[i] = end
		end = place{end.terms + len(p.terms), end.sums + len(p.sums) - 1, end.ops + len(p.ops), end.temps + p.ownTemps, end.coefficients + len(p.own)}
		c.coefficients, c.mostInputs = append(c.coefficients, p.own...), max(c.mostInputs, p.widest)
	}
	c.temps += end.temps
	c.code = code{hostmem.Make[term](end.terms), hostmem.Make[uint32](end.sums + 1), hostmem.Make[op](end.ops)}
	copy(c.terms, before.terms)
	copy(c.sums, before.sums)
	copy(c.ops, before.ops)
	iter.ForEachIdx(places, func(i int, at *place) {
		moved := func(t term) term {
			if t.coefficient&^negated >= firstCoefficient {
				t.coefficient += uint32(at.coefficients)
			}
			if t.wire >= firstTemp {
				t.wire += uint32(at.temps)
			}
			return t
		}
		for j, t := range parts[i].terms {
			c.terms[at.terms+j] = moved(t)
		}
		for j, end := range parts[i].sums[1:] {
			c.sums[at.sums+1+j] = end + uint32(at.terms)
		}
		for j, o := range parts[i].ops {
			o.first += uint32(at.sums)
			switch o.kind {
			case solveA, solveB, solveC:
				o.extra = moved(term{coefficient: o.extra}).coefficient
			case sumUp, packBits:
				o.out = moved(term{wire: o.out}).wire
			default:
			}
			c.ops[at.ops+j] = o
		}
	})
}
