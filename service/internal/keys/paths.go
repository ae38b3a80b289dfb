package keys

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/family/circom"
	"github.com/provegraph/provegraph/service/api"
)

// AtPaths returns a circom key that is in no catalog. The calculator's path may be empty. In place of
// a digest, the key has its file's path and stamp, which mean nothing to another machine.
func AtPaths(f circom.Family, path, calculator string) (key Key, err error) {
	key = Key{Name: path, id: api.Family_FAMILY_CIRCOM, family: f, stem: strings.TrimSuffix(path, filepath.Ext(path)), files: make([]file, 1)}
	if key.Digest, key.files[0], err = versionOf(path); err != nil || calculator == "" {
		return key, err
	}
	key.Calculator = family.Calculator{Path: calculator}
	key.Calculator.Version, _, err = versionOf(calculator)
	return key, err
}

func versionOf(path string) (string, file, error) {
	f, err := identify(path)
	if err != nil {
		return "", f, &family.KeyError{Err: &groth16.InputError{Path: path, Err: err}}
	}
	return fmt.Sprint(f), f, nil
}
