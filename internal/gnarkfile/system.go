package gnarkfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	gnark "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/constraint"
	"github.com/ronanh/intcomp"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/curve"
	"github.com/provegraph/provegraph/internal/gnarkview"
)

// startsSystem looks for a length, and the version of a gnark from 0.10 on.
func startsSystem(data []byte) bool {
	if len(data) < 32 {
		return false
	}
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(data[8*i:]) }
	return word(1) == 0 && word(2) >= 10 && word(2) < 256 && word(3) < 256
}

// ReadSystem reads what an R1CS's WriteTo wrote. The hints of gnark's standard
// library are registered.
func ReadSystem(path string) (constraint.ConstraintSystem, error) {
	return read(path, System, func(data []byte) (constraint.ConstraintSystem, error) {
		if !startsSystem(data) {
			return nil, errOtherKind
		}
		c, err := walkSystem(data)
		if err != nil {
			return nil, err
		}
		cs := gnark.NewCS(gnarkview.ID(c))
		if _, err := cs.ReadFrom(bytes.NewReader(data)); err != nil {
			return nil, damaged(err)
		}
		system, err := gnarkview.SystemOf(cs)
		if err != nil {
			return nil, err
		}
		return cs, damaged(checkIndices(system, cs.GetNbCoefficients()))
	})
}

// walkSystem checks the sections, and returns the curve whose modulus they name.
func walkSystem(data []byte) (groth16.Curve, error) {
	le, c := binary.LittleEndian, cursor{rest: data}
	total := c.uint64("its header", le)
	c.take("its header", 3, 8)
	if c.holds("the constraints", total, 1) && total < uint64(len(c.rest)) {
		return 0, errTooLong
	}
	var sizes [4]uint64
	for i := range sizes {
		sizes[i] = c.uint64("its header", le)
	}
	levels := cursor{rest: c.take("the levels", sizes[0], 1)}
	instructions := cursor{rest: c.take("the instructions", sizes[1], 1)}
	calldata := cursor{rest: c.take("the instructions' data", sizes[2], 1)}
	body := c.take("its description", sizes[3], 1)
	if c.err != nil {
		return 0, c.err
	}
	var found groth16.Curve
	for _, curve := range curves {
		if bytes.Contains(body, []byte(curve.Modulus().Text(16))) {
			found = curve
		}
	}
	if found == 0 {
		return 0, fmt.Errorf("its field is that of neither %v nor %v", groth16.BN254, groth16.BLS12381)
	}
	c.take("the coefficients", c.uint64("the coefficients", le), curve.ScalarSize)

	// Each instruction has at least a byte of data, and a place in one level.
	words := calldata.uint64("the instructions' data", le)
	calldata.holds("the instructions' data", words, 1)
	for n := levels.uint64("the levels", le); n > 0 && levels.err == nil; n-- {
		unpack(&levels, "the levels", words, intcomp.UncompressUint32)
	}
	count := unpack(&instructions, "the instructions", words, intcomp.UncompressUint32)
	for _, n := range []int{
		unpack(&instructions, "the instructions", words, intcomp.UncompressUint32),
		unpack(&instructions, "the instructions", words, intcomp.UncompressUint32),
		unpack(&instructions, "the instructions", words, intcomp.UncompressUint64),
	} {
		if n != count {
			instructions.fail("it is damaged: the lists of its instructions differ in length")
		}
	}
	for _, err := range []error{c.end(), calldata.err, levels.end(), instructions.end()} {
		if err != nil {
			return 0, err
		}
	}
	return found, nil
}

// unpack returns the length of a packed list, which has a bound. gnark unpacks on
// goroutines of its own, where a damaged list's panic would end the process; here
// it is caught.
func unpack[W uint32 | uint64](c *cursor, what string, most uint64, uncompress func(in, out []W) []W) int {
	size := binary.Size(W(0))
	data := c.take(what, c.uint64(what, binary.LittleEndian), size)
	// Blocks start with their count and their size in words. One more word ends the list.
	for at, count := 0, uint64(0); at < len(data)-size; {
		count += uint64(binary.LittleEndian.Uint32(data[at:]))
		words := int(binary.LittleEndian.Uint32(data[at+4:]))
		if at += words * size; words == 0 || count > most {
			c.fail("it is damaged: %s have an impossible length", what)
			return 0
		}
	}
	packed := make([]W, len(data)/size)
	if _, err := binary.Decode(data, binary.LittleEndian, packed); err != nil || c.err != nil {
		return 0
	}
	return len(uncompress(packed, nil))
}

var errIndex = errors.New("an instruction names a wire, coefficient or constraint that does not exist")

// checkIndices spares the solver, which has goroutines too, an index out of range.
func checkIndices(s gnarkview.System, coefficients int) error {
	wires := s.Shape().Wires
	if len(s.Public) == 0 || s.NbInternalVariables < 0 || s.NbConstraints < 0 {
		return errors.New("its counts make no sense")
	}
	inRange := func(expressions ...constraint.LinearExpression) bool {
		for _, terms := range expressions {
			for _, t := range terms {
				if t.CoeffID() >= coefficients || !t.IsConstant() && t.WireID() >= wires {
					return false
				}
			}
		}
		return true
	}
	var row constraint.R1C
	var hint constraint.HintMapping
	seen := make([]bool, len(s.Instructions))
	for _, level := range s.Levels {
		for _, i := range level {
			if int(i) >= len(seen) || seen[i] || int(s.Instructions[i].BlueprintID) >= len(s.Blueprints) {
				return errors.New("its levels do not list each instruction once")
			}
			seen[i] = true
			packed, ok := s.Instructions[i], true
			instruction := packed.Unpack(s.System)
			switch b := s.Blueprints[packed.BlueprintID].(type) {
			case constraint.BlueprintR1C:
				if ok = termsFit(instruction.Calldata); ok {
					b.DecompressR1C(&row, instruction)
					ok = inRange(row.L, row.R, row.O) && int(packed.ConstraintOffset) < s.NbConstraints
				}
			case constraint.BlueprintHint:
				if ok = inputsFit(instruction.Calldata); ok {
					b.DecompressHint(&hint, instruction)
					ok = inRange(hint.Inputs...) && hint.OutputRange.Start <= hint.OutputRange.End && int(hint.OutputRange.End) <= wires
				}
			}
			if !ok {
				return errIndex
			}
		}
	}
	return nil
}

// inputsFit checks a hint's data: its size, its identity, a counted list of
// counted terms, and the range of its outputs.
func inputsFit(data []uint32) bool {
	if len(data) < 5 {
		return false
	}
	at := 3
	for range data[2] {
		if at >= len(data) {
			return false
		}
		at += 1 + 2*int(data[at])
	}
	return at+2 == len(data)
}

// termsFit checks a constraint's data: its size, three counts, and the terms.
func termsFit(data []uint32) bool {
	return len(data) >= 4 && uint64(len(data)) == 4+2*(uint64(data[1])+uint64(data[2])+uint64(data[3]))
}
