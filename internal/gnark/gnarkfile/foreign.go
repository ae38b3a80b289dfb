package gnarkfile

import (
	"bytes"
	"errors"
	"fmt"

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

// foreign names a key for another curve, or a constraint system in an
// older format. It returns nil for any other file.
func foreign(data []byte) error {
	switch id := startOfKey(data).id; {
	case id != ecc.UNKNOWN && gnarkview.CurveOf(id) == 0:
		return otherCurve("proving key", id)
	case plonkCurve(data) != ecc.UNKNOWN:
		return otherCurve("key for PLONK and", plonkCurve(data))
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
