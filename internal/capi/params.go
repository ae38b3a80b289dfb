package capi

import (
	"context"
	"slices"
	"sync"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
)

// params is an open .params file. It does not say which variables its points
// belong to, so it becomes a key only with the densities of its first proof.
type params struct {
	file       *bellman.Params
	stamp      inputfile.Stamp
	references int // guarded by the lock of paramsFiles

	mu      sync.Mutex // held while the key loads
	key     *gpu.Key
	density bellman.Density
	users   int
	proven  bool // a verified proof has shown the density to be the file's own
}

// use returns the key for a density, which the first call loads. Call done when
// the key is no longer needed.
func (p *params) use(ctx context.Context, prover *pipelines.Prover, d bellman.Density) (*gpu.Key, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.key == nil || !sameDensity(p.density, d, p.file.Counts()) {
		// A first call with a wrong density must not spoil the file for good.
		if p.proven || p.users > 0 {
			return nil, badArgument("the densities differ from those of the key's earlier proofs: they are of another circuit")
		}
		key, err := p.file.Key(d)
		if err != nil {
			return nil, err
		}
		if err := p.unload(); err != nil {
			return nil, err
		}
		p.density = bellman.Density{AAux: slices.Clone(d.AAux), BInput: slices.Clone(d.BInput), BAux: slices.Clone(d.BAux)}
		if p.key, err = prover.Load(ctx, key, gpu.LoadOptions{Off: gpu.Reasons{gpu.SkippedB1: "the caller gives r and s"}}); err != nil {
			return nil, err
		}
	}
	p.users++
	return p.key, nil
}

func (p *params) done(verified bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.users--
	p.proven = p.proven || verified
}

// unload frees the key, which has no users.
func (p *params) unload() error {
	key := p.key
	p.key = nil
	if key == nil {
		return nil
	}
	return key.Close()
}

func sameDensity(x, y bellman.Density, c bellman.Counts) bool {
	return sameBits(x.AAux, y.AAux, c.Aux) && sameBits(x.BInput, y.BInput, c.Inputs) && sameBits(x.BAux, y.BAux, c.Aux)
}

// sameBits compares the first n bits. The rest of a last word may hold anything.
func sameBits(x, y []uint64, n int) bool {
	whole := n / 64
	return n == 0 || &x[0] == &y[0] ||
		slices.Equal(x[:whole], y[:whole]) && (n%64 == 0 || (x[whole]^y[whole])<<(64-n%64) == 0)
}
