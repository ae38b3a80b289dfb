package gnarkfile

import (
	"bytes"
	"io"

	"github.com/consensys/gnark-crypto/ecc"
	gnark "github.com/consensys/gnark/backend/groth16"

	"github.com/provegraph/provegraph/gnark/internal/gnarkview"
	"github.com/provegraph/provegraph/groth16"
)

// ReadVerifyingKey reads what WriteTo or WriteRawTo wrote, and checks it.
func ReadVerifyingKey(path string) (gnark.VerifyingKey, error) {
	return read(path, VerifyingKey, func(data []byte) (gnark.VerifyingKey, error) {
		c := curveOf(data, walkVerifyingKey)
		if c == 0 {
			return nil, errOtherKind
		}
		vk := gnark.NewVerifyingKey(gnarkview.ID(c))
		if _, err := vk.ReadFrom(bytes.NewReader(data)); err != nil {
			if c == groth16.BLS12381 && decodes(gnark.NewVerifyingKey(ecc.BLS12_377), data) {
				return nil, otherCurve("verifying key", gnarkview.Name(ecc.BLS12_377))
			}
			return nil, damaged(err)
		}
		_, err := gnarkview.VerifyingKeyOf(vk)
		return vk, err
	})
}

// decodes tells a file for bls12-377 from a damaged one for bls12-381, whose points have the same sizes.
func decodes(value io.ReaderFrom, data []byte) bool {
	_, err := value.ReadFrom(bytes.NewReader(data))
	return err == nil
}

const wholeKey = "the key"

func walkVerifyingKey(c *cursor) {
	walkVerifyingKeyOfV8(c)
	walkCommitted(c)
	c.points(wholeKey, groth16.G2, 2*c.uint32(wholeKey))
}

// walkVerifyingKeyOfV10 walks a key whose commitments share one pair of points.
func walkVerifyingKeyOfV10(c *cursor) {
	walkVerifyingKeyOfV8(c)
	walkCommitted(c)
	c.points(wholeKey, groth16.G2, 2)
}

// walkVerifyingKeyOfV8 walks a key without commitments, with which later keys start.
func walkVerifyingKeyOfV8(c *cursor) {
	c.points(wholeKey, groth16.G1, 2)
	c.points(wholeKey, groth16.G2, 2)
	c.points(wholeKey, groth16.G1, 1)
	c.points(wholeKey, groth16.G2, 1)
	c.list(wholeKey, groth16.G1)
}

// walkCommitted walks the lists of the inputs that each commitment covers.
func walkCommitted(c *cursor) {
	for lists := c.uint32(wholeKey); lists > 0 && c.err == nil; lists-- {
		c.take(wholeKey, c.uint32(wholeKey), 8)
	}
}
