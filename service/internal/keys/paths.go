package keys

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/provegraph/provegraph/circom"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines/family"
	"github.com/provegraph/provegraph/service/api"
)

// AtPaths returns a circom key that is in no catalog. The calculator's path may be empty. In place of
// a digest, the key has its file's path, size and time, which mean nothing to another machine.
func AtPaths(f circom.Family, path, calculator string) (key Key, err error) {
	key = Key{Name: path, id: api.Family_FAMILY_CIRCOM, family: f, stem: strings.TrimSuffix(path, filepath.Ext(path)), files: make([]fs.FileInfo, 1)}
	if key.Digest, key.files[0], err = identify(path); err != nil || calculator == "" {
		return key, err
	}
	key.Calculator = family.Calculator{Path: calculator}
	key.Calculator.Version, _, err = identify(calculator)
	return key, err
}

func identify(path string) (string, fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a regular file")
	}
	if err != nil {
		return "", nil, &family.KeyError{Err: &groth16.InputError{Path: path, Err: inputfile.Cause(err)}}
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), " ", path), info, nil
}
