package gnarkfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/big"

	"github.com/consensys/gnark-crypto/ecc"
	gnark "github.com/consensys/gnark/backend/plonk"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// The kinds of gnark's files for PLONK. Its constraint system and its witness are of the same kinds as Groth16's.
const (
	PlonkProvingKey   inputfile.Kind = "a gnark proving key for PLONK"
	PlonkVerifyingKey inputfile.Kind = "a gnark verifying key for PLONK"
	PlonkProof        inputfile.Kind = "a gnark proof for PLONK"
)

// cutPlonkVersion removes the zero and the format's number with which newer keys start. What follows
// format 1 is an older key, which every gnark reads.
func cutPlonkVersion(data []byte) (rest []byte, format uint64) {
	if len(data) < 16 || binary.BigEndian.Uint64(data) != 0 {
		return data, 1
	}
	return data[16:], binary.BigEndian.Uint64(data[8:])
}

// plonkCurve looks for the start of a verifying key, which also starts a proving
// key: n, 1/n, a root of unity, a count, and the field's small generator.
func plonkCurve(data []byte) ecc.ID {
	data, _ = cutPlonkVersion(data)
	for _, id := range everyCurve {
		c, size := cursor{rest: data}, scalarSize(id)
		n := new(big.Int).SetBytes(c.take("", 1, 8))
		inverse := new(big.Int).SetBytes(c.take("", 1, size))
		c.take("", 1, size+8)
		generator := new(big.Int).SetBytes(c.take("", 1, size))
		if areInverses(n, inverse, id) && generator.Sign() > 0 && generator.BitLen() <= 8 {
			return id
		}
	}
	return ecc.UNKNOWN
}

// walkPlonkKey returns the verifying key with which a key of either kind starts, and a cursor after it.
func walkPlonkKey(data []byte) (verifying []byte, c cursor) {
	const what = "the verifying key"
	c.curve = gnarkview.CurveOf(plonkCurve(data))
	data, format := cutPlonkVersion(data)
	c.rest = data
	switch {
	case c.curve == 0:
		c.err = errOtherKind
	case format != 1:
		c.fail("it is a gnark key for PLONK in format %d, which is newer than this program reads", format)
	default:
		c.take(what, 1, 2*8+3*arith.ScalarSize)
		c.points(what, curve.G1, 8)
		c.list(what, curve.G1)
		c.points(what, curve.G1, 1)
		c.points(what, curve.G2, 2)
		c.take(what, 1, gnarkview.PlonkLinesSize(c.curve))
		c.take(what, c.uint32(what), 8)
	}
	return data[:len(data)-len(c.rest)], c
}

// plonkKindOf returns "" for a file that is not one of PLONK's.
func plonkKindOf(data []byte) inputfile.Kind {
	switch _, after := walkPlonkKey(data); {
	case after.curve != 0 && len(after.rest) > 0 && after.err == nil:
		return PlonkProvingKey
	case after.curve != 0:
		return PlonkVerifyingKey
	case curveOf(data, walkPlonkProof) != 0:
		return PlonkProof
	}
	return ""
}

// ReadPlonkVerifyingKey reads what WriteTo or WriteRawTo wrote, and checks it.
func ReadPlonkVerifyingKey(path string) (gnarkview.PlonkVerifyingKey, error) {
	return read(path, PlonkVerifyingKey, decodePlonkVerifyingKey)
}

func decodePlonkVerifyingKey(data []byte) (view gnarkview.PlonkVerifyingKey, _ error) {
	verifying, after := walkPlonkKey(data)
	if after.err == nil && len(after.rest) > 0 {
		after.err = errOtherKind
	}
	if after.err != nil {
		return view, after.err
	}
	vk := gnark.NewVerifyingKey(gnarkview.ID(after.curve))
	if _, err := vk.ReadFrom(bytes.NewReader(verifying)); err != nil {
		return view, damaged(err)
	}
	return gnarkview.PlonkVerifyingKeyOf(vk)
}

// OpenPlonkProvingKey is [OpenProvingKey] for PLONK, which has no dumps.
func OpenPlonkProvingKey(path string) (*gnarkview.PlonkKey, error) {
	return binfile.Open(path, binfile.Magic(""), func(file *inputfile.Mapping) (*gnarkview.PlonkKey, error) {
		return parse(file.Data, PlonkProvingKey, func(data []byte) (*gnarkview.PlonkKey, error) {
			verifying, after := walkPlonkKey(data)
			if after.err == nil && len(after.rest) == 0 {
				after.err = errOtherKind
			}
			if after.err != nil {
				return nil, after.err
			}
			r := keyReader{cursor: after, file: file}
			powers, lagrange := r.list("the powers of τ", curve.G1), r.list("the Lagrange points", curve.G1)
			if err := r.end(); err != nil {
				return nil, err
			}
			vk, err := decodePlonkVerifyingKey(verifying)
			if n := vk.Domain.Size(); err == nil && (lagrange.Len() != n || powers.Len() != n+3) {
				err = damaged(fmt.Errorf("it has %d powers and %d Lagrange points for a domain of %d", powers.Len(), lagrange.Len(), n))
			}
			return gnarkview.NewPlonkKey(vk, powers, lagrange, file), err
		})
	})
}

// ReadPlonkProof reads what WriteTo or WriteRawTo wrote.
func ReadPlonkProof(path string) (PlonkProofFile, error) {
	return read(path, PlonkProof, decodePlonkProof)
}

// ParsePlonkProof is [ReadPlonkProof] for a proof in memory.
func ParsePlonkProof(data []byte) (PlonkProofFile, error) {
	proof, err := parse(data, PlonkProof, decodePlonkProof)
	return proof, binfile.Blame("the proof", err)
}

// PlonkProofFile is a proof with what gnark's type does not tell.
type PlonkProofFile struct {
	gnark.Proof
	Curve       curve.Curve
	Commitments int
}

func decodePlonkProof(data []byte) (PlonkProofFile, error) {
	c := curveOf(data, walkPlonkProof)
	if c == 0 {
		return PlonkProofFile{}, errOtherKind
	}
	proof := gnark.NewProof(gnarkview.ID(c))
	if _, err := proof.ReadFrom(bytes.NewReader(data)); err != nil {
		return PlonkProofFile{}, ErrBadPoint
	}
	return PlonkProofFile{proof, c, countPlonkProof(&cursor{rest: data, curve: c})}, nil
}

func walkPlonkProof(c *cursor) { countPlonkProof(c) }

// countPlonkProof returns the number of commitments. The verifier of gnark v0.14 trusts the number of values to go with it.
func countPlonkProof(c *cursor) int {
	const what = "the proof"
	c.points(what, curve.G1, 8)
	values := c.uint32(what)
	c.take(what, values, arith.ScalarSize)
	c.points(what, curve.G1, 1)
	c.take(what, 1, arith.ScalarSize)
	commitments := c.uint32(what)
	c.points(what, curve.G1, commitments)
	if values != 6+commitments {
		c.fail("it has %d values for %d commitments", values, commitments)
	}
	return int(commitments)
}
