package gnarkfile

import (
	"bytes"
	"encoding/binary"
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
