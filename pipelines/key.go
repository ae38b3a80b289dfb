package pipelines

import (
	"context"
	"errors"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// A Key is a proving key that is ready on a backend, for every [Prover] that
// uses that backend. One from [gpu.Backend.LoadKey] may be put in a literal.
type Key struct {
	*gpu.Key
	closeFile func() error // nil if the groth16.ProvingKey is the caller's
}

// Close waits for the proofs that are using the key, and frees it. It is needed
// only to do so early, or on a shared backend.
func (k *Key) Close() error {
	err := k.Key.Close()
	if k.closeFile != nil {
		err = errors.Join(err, k.closeFile())
	}
	return err
}

// LoadKey opens a circom .zkey and puts it on the device. The file is mapped,
// so if it is cut or rewritten before the key is closed, proofs may fail with a
// [*groth16.InputError] that says so. Renaming another file over it is safe.
func (p *Prover) LoadKey(ctx context.Context, path string) (*Key, error) {
	p.life.RLock()
	defer p.life.RUnlock()
	file, err := inputfile.AwaitOpen(ctx, func() (*groth16.ProvingKey, error) { return circom.OpenKey(path) })
	if err != nil {
		return nil, err
	}
	key, err := p.load(ctx, file, nil, p.runner.backend.LoadKey)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	key.closeFile = func() error {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.keys, key)
		return file.Close()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.keys[key] = struct{}{}
	return key, nil
}

// LoadProvingKey is [Prover.LoadKey] for a key of any family that the caller
// has opened or made, and keeps open for as long as the result is in use.
// progress may be nil.
func (p *Prover) LoadProvingKey(ctx context.Context, key *groth16.ProvingKey, progress gpu.Progress) (*Key, error) {
	p.life.RLock()
	defer p.life.RUnlock()
	return p.load(ctx, key, progress, p.runner.backend.LoadKey)
}

// KeepProvingKey is [Prover.LoadProvingKey] for a small key whose proofs are urgent.
// It stays on the cards as [gpu.Backend.KeepKey] describes.
func (p *Prover) KeepProvingKey(ctx context.Context, key *groth16.ProvingKey, progress gpu.Progress) (*Key, error) {
	p.life.RLock()
	defer p.life.RUnlock()
	return p.load(ctx, key, progress, p.runner.backend.KeepKey)
}

type keyLoader func(context.Context, *groth16.ProvingKey, gpu.Progress) (*gpu.Key, error)

func (p *Prover) load(ctx context.Context, key *groth16.ProvingKey, progress gpu.Progress, load keyLoader) (_ *Key, err error) {
	switch {
	case key == nil:
		return nil, errors.New("the key is nil")
	case p.closed:
		return nil, graph.ErrClosed
	}
	ctx, end := p.traceLoad(ctx, key)
	defer func() { end(err) }()
	loaded, err := load(ctx, key, progress)
	if err != nil {
		return nil, blameKeyFile(key, err)
	}
	return &Key{Key: loaded}, nil
}
