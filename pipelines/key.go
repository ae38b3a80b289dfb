package pipelines

import (
	"context"
	"errors"
	"io"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/prepared"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// A Key is a proving key that is ready on a backend, for every [Prover] that
// uses that backend. One from [gpu.Backend.LoadKey] may be put in a literal.
type Key struct {
	*gpu.Key
	files  []io.Closer
	forget func() // may be nil
	trust  *trust // nil without prepared points
}

// Close waits for the proofs that are using the key, and frees it. It is needed
// only to do so early, or on a shared backend.
func (k *Key) Close() error {
	err := k.Key.Close()
	for _, file := range k.files {
		err = errors.Join(err, file.Close())
	}
	if k.forget != nil {
		k.forget()
	}
	return err
}

// LoadKey opens a circom .zkey and puts it on the device. The file is mapped,
// so if it is cut or rewritten before the key is closed, proofs may fail with a
// [*groth16.InputError] that says so. Renaming another file over it is safe.
//
// It refuses a key that fails [groth16.VerifyingKey.CheckSound], and logs a warning for a development key.
// It uses the key's prepared points if their file lies beside it; see package gpu/prepared.
func (p *Prover) LoadKey(ctx context.Context, path string) (*Key, error) {
	p.life.RLock()
	defer p.life.RUnlock()
	file, err := inputfile.AwaitOpen(ctx, func() (*groth16.ProvingKey, error) { return circom.OpenKey(path) })
	if err != nil {
		return nil, err
	}
	key, err := p.load(ctx, file, p.runner.allowed, gpu.LoadOptions{}, file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if warning := file.VerifyingKey.Warning(); warning != "" {
		p.logger().Warn(warning, "key", path)
	}
	return key, nil
}

// LoadProvingKey is [Prover.LoadKey] for a key of any family that the caller
// has opened or made, and keeps open for as long as the result is in use.
// progress may be nil.
func (p *Prover) LoadProvingKey(ctx context.Context, key *groth16.ProvingKey, progress gpu.Progress) (*Key, error) {
	p.life.RLock()
	defer p.life.RUnlock()
	return p.load(ctx, key, p.runner.allowed, gpu.LoadOptions{Progress: progress})
}

// KeepProvingKey is [Prover.LoadProvingKey] for a small key whose proofs are urgent.
// It stays on the cards as [gpu.Backend.KeepKey] describes.
func (p *Prover) KeepProvingKey(ctx context.Context, key *groth16.ProvingKey, progress gpu.Progress) (*Key, error) {
	p.life.RLock()
	defer p.life.RUnlock()
	return p.load(ctx, key, p.runner.allowed, gpu.LoadOptions{Progress: progress, Keep: true})
}

// LoadWholeKey is [Prover.LoadProvingKey] for a caller that gives r and s, or a and b. It puts
// all of the key's own points on the device. Such proofs would otherwise read some from the key each time.
func (p *Prover) LoadWholeKey(ctx context.Context, key *groth16.ProvingKey, progress gpu.Progress) (*Key, error) {
	p.life.RLock()
	defer p.life.RUnlock()
	return p.load(ctx, key, gpu.Shortcuts{}, gpu.LoadOptions{Progress: progress})
}

// load loads a key for some shortcuts. The result closes the files.
func (p *Prover) load(ctx context.Context, key *groth16.ProvingKey, allowed gpu.Shortcuts, o gpu.LoadOptions, files ...io.Closer) (_ *Key, err error) {
	switch {
	case key == nil:
		return nil, errors.New("the key is nil")
	case p.closed:
		return nil, graph.ErrClosed
	}
	if err := key.VerifyingKey.CheckSound(); err != nil {
		return nil, &groth16.InputError{Path: keyPath(key), Err: err}
	}
	ctx, end := p.traceLoad(ctx, key)
	defer func() { end(err) }()
	loaded := &Key{files: files}
	o.NoB1 = allowed.NoB1
	o.Packed = allowed.Packed && p.Backend().OnCard() && gpu.CanPack(key)
	var points *prepared.Points
	if allowed.Prepared && key.HasMatrices() {
		if points, err = p.preparedFor(ctx, key); err != nil {
			return nil, blameKeyFile(key, err)
		}
	}
	if points != nil {
		o.Prepared, loaded.trust, loaded.files = &points.Prepared, &trust{unchecked: points.Unchecked}, append(files, points)
	}
	if loaded.Key, err = p.runner.backend.LoadKeyWith(ctx, key, o); err != nil {
		_ = points.Close() // it was only read
		return nil, blameKeyFile(key, err)
	}
	if loaded.files != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.keys[loaded] = struct{}{}
		loaded.forget = func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			delete(p.keys, loaded)
		}
	}
	return loaded, nil
}
