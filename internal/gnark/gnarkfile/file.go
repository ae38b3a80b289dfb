// Package gnarkfile reads the files that gnark writes for Groth16 and PLONK. They name no
// curve and mostly have no magic, and gnark's decoders allocate whatever a length
// says. So each file is first walked against its size, and only then decoded.
//
// Every error is a [*groth16.InputError].
package gnarkfile

import (
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// The kinds of gnark's files, other than PLONK's own.
const (
	System       inputfile.Kind = "a gnark constraint system"
	ProvingKey   inputfile.Kind = "a gnark proving key for Groth16 on bn254 or bls12-381"
	VerifyingKey inputfile.Kind = "a gnark verifying key for Groth16 on bn254 or bls12-381"
	Witness      inputfile.Kind = "a gnark witness"
	Proof        inputfile.Kind = "a gnark proof for Groth16 on bn254 or bls12-381"
)

// errOtherKind is a decoder's error for a file that is not of its kind at all.
var errOtherKind = errors.New("another kind of file")

// KindOf returns the kind of a file, or "" if it is none of gnark's. It returns an
// error for one of gnark's that can be told to be for another curve or in an older format.
func KindOf(path string) (inputfile.Kind, error) {
	return read(path, "", func(data []byte) (inputfile.Kind, error) {
		if kind := kindOf(data); kind != "" {
			return kind, nil
		}
		return "", foreign(data)
	})
}

func kindOf(data []byte) inputfile.Kind {
	_, isSystem := versionOf(data)
	_, notWitness := decodeCounts(data)
	switch {
	case isSystem:
		return System
	case gnarkview.CurveOf(startOfKey(data).id) != 0:
		return ProvingKey
	case notWitness == nil:
		return Witness
	case plonkKindOf(data) != "":
		return plonkKindOf(data)
	case curveOf(data, walkProof) != 0:
		return Proof
	case curveOf(data, walkVerifyingKey) != 0:
		return VerifyingKey
	}
	return ""
}

// curveOf returns the curve on which walk ends exactly with the data, or 0.
func curveOf(data []byte, walk func(*cursor)) curve.Curve {
	for _, on := range curve.All() {
		c := cursor{rest: data, curve: on}
		walk(&c)
		if c.end() == nil {
			return on
		}
	}
	return 0
}

// read decodes a file, which may be a pipe. The result must not point into data.
func read[T any](path string, want inputfile.Kind, decode func(data []byte) (T, error)) (T, error) {
	return binfile.Read(path, "", func(data []byte) (T, error) { return parse(data, want, decode) })
}

// parse calls decode, and says what data is if it is of another kind.
func parse[T any](data []byte, want inputfile.Kind, decode func(data []byte) (T, error)) (value T, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("it is damaged: gnark's decoder cannot follow it")
		}
	}()
	if value, err = decode(data); errors.Is(err, errOtherKind) {
		err = wrongKind(data, want)
	}
	return value, err
}

func wrongKind(data []byte, want inputfile.Kind) error {
	if got := kindOf(data); got != "" {
		return fmt.Errorf("it is %s, not %s", got, want)
	}
	if err := foreign(data); err != nil {
		return err
	}
	err := inputfile.WrongKind(data, want)
	if inputfile.Describe(data) == "" {
		err = fmt.Errorf("%w, as gnark v0.11 or later writes it, or it is cut short", err)
	}
	return err
}

func damaged(err error) error {
	if err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	return nil
}
