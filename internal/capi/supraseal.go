package capi

import (
	"context"
	"errors"
	"slices"
	"unsafe"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/tracing"
)

// CreateSRS opens a .params, and starts the device so that a bad one shows here,
// where bellperson expects errors. With cache, the key outlives its handles.
func (l *Library) CreateSRS(out *Handle, path string, cache bool) error {
	if out == nil {
		return badArgument("the place for the key is null")
	}
	*out = 0
	if path == "" {
		return badArgument("the key's path is null or empty")
	}
	p, err := l.files.acquire(path)
	if err != nil {
		return err
	}
	if _, err = l.start(); err == nil && cache {
		err = l.files.cache(p)
	}
	if err != nil {
		return errors.Join(err, l.files.release(p))
	}
	*out = l.keys.add(p)
	return nil
}

// CloneSRS returns another handle for a key, or null for what is no key.
func (l *Library) CloneSRS(srs *Handle) Handle {
	p, err := l.retain(srs)
	if err != nil {
		return 0
	}
	return l.keys.add(p)
}

// DropSRS ends a handle and sets it to null. Proofs under way keep the key.
func (l *Library) DropSRS(srs *Handle) error {
	if srs == nil {
		return nil
	}
	h := *srs
	*srs = 0
	return l.files.release(l.keys.take(h))
}

// EvictSRS takes a key out of the cache. Its handles stay good.
func (l *Library) EvictSRS(srs *Handle) error {
	if srs == nil {
		return nil
	}
	p := l.keys.get(*srs)
	return l.files.evict(func(q *params) bool { return q == p })
}

func (l *Library) retain(srs *Handle) (*params, error) {
	if srs != nil {
		if p := l.keys.get(*srs); l.files.retain(p) {
			return p, nil
		}
	}
	return nil, badArgument("the key is null or has been dropped")
}

// pending is a batch in the graph.
type pending struct {
	cancel  context.CancelFunc
	done    chan struct{} // closed when the rest is set, and its memory is back
	results []stages.Result
	err     error
}

func (p *pending) abandon() {
	p.cancel()
	<-p.done
}

// Start submits a batch, and returns when it needs none of the caller's memory
// any more, whether it fails or not. Partitions are copied as the graph admits
// them and are proved without waiting for [Library.Finalize], so a batch may be
// larger than the budget for host memory.
func (l *Library) Start(ctx context.Context, batch Batch, srs, out *Handle) error {
	if out == nil {
		return badArgument("the place for the pending proof is null")
	}
	*out = 0
	c, err := l.claim(ctx, batch, srs)
	if err != nil {
		return err
	}
	sources := make([]stages.Source, len(c.partitions))
	for i, part := range c.partitions {
		sources[i] = part
	}
	ctx, cancel := context.WithCancel(tracing.WithParent(ctx))
	p := &pending{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		defer cancel()
		p.err = Guard(func() (err error) {
			defer func() { err = errors.Join(err, c.release(len(p.results) > 0 && p.results[0].Verified)) }()
			p.results, err = c.prover.ProveAll(ctx, c.key, sources, pipelines.WithBlinding(c.blindings...))
			return err
		})
	}()
	for _, part := range c.partitions {
		select {
		case <-part.copied:
		case <-p.done:
			if p.err != nil {
				return p.err
			}
		}
	}
	*out = l.pending.add(p)
	return nil
}

// claim is a checked batch with a hold on its loaded key.
type claim struct {
	job
	prover  *pipelines.Prover
	key     *gpu.Key
	release func(verified bool) error
}

func (l *Library) claim(ctx context.Context, batch Batch, srs *Handle) (c claim, err error) {
	p, err := l.retain(srs)
	if err != nil {
		return c, err
	}
	if err := Guard(func() (err error) {
		if c.job, err = batch.check(p.file.Counts()); err != nil {
			return err
		}
		if c.prover, err = l.start(); err != nil {
			return err
		}
		c.key, err = p.use(ctx, c.prover, c.density)
		return err
	}); err != nil {
		return c, errors.Join(err, l.files.release(p))
	}
	c.release = func(verified bool) error {
		p.done(verified)
		return l.files.release(p)
	}
	return c, nil
}

// Finalize waits for a batch and writes its proofs. It ends the handle, even if
// it fails.
func (l *Library) Finalize(h Handle, proofs *Proof) error {
	p := l.pending.take(h)
	switch {
	case p == nil:
		return badArgument("the pending proof is null, or has been finalized or destroyed")
	case proofs == nil:
		p.abandon()
		return errNoProofs
	}
	<-p.done
	if p.err != nil {
		return p.err
	}
	out := unsafe.Slice(proofs, len(p.results))
	for i, r := range p.results {
		out[i] = Proof(slices.Concat(r.Proof.A.Bytes(), r.Proof.B.Bytes(), r.Proof.C.Bytes()))
	}
	return nil
}

var errNoProofs = badArgument("the place for the proofs is null")

// Destroy cancels a batch, and waits until its memory is back.
func (l *Library) Destroy(h Handle) {
	if p := l.pending.take(h); p != nil {
		p.abandon()
	}
}

// Prove is [Library.Start] and then [Library.Finalize].
func (l *Library) Prove(ctx context.Context, batch Batch, srs *Handle, proofs *Proof) error {
	if proofs == nil {
		return errNoProofs
	}
	var h Handle
	if err := l.Start(ctx, batch, srs, &h); err != nil {
		return err
	}
	return l.Finalize(h, proofs)
}
