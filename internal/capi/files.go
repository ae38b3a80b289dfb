package capi

import (
	"errors"
	"slices"
	"sync"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// cacheSize is how many files stay open without a handle, as in supraseal-c2.
const cacheSize = 4

// paramsFiles counts references to the open .params files. Whoever opens a file
// that is open shares it, and so the key on the card.
type paramsFiles struct {
	mu     sync.Mutex
	open   []*params
	cached []*params // each holds a reference; the last was used last
}

// acquire returns a reference to the file at path.
func (f *paramsFiles) acquire(path string) (*params, error) {
	stamp, err := inputfile.Identify(path)
	if err != nil {
		return nil, &groth16.InputError{Path: path, Err: inputfile.Cause(err)}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, p := range f.open {
		if p.stamp == stamp {
			p.references++
			return p, nil
		}
	}
	file, err := bellman.OpenParams(path)
	if err != nil {
		return nil, err
	}
	p := &params{file: file, stamp: stamp, references: 1}
	f.open = append(f.open, p)
	return p, nil
}

// retain adds a reference, unless p is nil or its last one has gone.
func (f *paramsFiles) retain(p *params) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if p == nil || p.references == 0 {
		return false
	}
	p.references++
	return true
}

// release drops a reference, and with the last one frees the key. p may be nil.
func (f *paramsFiles) release(p *params) error {
	if p == nil {
		return nil
	}
	f.mu.Lock()
	p.references--
	last := p.references == 0
	if last {
		f.open = slices.DeleteFunc(f.open, func(q *params) bool { return q == p })
	}
	f.mu.Unlock()
	if !last {
		return nil
	}
	return errors.Join(p.unload(), p.file.Close())
}

// cache keeps p open until it is evicted or enough others have been cached.
func (f *paramsFiles) cache(p *params) error {
	var oldest *params
	f.mu.Lock()
	if i := slices.Index(f.cached, p); i >= 0 {
		f.cached = slices.Delete(f.cached, i, i+1)
	} else {
		p.references++
	}
	f.cached = append(f.cached, p)
	if len(f.cached) > cacheSize {
		oldest, f.cached = f.cached[0], f.cached[1:]
	}
	f.mu.Unlock()
	return f.release(oldest)
}

// evict takes the files that match out of the cache.
func (f *paramsFiles) evict(match func(*params) bool) (err error) {
	var evicted []*params
	f.mu.Lock()
	f.cached = slices.DeleteFunc(f.cached, func(p *params) bool {
		if match(p) {
			evicted = append(evicted, p)
		}
		return slices.Contains(evicted, p)
	})
	f.mu.Unlock()
	for _, p := range evicted {
		err = errors.Join(err, f.release(p))
	}
	return err
}
