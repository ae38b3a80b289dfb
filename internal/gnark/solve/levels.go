package solve

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/consensys/gnark/constraint"

	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
)

var (
	errOrder  = errors.New("its instructions do not solve each wire once, from the wires of earlier levels")
	errLevels = errors.New("its levels do not list each instruction once")
)

// gnark's solver runs a level of up to this many instructions on one goroutine.
const narrowLevel = 50

// levels say when gnark's solver runs each instruction and finds each wire. They count from 1, so that the inputs have 0.
// With them, a row's unknown wire is plain without a look at the instructions before it.
type levels struct {
	instructionLevels []uint32
	wireLevels        []atomic.Uint32
	// What an instruction has claimed, so that a second one cannot.
	solved, rows []atomic.Bool
	shapes       []shape // of each blueprint
}

// A shape is a kind of instruction.
type shape uint8

const (
	foreign shape = iota
	aRow
	aGate
	aHint
	lookups
	inversions
)

func (c *compiler) shapeOf(b constraint.Blueprint) shape {
	switch b.(type) {
	case *constraint.BlueprintGenericR1C:
		if !c.sparse {
			return aRow
		}
	case *constraint.BlueprintGenericSparseR1C[constraint.U64], *constraint.BlueprintSparseR1CAdd[constraint.U64],
		*constraint.BlueprintSparseR1CMul[constraint.U64], *constraint.BlueprintSparseR1CBool[constraint.U64]:
		if c.sparse {
			return aGate
		}
	case *constraint.BlueprintGenericHint:
		return aHint
	case *constraint.BlueprintLookupHint[constraint.U64]:
		return lookups
	}
	if gnarkview.IsBatchInverse(b) {
		return inversions
	}
	return foreign
}

// instruction returns one whose data lies within the system's, and has at least the words that its shape starts with.
func (c *compiler) instruction(i int) (shape, constraint.Instruction, error) {
	s, packed := c.system.System, &c.system.Instructions[i]
	if int(packed.BlueprintID) >= len(c.shapes) || packed.StartCallData >= uint64(len(s.CallData)) {
		return foreign, constraint.Instruction{}, ErrIndex
	}
	shape, rest := c.shapes[packed.BlueprintID], s.CallData[packed.StartCallData:]
	if shape == foreign {
		return shape, constraint.Instruction{}, fmt.Errorf("it has an instruction that its kind of system lacks, of type %T", s.Blueprints[packed.BlueprintID])
	}
	least := [...]uint32{aRow: 4, aHint: 5, lookups: 3, inversions: 2}
	size := rest[0] // with which the data starts, but for a gate's
	if shape == aGate {
		size = uint32(s.Blueprints[packed.BlueprintID].CalldataSize())
	}
	if int(size) > len(rest) || size < least[shape] {
		return shape, constraint.Instruction{}, ErrIndex
	}
	return shape, constraint.Instruction{ConstraintOffset: packed.ConstraintOffset, WireOffset: packed.WireOffset + c.firstWire, Calldata: rest[:size]}, nil
}

// findLevels gives each wire the level of the instruction that has it as an output, or else that of the first row that has it at all.
func (c *compiler) findLevels() error {
	s := c.system
	c.instructionLevels, c.isNarrow = make([]uint32, len(s.Instructions)), make([]bool, 1+len(s.Levels))
	for level, members := range s.Levels {
		c.isNarrow[level+1] = len(members) <= narrowLevel
		for _, i := range members {
			if int(i) >= len(c.instructionLevels) || c.instructionLevels[i] != 0 {
				return errLevels
			}
			c.instructionLevels[i] = uint32(level + 1)
		}
	}
	if slices.Contains(c.instructionLevels, 0) {
		return errLevels
	}
	for _, b := range s.Blueprints {
		c.shapes = append(c.shapes, c.shapeOf(b))
	}
	c.wireLevels, c.solved, c.rows = make([]atomic.Uint32, c.wires), make([]atomic.Bool, c.wires), make([]atomic.Bool, s.NbConstraints)
	for wire := range int(c.firstWire) + len(s.Public) + len(s.Secret) {
		c.solved[wire].Store(true)
		c.lower(uint32(wire), 0)
	}
	return c.inParts(func(first, end int) (err error) {
		for i := first; i < end && err == nil; i++ {
			err = c.noteWires(i)
		}
		return err
	})
}

func (c *compiler) noteWires(i int) error {
	shape, in, err := c.instruction(i)
	data, level := in.Calldata, c.instructionLevels[i]
	switch {
	case err != nil:
		return err
	case shape == aHint: // its data ends with the range of its outputs
		return c.solve(data[len(data)-2]+c.firstWire, data[len(data)-1]-data[len(data)-2], level)
	case shape == lookups:
		return c.solve(in.WireOffset, data[2], level)
	case shape == inversions:
		return c.solve(in.WireOffset, data[1], level)
	}
	at, step := 5, 2
	if shape == aGate { // its data starts with its three wires, or with the only one of a bit's check
		at, step, data = 0, 1, data[:min(3, len(data))]
		if len(in.Calldata) == bitGateSize {
			data = data[:1]
		}
	}
	for ; at < len(data); at += step {
		if int(data[at])+int(c.firstWire) >= c.wires {
			return ErrIndex
		}
		c.lower(data[at]+c.firstWire, level)
	}
	return nil
}

// levelOf returns the highest level for a wire that nothing solves. The array holds complements, so that it starts as that.
func (l *levels) levelOf(wire uint32) uint32 { return math.MaxUint32 - l.wireLevels[wire].Load() }

func (l *levels) lower(wire, level uint32) {
	for old := l.levelOf(wire); old > level; old = l.levelOf(wire) {
		l.wireLevels[wire].CompareAndSwap(math.MaxUint32-old, math.MaxUint32-level)
	}
}

// solve claims some wires for an instruction.
func (l *levels) solve(first, count, level uint32) error {
	if uint64(first)+uint64(count) > uint64(len(l.solved)) {
		return ErrIndex
	}
	for wire := first; wire-first < count; wire++ {
		if l.solved[wire].Swap(true) {
			return errOrder
		}
		l.lower(wire, level)
	}
	return nil
}

func (l *levels) checkAllSolved() error {
	for i := range l.solved {
		if !l.solved[i].Load() {
			return errOrder
		}
	}
	for i := range l.rows {
		if !l.rows[i].Load() {
			return errors.New("it counts a constraint that no instruction has")
		}
	}
	return nil
}
