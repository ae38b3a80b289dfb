package gnarkfile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"github.com/consensys/gnark/constraint"
	"github.com/ronanh/intcomp"

	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/hostmem"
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

// lists are the sections that are not in CBOR, whose lengths have been checked. gnark decodes each on one
// goroutine of its own, which is slow, and where a damaged list's panic would end the process.
type lists struct {
	levels                  []packed[uint32]
	blueprints, rows, wires packed[uint32]
	starts                  packed[uint64]
	calldata                []byte
	words                   int
}

// walkSystem finds the lists and checks the coefficients after them, for a supported curve.
func walkSystem(c cursor, parts [4][]byte) (l lists, _ error) {
	le := binary.LittleEndian
	levels, instructions, calldata := cursor{rest: parts[0]}, cursor{rest: parts[1]}, cursor{rest: parts[2]}
	c.take("the coefficients", c.uint64("the coefficients", le), arith.ScalarSize)

	// Each instruction has at least a byte of data, and a place in one level.
	words := calldata.uint64("the instructions' data", le)
	if !calldata.holds("the instructions' data", words, 1) {
		return l, calldata.err
	}
	l.calldata, l.words = calldata.rest, int(words)
	for n, left := levels.uint64("the levels", le), l.words; n > 0 && levels.err == nil; n-- {
		level := walkPacked[uint32](&levels, "the levels", left)
		l.levels, left = append(l.levels, level), left-level.length
	}
	for _, list := range []*packed[uint32]{&l.blueprints, &l.rows, &l.wires} {
		*list = walkPacked[uint32](&instructions, "the instructions", l.words)
	}
	l.starts = walkPacked[uint64](&instructions, "the instructions", l.words)
	if n := l.starts.length; l.blueprints.length != n || l.rows.length != n || l.wires.length != n {
		instructions.fail("it is damaged: the lists of its instructions differ in length")
	}
	return l, cmp.Or(c.end(), levels.end(), instructions.end())
}

// decodeLevels and the other decoders use every processor, and may panic.
func (l lists) decodeLevels() ([][]uint32, error) {
	levels := make([][]uint32, len(l.levels))
	return levels, arith.TryParallel(len(levels), 64, func(lo, hi int) (err error) {
		for i := lo; i < hi && err == nil; i++ {
			levels[i], err = l.levels[i].unpack(block32)
		}
		return err
	})
}

func (l lists) decodeInstructions() ([]constraint.PackedInstruction, error) {
	var blueprints, rows, wires []uint32
	var starts []uint64
	if err := together(
		func() (err error) { blueprints, err = l.blueprints.unpack(block32); return err },
		func() (err error) { rows, err = l.rows.unpack(block32); return err },
		func() (err error) { wires, err = l.wires.unpack(block32); return err },
		func() (err error) { starts, err = l.starts.unpack(block64); return err },
	); err != nil {
		return nil, err
	}
	all := hostmem.Make[constraint.PackedInstruction](len(starts))
	arith.Parallel(len(all), 1<<16, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			all[i] = constraint.PackedInstruction{
				BlueprintID: constraint.BlueprintID(blueprints[i]), ConstraintOffset: rows[i], WireOffset: wires[i], StartCallData: starts[i],
			}
		}
	})
	return all, nil
}

// together runs the steps on as many processors as there are.
func together(steps ...func() error) error {
	return arith.TryParallel(len(steps), 1, func(lo, hi int) (err error) {
		for _, step := range steps[lo:hi] {
			err = cmp.Or(err, step())
		}
		return err
	})
}

// calldataPiece is how many bytes of varints one processor decodes at a time.
var calldataPiece = 1 << 20

var errCalldata = errors.New("the instructions' data is not a list of that many 32-bit numbers")

// decodeCalldata cuts the varints into pieces, and counts their last bytes to find where each piece's numbers go.
func (l lists) decodeCalldata() ([]uint32, error) {
	const more = 0x80
	var pieces [][]byte
	for rest := l.calldata; len(rest) > 0; {
		end := min(calldataPiece, len(rest))
		for end < len(rest) && rest[end-1]&more != 0 {
			end++
		}
		pieces, rest = append(pieces, rest[:end]), rest[end:]
	}
	before := make([]int, len(pieces)+1)
	arith.Parallel(len(pieces), 1, func(lo, hi int) {
		for i, piece := range pieces[lo:hi] {
			count := len(piece)
			for _, word := range arith.View[uint64](piece) {
				count -= bits.OnesCount64(word & (more * 0x0101010101010101))
			}
			for _, b := range piece[len(piece)&^7:] {
				count -= int(b / more)
			}
			before[lo+i+1] = count
		}
	})
	for i := range pieces {
		before[i+1] += before[i]
	}
	if before[len(pieces)] != l.words {
		return nil, errCalldata
	}
	all := hostmem.Make[uint32](l.words)
	return all, arith.TryParallel(len(pieces), 1, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			piece, words := pieces[i], all[before[i]:before[i+1]]
			for j := range words {
				value, size := binary.Uvarint(piece)
				if size <= 0 || value > math.MaxUint32 {
					return errCalldata
				}
				words[j], piece = uint32(value), piece[size:]
			}
		}
		return nil
	})
}

// packed is a list of package intcomp.
type packed[W uint32 | uint64] struct {
	blocks [][]W
	length int
}

// walkPacked skips a list whose length has a bound.
func walkPacked[W uint32 | uint64](c *cursor, what string, most int) (p packed[W]) {
	le, size := binary.LittleEndian, binary.Size(W(0))
	// Blocks start with their count and their size in words. One more word ends the list.
	for data := c.take(what, c.uint64(what, le), size); len(data) > size; {
		count, words := int(le.Uint32(data)), int(le.Uint32(data[4:]))
		if count > most-p.length || words == 0 || words >= len(data)/size {
			c.fail("it is damaged: %s have an impossible length", what)
			return packed[W]{}
		}
		p.blocks, p.length = append(p.blocks, arith.View[W](data[:words*size])), p.length+count
		data = data[words*size:]
	}
	return p
}

func (p packed[W]) unpack(uncompress func(block, out []W) (rest, longer []W)) ([]W, error) {
	out, left := hostmem.Make[W](p.length)[:0], 0
	for _, block := range p.blocks {
		block, out = uncompress(block, out)
		left += len(block)
	}
	if left > 0 || len(out) != p.length {
		return nil, errors.New("a packed list has an impossible length")
	}
	return out, nil
}

func block32(block, out []uint32) (rest, longer []uint32) {
	if block[0] < intcomp.BitPackingBlockSize32 {
		return intcomp.UncompressDeltaVarByteUint32(block, out)
	}
	return intcomp.UncompressDeltaBinPackUint32(block, out)
}

func block64(block, out []uint64) (rest, longer []uint64) {
	if uint32(block[0]) < intcomp.BitPackingBlockSize64 {
		return intcomp.UncompressDeltaVarByteUint64(block, out)
	}
	return intcomp.UncompressDeltaBinPackUint64(block, out)
}
