package gnarkfile

import (
	"bytes"
	"fmt"

	gnark "github.com/consensys/gnark/backend/groth16"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
)

// ReadVerifyingKey reads what WriteTo or WriteRawTo wrote, and checks it.
func ReadVerifyingKey(path string) (gnark.VerifyingKey, error) {
	return read(path, VerifyingKey, decodeVerifyingKey)
}

// ReadEitherVerifyingKey returns a key of Groth16, or else one of PLONK. It reads the file only once, so that may be a pipe.
func ReadEitherVerifyingKey(path string) (vk gnark.VerifyingKey, plonk gnarkview.PlonkVerifyingKey, err error) {
	vk, err = read(path, "a gnark verifying key on bn254 or bls12-381", func(data []byte) (_ gnark.VerifyingKey, err error) {
		if plonkKindOf(data) != PlonkVerifyingKey {
			return decodeVerifyingKey(data)
		}
		plonk, err = decodePlonkVerifyingKey(data)
		return nil, err
	})
	return vk, plonk, err
}

func decodeVerifyingKey(data []byte) (gnark.VerifyingKey, error) {
	c := curveOf(data, walkVerifyingKey)
	if c == 0 {
		return nil, errOtherKind
	}
	vk := gnark.NewVerifyingKey(gnarkview.ID(c))
	if _, err := vk.ReadFrom(bytes.NewReader(data)); err != nil {
		return nil, fmt.Errorf("it is damaged, or is not for %v: %w", c, err) // bls12-377's points have the sizes of bls12-381's
	}
	_, err := gnarkview.VerifyingKeyOf(vk)
	return vk, err
}

func walkVerifyingKey(c *cursor) {
	const what = "the key"
	c.points(what, curve.G1, 2)
	c.points(what, curve.G2, 2)
	c.points(what, curve.G1, 1)
	c.points(what, curve.G2, 1)
	c.list(what, curve.G1)
	for lists := c.uint32(what); lists > 0 && c.err == nil; lists-- { // of the inputs that each commitment covers
		c.take(what, c.uint32(what), 8)
	}
	c.points(what, curve.G2, 2*c.uint32(what))
}
