package cli

import (
	"path/filepath"
	"strings"

	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/filecoin"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/gnark/files"
)

// familyOf returns the family that a key's name shows, or else the usual one, with the paths of all of the key's files.
func familyOf(path string, usual family.Family) (family.Family, []string) {
	if c, ok := filecoinCircuitOf(path); ok {
		return filecoin.FamilyOf(c), []string{path}
	}
	if stem, ok := strings.CutSuffix(path, ".pk"); ok {
		silenceGnark()
		return files.Family{}, []string{path, stem + ".r1cs", stem + ".vk"}
	}
	return usual, []string{path}
}

func filecoinCircuitOf(keyPath string) (sector.Circuit, bool) {
	for _, c := range sector.Circuits() {
		if filepath.Base(keyPath) == c.KeyName()+".params" {
			return c, true
		}
	}
	return sector.Circuit{}, false
}
