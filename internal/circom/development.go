package circom

import (
	"bytes"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/binfile"
)

// developmentGamma, "dev" in ASCII, is the gamma of every key from [Setup]. Gamma need not be
// secret, and snarkjs always takes 1. So this marks the key in every form that it is exported to.
var developmentGamma = curve.Scalar{0x646576}

// isDevelopment reports whether a key is from [Setup]. contributions is that section of a .zkey, or
// nil. It identifies a key of the first releases, which have a random gamma and no hash of the circuit.
func isDevelopment(vk *groth16.VerifyingKey, contributions []byte) bool {
	one := vk.Curve.Generator(curve.G2)
	return vk.Gamma2 != one && (bytes.Equal(contributions, noContributions()) || vk.Gamma2 == one.Mul(developmentGamma))
}

func noContributions() []byte { return appendUint32s(make([]byte, circuitHashSize), 0) }

// IsDevelopmentKey reports whether a file is a .zkey from [Setup]. It reads only a few pages.
func IsDevelopmentKey(path string) bool {
	development, _ := binfile.Read(path, zkeyFormat.magic, func(data []byte) (bool, error) {
		bodies, errSplit := zkeyFormat.split(data)
		key, err := parseKeyHeader(bodies)
		return err == nil && key.VerifyingKey.Development, errSplit
	})
	return development
}
