package gnarkfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/blang/semver/v4"
	linked "github.com/consensys/gnark"
	gnark "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/constraint"

	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solve"
)

// newestKnown is the newest gnark whose files have been tried.
var newestKnown = semver.Version{Minor: 16, Patch: 3}

// A system's file starts with eight little-endian words: the size of what follows the
// version, the version's three numbers, and the sizes of four sections, the last in CBOR.
const (
	wordOfTotalSize = 0
	wordOfVersion   = 1
	wordOfCBORSize  = 7
	headerSize      = 8 * 8
)

func headerWord(data []byte, i int) uint64 { return binary.LittleEndian.Uint64(data[8*i:]) }

// versionOf returns the version of the gnark that compiled a system, if the data starts like one.
func versionOf(data []byte) (semver.Version, bool) {
	if len(data) < 8*(wordOfVersion+3) {
		return semver.Version{}, false
	}
	v := semver.Version{Major: headerWord(data, wordOfVersion), Minor: headerWord(data, wordOfVersion+1), Patch: headerWord(data, wordOfVersion+2)}
	return v, v.GE(semver.Version{Minor: 10}) && v.Major < 10 && v.Minor < 256 && v.Patch < 256
}

// ReadSystem reads what an R1CS's WriteTo wrote. The hints of gnark's standard
// library are registered, and the solver can follow the system to its end. A system
// of another version of gnark is read unless it needs that version's hints.
func ReadSystem(path string) (constraint.ConstraintSystem, error) {
	return read(path, System, func(data []byte) (constraint.ConstraintSystem, error) {
		compiled, ok := versionOf(data)
		if !ok {
			return nil, errOtherKind
		}
		cs, err := decodeSystem(data, compiled)
		if _, refused := errors.AsType[refusal](err); err != nil && !refused && compiled.GT(newestKnown) && compiled.GT(linked.Version) {
			return nil, fmt.Errorf("it is in a newer format than this program reads: %s", gnarkview.Advice(compiled))
		}
		return cs, err
	})
}

func decodeSystem(data []byte, compiled semver.Version) (constraint.ConstraintSystem, error) {
	after := cursor{rest: data}
	parts := sections(&after)
	if after.err != nil {
		return nil, after.err
	}
	original := parts[3]
	d, err := decodeCBOR[description](original)
	if err != nil {
		return nil, damaged(err)
	}
	c, err := d.curve()
	if err != nil {
		return nil, err
	}
	if d.Type == constraint.SystemSparseR1CS {
		return nil, refusal{gnarkview.ErrNotR1CS}
	}
	if err := cmp.Or(d.checkVersion(compiled), walkSystem(after, parts)); err != nil {
		return nil, err
	}
	body, err := d.translate(original)
	if err != nil {
		return nil, damaged(err)
	}
	header := bytes.Clone(data[:headerSize])
	for _, i := range []int{wordOfTotalSize, wordOfCBORSize} {
		binary.LittleEndian.PutUint64(header[8*i:], headerWord(data, i)-uint64(len(original))+uint64(len(body)))
	}
	cs, before := gnark.NewCS(gnarkview.ID(c)), data[headerSize:len(data)-len(after.rest)-len(original)]
	whole := io.MultiReader(bytes.NewReader(header), bytes.NewReader(before), bytes.NewReader(body), bytes.NewReader(after.rest))
	if _, err := cs.ReadFrom(whole); err != nil {
		return nil, damaged(err)
	}
	system, err := gnarkview.SystemOf(cs)
	if err != nil {
		return nil, err
	}
	d.restore(system.Blueprints)
	// gnark's solver panics where a system is wrong, and on its own goroutines that would end the process.
	_, err = solve.For(system)
	return cs, damaged(err)
}
