package keys

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/provegraph/provegraph/pipelines/family"
)

// ErrNoVerifier is the error for a key whose family cannot check a proof alone.
var ErrNoVerifier = errors.New("only proofs of circom's and gnark's keys can be verified here")

// Verifier returns a key's verifier. It reads the verifying key once for each version of the files.
func (c *Catalog) Verifier(ctx context.Context, name string) (family.Verifier, error) {
	key, err := c.Lookup(ctx, name)
	if err != nil {
		return nil, err
	}
	verifying, ok := key.family.(family.Verifying)
	if !ok {
		return nil, ErrNoVerifier
	}
	key.verifier.Lock()
	defer key.verifier.Unlock()
	if key.verifier.verify == nil {
		verify, err := verifying.Verifier(key.paths()...)
		if err = cmp.Or(key.Check(), err); err != nil {
			return nil, err
		}
		key.verifier.verify = verify
	}
	return key.verifier.verify, nil
}

// lazyVerifier is shared by all copies of a [Key] with one digest.
type lazyVerifier struct {
	sync.Mutex
	verify family.Verifier
}
