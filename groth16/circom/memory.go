package circom

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// ParseKey is [OpenKey] for a .zkey in memory, which errors call name. The
// key's queries view data, so it must not change while the key is in use.
func ParseKey(name string, data []byte) (*groth16.ProvingKey, error) {
	key, err := parseKey(data)
	if err != nil {
		return nil, inputError(name, err)
	}
	return key, nil
}

// CountPublic returns how many public signals a .zkey in memory has. It reads
// only the header.
func CountPublic(name string, data []byte) (int, error) {
	bodies, err := zkeyFormat.split(data)
	if err == nil {
		err = cmp.Or(zkeyFormat.require(bodies, zkeyProtocol), checkProtocol(bodies[zkeyProtocol]), zkeyFormat.require(bodies, zkeyHeader))
	}
	if err != nil {
		return 0, inputError(name, err)
	}
	key, err := parseKeyHeader(bodies[zkeyHeader])
	if err != nil {
		return 0, inputError(name, err)
	}
	return key.Public, nil
}

// VerifyJSON is [VerifyFiles] for the three texts in memory.
func VerifyJSON(verifyingKey, public, proof []byte) error {
	for _, part := range []struct {
		name string
		kind inputfile.Kind
		text *[]byte
	}{{"the verification key", inputfile.VerifyingKey, &verifyingKey}, {"the public signals", inputfile.Public, &public}, {"the proof", inputfile.Proof, &proof}} {
		text, err := inputfile.ReadJSON(bytes.NewReader(*part.text), int64(len(*part.text)), part.kind)
		if err != nil {
			return inputError(part.name, err)
		}
		*part.text = text
	}
	vk, err := parseVerifyingKey(verifyingKey)
	if err != nil {
		return inputError("the verification key", err)
	}
	signals, publicErr := parsePublic(public, vk.Curve, vk.IC.Len()-1)
	points, proofErr := parseProof(proof, vk.Curve)
	var invalid error
	for _, part := range []struct {
		name string
		err  error
	}{{"the public signals", publicErr}, {"the proof", proofErr}} {
		if _, outOfRange := errors.AsType[rangeError](part.err); outOfRange {
			invalid = fmt.Errorf("%s: %w: %w", part.name, groth16.ErrInvalidProof, part.err)
		} else if part.err != nil {
			return inputError(part.name, part.err)
		}
	}
	if invalid != nil {
		return invalid
	}
	return groth16.Verify(vk, signals, points)
}
