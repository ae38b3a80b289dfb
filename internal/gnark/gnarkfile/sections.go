package gnarkfile

import (
	"cmp"
	"encoding/binary"

	"github.com/ronanh/intcomp"

	"github.com/provegraph/provegraph/internal/arith"
)

// sections walks the header and returns the sections. The coefficients follow them.
func sections(c *cursor) (found [4][]byte) {
	le := binary.LittleEndian
	total := c.uint64("its header", le)
	c.take("its header", 3, 8)
	if c.holds("the constraints", total, 1) && total < uint64(len(c.rest)) {
		c.err = errTooLong
	}
	var sizes [len(found)]uint64
	for i := range sizes {
		sizes[i] = c.uint64("its header", le)
	}
	for i, what := range []string{"the levels", "the instructions", "the instructions' data", "its description"} {
		found[i] = c.take(what, sizes[i], 1)
	}
	return found
}

// walkSystem checks the sections that are not in CBOR and the coefficients after them, for a supported curve.
func walkSystem(c cursor, parts [4][]byte) error {
	le := binary.LittleEndian
	levels, instructions, calldata := cursor{rest: parts[0]}, cursor{rest: parts[1]}, cursor{rest: parts[2]}
	c.take("the coefficients", c.uint64("the coefficients", le), arith.ScalarSize)

	// Each instruction has at least a byte of data, and a place in one level.
	words := calldata.uint64("the instructions' data", le)
	if !calldata.holds("the instructions' data", words, 1) {
		return calldata.err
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
	return cmp.Or(c.end(), levels.end(), instructions.end())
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
