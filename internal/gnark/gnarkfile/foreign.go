package gnarkfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"

	"github.com/consensys/gnark-crypto/ecc"

	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
)

// refusal is the error for a file that is sound, as far as is known, but cannot be used here.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// everyCurve lists those on which gnark has had Groth16, so that a file for an unsupported one can be named.
var everyCurve = []ecc.ID{ecc.BN254, ecc.BLS12_381, ecc.BLS12_377, ecc.BW6_761, ecc.BW6_633, ecc.BLS24_315, ecc.BLS24_317}

// scalarSize is a whole number of 64-bit words.
func scalarSize(id ecc.ID) int { return (id.ScalarField().BitLen() + 63) / 64 * 8 }

// foreign names a proving key for another curve, a key for PLONK, or a constraint system in an
// older format. It returns nil for any other file.
func foreign(data []byte) error {
	switch id := startOfKey(data).id; {
	case id != ecc.UNKNOWN && gnarkview.CurveOf(id) == 0:
		return otherCurve("proving key", id)
	case startsPlonkKey(data):
		return errors.New("it is a gnark key for PLONK, and only Groth16 is supported")
	case startsOldSystem(data):
		return errors.New("it is a gnark constraint system in the older format of v0.10 or earlier, and only those of v0.11 and later are read")
	}
	return nil
}

func otherCurve(what string, id ecc.ID) error {
	return fmt.Errorf("it is a gnark %s for %s, which is %s", what, gnarkview.Name(id), gnarkview.Neither())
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
	for _, id := range everyCurve {
		c, size := cursor{rest: data}, scalarSize(id)
		n := new(big.Int).SetBytes(c.take("", 1, 8))
		inverse := new(big.Int).SetBytes(c.take("", 1, size))
		c.take("", 1, size+8)
		generator := new(big.Int).SetBytes(c.take("", 1, size))
		if areInverses(n, inverse, id) && generator.Sign() > 0 && generator.BitLen() <= 8 {
			return true
		}
	}
	return false
}
