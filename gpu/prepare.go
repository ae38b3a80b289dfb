package gpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/prepared"
)

// A key is prepared as it loads if its domain is within these bounds, and so many proofs are
// expected. A smaller key gains nothing, and a larger one would take many seconds.
const leastPrepared, mostPrepared, proofsToPay = 1 << 14, prepared.MostAsItLoads, 2000

// findPrepared returns the points of the key's prepared file, or else why the key goes without
// prepared points. If it returns neither, they are to be made as the key loads.
func findPrepared(ctx context.Context, key *groth16.ProvingKey, onCard bool, o LoadOptions) (_ *prepared.Points, reason string, _ error) {
	if !key.HasMatrices() {
		return nil, "the key has no matrices", nil
	}
	missing := "the key has no .prepared file"
	if o.Path != "" {
		points, err := prepared.Open(ctx, prepared.PathOf(o.Path), key)
		switch {
		case err == nil && (onCard || points.H.Len() == key.Domain.Size()):
			return points, "", nil
		case err == nil:
			return nil, "the key was prepared without its circuit, which pays only on a card", points.Close()
		case ctx.Err() != nil:
			return nil, "", err
		case !errors.Is(err, fs.ErrNotExist):
			missing = "the key's .prepared file is unusable"
			cmp.Or(o.Logger, slog.Default()).Warn("proving without the prepared points, which provegraph prepare makes anew", "error", err)
		}
	}
	if why := whyNotPreparedNow(key, onCard, o); why != "" {
		return nil, missing + ", and " + why, nil
	}
	return nil, "", nil
}

func whyNotPreparedNow(key *groth16.ProvingKey, onCard bool, o LoadOptions) string {
	switch n := key.Domain.Size(); {
	case !onCard:
		return "only a card prepares a key as it loads"
	case o.Proofs > 0 && o.Proofs < proofsToPay:
		return fmt.Sprintf("it will make fewer than %d proofs", proofsToPay)
	case n < cmp.Or(o.LeastPrepared, leastPrepared):
		return "it is too small to gain"
	case n > mostPrepared && !prepared.HasLogs(key):
		return "it is too large to prepare as it loads"
	case !prepared.Pays(key):
		return "few of its rows constrain bits"
	}
	return ""
}

func prepare(ctx context.Context, backend *device.Backend, key *groth16.ProvingKey) (*prepared.Points, error) {
	if prepared.HasLogs(key) {
		return prepared.FromLogs(ctx, backend, key)
	}
	return prepared.Make(ctx, backend, key, prepared.Options{})
}
