package gpu

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/provegraph/provegraph/groth16"
)

// unchecked belongs to a key whose prepared points are from a file of format 1. Nothing has compared those with
// the key, and without the C matrix nothing can. They may be right for only some witnesses.
type unchecked struct {
	key     *groth16.ProvingKey // with its own points
	options LoadOptions
	wrong   atomic.Bool

	mu     sync.Mutex
	loaded *Key // nil until it is needed
}

// Use calls prove with the key. If the key's prepared points are unchecked, it sees to it that no witness is blamed
// for them: an invalid proof is made again with the key's own points, and one that cannot be is made with those at once.
func (k *Key) Use(ctx context.Context, repeatable func() bool, prove func(*Key) error) error {
	u := k.unchecked
	if u == nil {
		return prove(k)
	}
	tried := !u.wrong.Load() && repeatable()
	if tried {
		if err := prove(k); !errors.Is(err, groth16.ErrInvalidProof) {
			return err
		}
	}
	own, err := k.unprepared(ctx)
	if err == nil {
		err = prove(own)
	}
	if err == nil && tried && !u.wrong.Swap(true) {
		cmp.Or(u.options.Logger, slog.Default()).Warn("the prepared points give wrong proofs, and are no longer used: "+
			"they are damaged or were made from another circuit, so run provegraph prepare again", "key", u.options.Path)
	}
	return err
}

func (k *Key) unprepared(ctx context.Context) (_ *Key, err error) {
	u := k.unchecked
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.loaded == nil {
		o := u.options
		o.Off, o.Progress = k.plan.Without(Reasons{PreparedPoints: "the key's .prepared file has format 1, and was not checked"}).Off, nil
		if u.loaded, err = Load(ctx, k.Backend(), u.key, o); err == nil {
			err = k.resident.Own(u.loaded)
		}
	}
	return u.loaded, err
}
