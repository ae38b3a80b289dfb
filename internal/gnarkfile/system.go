package gnarkfile

import (
	"bytes"
	"encoding/binary"
	"fmt"

	gnark "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/constraint"
	"github.com/ronanh/intcomp"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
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
// library are registered, and the solver can follow the system to its end.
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
		return cs, damaged(rehearse(system, cs.GetNbCoefficients()))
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
	c.take("the coefficients", c.uint64("the coefficients", le), arith.ScalarSize)

	// Each instruction has at least a byte of data, and a place in one level.
	words := calldata.uint64("the instructions' data", le)
	if !calldata.holds("the instructions' data", words, 1) {
		return 0, calldata.err
	}
	for n, left := levels.uint64("the levels", le), words; n > 0 && levels.err == nil; n-- {
		left -= unpack(&levels, "the levels", left, block32)
	}
	count := unpack(&instructions, "the instructions", words, block32)
	for _, n := range []uint64{
		unpack(&instructions, "the instructions", words, block32),
		unpack(&instructions, "the instructions", words, block32),
		unpack(&instructions, "the instructions", words, block64),
	} {
		if n != count {
			instructions.fail("it is damaged: the lists of its instructions differ in length")
		}
	}
	for _, err := range []error{c.end(), levels.end(), instructions.end()} {
		if err != nil {
			return 0, err
		}
	}
	return found, nil
}

// unpack returns the length of a packed list, which has a bound. gnark unpacks on
// goroutines of its own, where a damaged list's panic would end the process; here
// it is caught.
func unpack[W uint32 | uint64](c *cursor, what string, most uint64, uncompress func(block []W) (rest, out []W)) (length uint64) {
	le, size := binary.LittleEndian, binary.Size(W(0))
	// Blocks start with their count and their size in words. One more word ends the list.
	for data := c.take(what, c.uint64(what, le), size); len(data) > size; {
		count, words := uint64(le.Uint32(data)), int(le.Uint32(data[4:]))
		fits := count <= most-length && words > 0 && words < len(data)/size
		if fits {
			block := make([]W, words)
			_, _ = binary.Decode(data, le, block) // it has the room
			rest, out := uncompress(block)
			fits = len(rest) == 0 && uint64(len(out)) == count
		}
		if !fits {
			c.fail("it is damaged: %s have an impossible length", what)
			return 0
		}
		data, length = data[words*size:], length+count
	}
	return length
}

func block32(block []uint32) (rest, out []uint32) {
	if block[0] < intcomp.BitPackingBlockSize32 {
		return intcomp.UncompressDeltaVarByteUint32(block, nil)
	}
	return intcomp.UncompressDeltaBinPackUint32(block, nil)
}

func block64(block []uint64) (rest, out []uint64) {
	if uint32(block[0]) < intcomp.BitPackingBlockSize64 {
		return intcomp.UncompressDeltaVarByteUint64(block, nil)
	}
	return intcomp.UncompressDeltaBinPackUint64(block, nil)
}
