package gnarktest

import (
	"path/filepath"

	"github.com/consensys/gnark"

	"github.com/provegraph/provegraph/internal/fixture"
)

// The versions of gnark that the module is built and tested with.
const (
	Default = "v0.14.0"
	Newest  = "v0.16.3"
)

// Versions returns the version that this test is built with, and the other of the two.
func Versions() (own, other string) {
	own = "v" + gnark.Version.String()
	if own == Default {
		return own, Newest
	}
	return own, Default
}

// Written names a circuit under testdata/gnark, as one version of gnark wrote it. It
// is on BN254 and has the inputs of [Square]. Its methods return the paths of its files.
type Written struct{ Version, Circuit string }

func (w Written) String() string { return w.Circuit + " of " + w.Version }

// System returns the path of the constraint system.
func (w Written) System() string { return w.path("circuit.r1cs") }

// ProvingKey returns the path of the proving key.
func (w Written) ProvingKey() string { return w.path("proving.key") }

// VerifyingKey returns the path of the verifying key.
func (w Written) VerifyingKey() string { return w.path("verifying.key") }

// Witness returns the path of the full witness for Root(3).
func (w Written) Witness() string { return w.path("witness.bin") }

func (w Written) path(name string) string {
	return filepath.Join(fixture.Root(), "testdata", "gnark", w.Version, w.Circuit, name)
}
