package keys

import (
	"cmp"
	"sync"

	"github.com/provegraph/provegraph/internal/family"
)

// Verifier returns that of a catalog's key. It reads the verifying key once for each version of the files.
func (k Key) Verifier() (family.Verifier, error) {
	k.verifier.Lock()
	defer k.verifier.Unlock()
	if k.verifier.verify == nil {
		verify, err := k.Unopened().Verifier()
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
