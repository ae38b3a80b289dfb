package circom

import (
	"bytes"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// developmentGamma, "dev" in ASCII, is the gamma of every key from [Setup]. Gamma need not be
// secret, and snarkjs always takes 1. So this marks the key in every form that it is exported to.
var developmentGamma = groth16.Scalar{0x646576}

// isDevelopment reports whether a key is from [Setup]. contributions is that section of a .zkey, or
// nil. It identifies a key of the first releases, which have a random gamma and no hash of the circuit.
func isDevelopment(vk *groth16.VerifyingKey, contributions []byte) bool {
	one := vk.Curve.Generator(groth16.G2)
	return vk.Gamma2 != one && (bytes.Equal(contributions, noContributions()) || vk.Gamma2 == one.Mul(developmentGamma))
}

func noContributions() []byte { return appendUint32s(make([]byte, circuitHashSize), 0) }

// IsDevelopmentKey reports whether a file is a .zkey from [Setup]. It reads only a few pages.
func IsDevelopmentKey(path string) (development bool) {
	err := withSections(path, func(bodies map[uint32][]byte) error {
		key, err := parseKeyHeader(bodies[zkeyHeader])
		development = err == nil && isDevelopment(key.VerifyingKey, bodies[zkeyContributions])
		return err
	})
	return development && err == nil
}

// withSections maps a .zkey for the length of a call.
func withSections(path string, use func(bodies map[uint32][]byte) error) error {
	file, err := inputfile.Map(path, zkeyFormat.magic)
	if err != nil {
		return inputError(path, err)
	}
	defer func() { _ = file.Close() }()
	return inputError(path, file.Parse(func(data []byte) error {
		bodies, err := zkeyFormat.split(data)
		if err != nil {
			return err
		}
		return use(bodies)
	}))
}
