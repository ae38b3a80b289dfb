package gnarkfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"

	"github.com/consensys/gnark-crypto/ecc"

	"github.com/provegraph/provegraph/gnark/internal/gnarkview"
	"github.com/provegraph/provegraph/groth16"
)

// refusal is the error for a file that is sound, as far as is known, but cannot be used here.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// foreign names a file of gnark's for another curve, for PLONK or in an older
// format. It returns nil for any other file.
func foreign(data []byte) error {
	if start, ok := startOfKey(data); ok && gnarkview.CurveOf(start.layout.id) == 0 {
		return otherCurve("proving key", gnarkview.Name(start.layout.id))
	}
	if startsPlonkKey(data) {
		return errors.New("it is a gnark key for PLONK, and only Groth16 is supported")
	}
	if _, ok := layoutOf(data, walkPlonkProof); ok {
		return errors.New("it is a gnark proof for PLONK, and only Groth16 is supported")
	}
	if startsOldSystem(data) {
		return olderFormat("constraint system", "v0.10")
	}
	if _, ok := layoutOf(data, walkVerifyingKeyOfV10); ok {
		return olderFormat("verifying key", "v0.10")
	}
	// On bls12-381 this is also bellman's format, which is another family's to describe.
	if l, ok := layoutOf(data, walkVerifyingKeyOfV8); ok && l.id != ecc.BLS12_381 {
		return olderFormat("verifying key", "v0.8")
	}
	// A key comes before a proof, which has less structure: some keys for bw6-633 also walk as one.
	if l, ok := layoutOf(data, walkVerifyingKey); ok && gnarkview.CurveOf(l.id) == 0 {
		return otherCurve("verifying key", namesOfLayout(l))
	}
	if l, ok := layoutOf(data, walkProof); ok && gnarkview.CurveOf(l.id) == 0 {
		return otherCurve("proof", namesOfLayout(l))
	}
	return nil
}

func otherCurve(what, curve string) error {
	return fmt.Errorf("it is a gnark %s for %s, which is %s", what, curve, gnarkview.Neither())
}

// namesOfLayout names each curve whose points have those sizes.
func namesOfLayout(l layout) string {
	names := gnarkview.Name(l.id)
	for _, other := range layouts {
		if other.id != l.id && other.g1 == l.g1 && other.g2 == l.g2 {
			names += " or " + gnarkview.Name(other.id)
		}
	}
	return names
}

func olderFormat(what, version string) error {
	return fmt.Errorf("it is a gnark %s in the older format of %s or earlier, and only those of v0.11 and later are read", what, version)
}

// startsOldSystem looks for a CBOR map that has a version, which was the whole file until v0.10.
func startsOldSystem(data []byte) bool {
	const cborMap, cborText, majorType = 0xa0, 0x60, 0xe0
	return len(data) > 1 && data[0]&majorType == cborMap && data[1]&majorType == cborText && bytes.Contains(data, []byte("\x6cGnarkVersion"))
}

// startsPlonkKey looks for the start of a verifying key, which also starts a proving
// key: n, 1/n, a root of unity, a count, and the field's small generator.
func startsPlonkKey(data []byte) bool {
	const versionHeader = 16 // a zero and a format's number, in newer keys
	if len(data) > versionHeader && binary.BigEndian.Uint64(data) == 0 {
		data = data[versionHeader:]
	}
	for _, l := range layouts {
		c, size := cursor{rest: data}, l.scalarSize()
		n := new(big.Int).SetBytes(c.take("", 1, 8))
		inverse := new(big.Int).SetBytes(c.take("", 1, size))
		c.take("", 1, size+8)
		generator := new(big.Int).SetBytes(c.take("", 1, size))
		if areInverses(n, inverse, l.id) && generator.Sign() > 0 && generator.BitLen() <= 8 {
			return true
		}
	}
	return false
}

func walkPlonkProof(c *cursor) {
	const what = "the proof"
	c.points(what, groth16.G1, 8)
	c.take(what, c.uint32(what), c.layout.scalarSize())
	c.points(what, groth16.G1, 1)
	c.take(what, 1, c.layout.scalarSize())
	c.list(what, groth16.G1)
}
