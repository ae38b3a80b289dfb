package gnarkfile

import (
	"bytes"
	"errors"
	"fmt"

	gnark "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/witness"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
)

// Counts are how many values a witness has.
type Counts struct{ Public, Secret int }

func decodeCounts(data []byte) (Counts, error) {
	const what = "the values"
	c := cursor{rest: data}
	public, secret, all := c.uint32(what), c.uint32(what), c.uint32(what)
	c.take(what, all, arith.ScalarSize)
	if c.end() != nil || public+secret != all {
		return Counts{}, errOtherKind
	}
	return Counts{int(public), int(secret)}, nil
}

// ReadCounts reads the counts of a witness, whose file names no curve.
func ReadCounts(path string) (Counts, error) { return read(path, Witness, decodeCounts) }

// ReadWitness reads a witness, full or public, that must have those counts.
func ReadWitness(path string, c curve.Curve, want Counts) (witness.Witness, error) {
	return read(path, Witness, func(data []byte) (witness.Witness, error) { return decodeWitness(data, c, want) })
}

// ParseWitness is [ReadWitness] for a witness in memory.
func ParseWitness(data []byte, c curve.Curve, want Counts) (witness.Witness, error) {
	w, err := parse(data, Witness, func(data []byte) (witness.Witness, error) { return decodeWitness(data, c, want) })
	return w, binfile.Blame("", err)
}

func decodeWitness(data []byte, c curve.Curve, want Counts) (witness.Witness, error) {
	switch got, err := decodeCounts(data); {
	case err != nil:
		return nil, err
	case got != want:
		return nil, fmt.Errorf("it has %d public and %d secret values, not %d and %d", got.Public, got.Secret, want.Public, want.Secret)
	}
	w, err := witness.New(c.Modulus())
	if err == nil && w.UnmarshalBinary(data) != nil {
		err = fmt.Errorf("it has a value outside the scalar field of %v", c)
	}
	return w, err
}

// ErrBadPoint is wrapped by the error for a proof that is whole, but has a point
// outside its group.
var ErrBadPoint = errors.New("it has a point outside its group")

// ReadProof reads what WriteTo or WriteRawTo wrote.
func ReadProof(path string) (gnark.Proof, error) { return read(path, Proof, decodeProof) }

// ParseProof is [ReadProof] for a proof in memory.
func ParseProof(data []byte) (gnark.Proof, error) {
	proof, err := parse(data, Proof, decodeProof)
	return proof, binfile.Blame("the proof", err)
}

func decodeProof(data []byte) (gnark.Proof, error) {
	c := curveOf(data, walkProof)
	if c == 0 {
		return nil, errOtherKind
	}
	proof := gnark.NewProof(gnarkview.ID(c))
	if _, err := proof.ReadFrom(bytes.NewReader(data)); err != nil {
		return nil, ErrBadPoint
	}
	return proof, nil
}

func walkProof(c *cursor) {
	const what = "the proof"
	c.points(what, curve.G1, 1)
	c.points(what, curve.G2, 1)
	c.points(what, curve.G1, 1)
	c.list(what, curve.G1)
	c.points(what, curve.G1, 1)
}
