package pipelines

import (
	"errors"
	"slices"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/stages"
)

// keyFile is a [groth16.ProvingKey.Backing] whose contents others can change.
type keyFile interface {
	Path() string
	Changed() bool
}

// blameKeyFile returns the error of a key whose file has changed since it was
// opened, which explains a failure better than what followed from it. It returns
// err for any other key.
func blameKeyFile(key *groth16.ProvingKey, err error) error {
	file, ok := key.Backing.(keyFile)
	if !ok || !file.Changed() {
		return err
	}
	if other, ok := errors.AsType[*groth16.InputError](err); ok && other.Path != "" && other.Path != file.Path() {
		return err
	}
	return &groth16.InputError{Path: file.Path(), Err: inputfile.ErrChanged}
}

// vouch passes on the outcome of a job. A proof that has been verified is right
// whatever has become of the key's file; any other is not trusted after a change.
func vouch(key *Key, results []stages.Result, err error) ([]stages.Result, error) {
	if err != nil || slices.ContainsFunc(results, func(r stages.Result) bool { return !r.Verified }) {
		if err := blameKeyFile(key.Groth16(), err); err != nil {
			return nil, err
		}
	}
	return results, nil
}
