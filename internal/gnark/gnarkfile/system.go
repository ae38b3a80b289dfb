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

	"github.com/sourcegraph/conc/panics"

	"github.com/provegraph/provegraph/internal/binfile"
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
	wordOfSizes     = 4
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

// ReadSystem reads what a constraint system's WriteTo wrote. The hints of gnark's standard
// library are registered, and the solver can follow the system to its end. A system
// of another version of gnark is read unless it needs that version's hints.
func ReadSystem(path string) (constraint.ConstraintSystem, error) {
	system, err := ReadUnchecked(path)
	if err != nil {
		return nil, err
	}
	_, err = Compile(system)
	return system.Whole(), binfile.Blame(path, err)
}

// Compile checks a system from a file. gnark's solver panics where one is wrong, and on its own goroutines that would end the process.
func Compile(system gnarkview.System) (program *solve.Program, err error) {
	if panics.Try(func() { program, err = solve.For(system) }) != nil {
		err = errors.New("its instructions cannot be followed")
	}
	return program, damaged(err)
}

// ReadUnchecked is [ReadSystem] for a system that will not be solved, or will be compiled first.
func ReadUnchecked(path string) (gnarkview.System, error) {
	return binfile.Read(path, "", ParseUnchecked)
}

// ParseUnchecked is [ReadUnchecked] for a file in memory. Its error is not yet blamed on the file.
func ParseUnchecked(data []byte) (gnarkview.System, error) {
	return parse(data, System, func(data []byte) (gnarkview.System, error) {
		compiled, ok := versionOf(data)
		if !ok {
			return gnarkview.System{}, errOtherKind
		}
		system, err := decodeSystem(data, compiled)
		if _, refused := errors.AsType[refusal](err); err != nil && !refused && compiled.GT(newestKnown) && compiled.GT(linked.Version) {
			err = fmt.Errorf("it is in a newer format than this program reads: %s", gnarkview.Advice(compiled))
		}
		return system, err
	})
}

func decodeSystem(data []byte, compiled semver.Version) (system gnarkview.System, _ error) {
	after := cursor{rest: data}
	parts := sections(&after)
	if after.err != nil {
		return system, after.err
	}
	d, err := decodeCBOR[description](parts[3])
	if err != nil {
		return system, damaged(err)
	}
	c, err := d.curve()
	if err != nil {
		return system, err
	}
	if d.Type == constraint.SystemSparseR1CS && d.CommitmentInfo.Number == oldTagPlonkCommitments {
		return system, refusal{errors.New("it is for PLONK, from a gnark before v0.13: compile the circuit again with a later one")}
	}
	l, err := walkSystem(after, parts)
	if err := cmp.Or(d.checkVersion(compiled), err); err != nil {
		return system, err
	}
	cs := gnark.NewCS(gnarkview.ID(c))
	var bulk constraint.System
	if err := together(
		func() error { return d.decodeInto(cs, data[:headerSize], parts[3], after.rest) },
		func() (err error) { bulk.Levels, err = l.decodeLevels(); return err },
		func() (err error) { bulk.Instructions, err = l.decodeInstructions(); return err },
		func() (err error) { bulk.CallData, err = l.decodeCalldata(); return err },
	); err != nil {
		return system, damaged(err)
	}
	if system, err = gnarkview.SystemOf(cs); err == nil {
		system.Levels, system.Instructions, system.CallData = bulk.Levels, bulk.Instructions, bulk.CallData
		d.restore(system.Blueprints)
	}
	return system, err
}

// decodeInto has gnark read a file with this description and these coefficients, whose lists are empty.
func (d description) decodeInto(cs constraint.ConstraintSystem, header, original, coefficients []byte) error {
	body, err := d.translate(original)
	if err != nil {
		return err
	}
	const noLevels, noInstructions, noData = 8, 4 * 8, 8 // counts of zero
	head := append(bytes.Clone(header), make([]byte, noLevels+noInstructions+noData)...)
	binary.LittleEndian.PutUint64(head[8*wordOfTotalSize:], uint64(len(head)-8*wordOfSizes+len(body)+len(coefficients)))
	for i, size := range []int{noLevels, noInstructions, noData, len(body)} {
		binary.LittleEndian.PutUint64(head[8*(wordOfSizes+i):], uint64(size))
	}
	_, err = cs.ReadFrom(io.MultiReader(bytes.NewReader(head), bytes.NewReader(body), bytes.NewReader(coefficients)))
	return err
}
