package circom

import (
	"bytes"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/logsource"
)

// isDevelopment reports whether a key is from [Setup]. contributions is that section of a .zkey, or
// nil. It identifies a key of the first releases, which have a random gamma and no hash of the circuit.
func isDevelopment(vk *groth16.VerifyingKey, contributions []byte) bool {
	one := vk.Curve.Generator(curve.G2)
	return vk.Gamma2 != one && (bytes.Equal(contributions, noContributions()) || logsource.IsDevelopment(vk.Gamma2))
}

func noContributions() []byte { return appendUint32s(make([]byte, circuitHashSize), 0) }

// IsDevelopmentKey reports whether a file is a .zkey from [Setup]. It reads only a few pages.
func IsDevelopmentKey(path string) bool {
	key, err := binfile.Read(path, zkeyFormat.magic, headerOf)
	return err == nil && key.VerifyingKey.Development
}
