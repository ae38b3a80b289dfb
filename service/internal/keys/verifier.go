package keys

import (
	"cmp"
	"errors"
	"sync"

	"github.com/provegraph/provegraph/pipelines/family"
)

// ErrNoVerifier is the error for a key whose family cannot check a proof alone.
var ErrNoVerifier = errors.New("only proofs of circom's and gnark's keys can be verified here")

// Verifier returns that of a catalog's key. It reads the verifying key once for each version of the files.
func (k Key) Verifier() (family.Verifier, error) {
	verifying, ok := k.family.(family.Verifying)
	if !ok {
		return nil, ErrNoVerifier
	}
	k.verifier.Lock()
	defer k.verifier.Unlock()
	if k.verifier.verify == nil {
		verify, err := verifying.Verifier(k.paths()...)
		if err = cmp.Or(k.Check(), err); err != nil {
			return nil, err
		}
		k.verifier.verify = verify
	}
	return k.verifier.verify, nil
}

// lazyVerifier is shared by all copies of a [Key] with one digest.
type lazyVerifier struct {
	sync.Mutex
	verify family.Verifier
}
