// Package keys finds the proving keys in a directory, and identifies each by its
// contents.
package keys

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

var (
	// ErrNotFound is wrapped by the error for a name that no file has.
	ErrNotFound = errors.New("there is no such key")
	// ErrBadName is the error for what cannot be a key's name.
	ErrBadName = errors.New("a key's name is that of a file in the key directory, without a path or an extension")
)

// A Catalog follows a directory. It reads a key's files only when they are new or
// have changed, and is safe for concurrent use.
type Catalog struct {
	dir, params string
	commands    map[string][]string

	mu    sync.Mutex
	known map[string]*entry
}

type entry struct {
	hashing chan struct{} // a lock that can be waited for with a context
	key     Key
	reading atomic.Bool // the key's own files are being hashed
	failure error       // of the last digest that nobody waited for
}

// NewCatalog takes the directory of named keys, that of Filecoin's keys, and the native
// calculators by their key's name. Either directory may be empty.
func NewCatalog(dir, params string, commands map[string][]string) *Catalog {
	return &Catalog{dir: dir, params: params, commands: commands, known: map[string]*entry{}}
}

// Lookup returns a key as it is now. Its errors name no directory.
func (c *Catalog) Lookup(ctx context.Context, name string) (Key, error) {
	return c.lookup(ctx, name, true)
}

// errPending is for a key whose digest is still being computed.
var errPending = errors.New("it is being read")

// lookup leaves a large key's digest to the background, unless it is patient.
func (c *Catalog) lookup(ctx context.Context, name string, patient bool) (Key, error) {
	const large = 4 * pieceSize
	key, err := c.find(name)
	c.mu.Lock()
	if err != nil {
		delete(c.known, name)
		c.mu.Unlock()
		return Key{}, err
	}
	e := c.known[name]
	if e == nil {
		e = &entry{hashing: make(chan struct{}, 1)}
		c.known[name] = e
	}
	c.mu.Unlock()

	var giveUp <-chan time.Time
	patient = patient || key.Size < large
	if !patient {
		giveUp = time.After(time.Second / 10)
	}
	for locked := false; !locked; {
		select {
		case e.hashing <- struct{}{}:
			locked = true
		case <-giveUp:
			giveUp = nil
			if e.reading.Load() {
				return Key{}, errPending
			}
		case <-ctx.Done():
			return Key{}, context.Cause(ctx)
		}
	}
	if !patient && !slices.Equal(e.key.files, key.files) {
		failure := e.failure
		go func() {
			_, e.failure = e.update(ctx, key)
			<-e.hashing
		}()
		return Key{}, cmp.Or(failure, errPending)
	}
	defer func() { <-e.hashing }()
	return e.update(ctx, key)
}

// update gives a key its digests. The entry's lock is held.
func (e *entry) update(ctx context.Context, key Key) (_ Key, err error) {
	name := key.Name
	key.calculatorFiles, key.CalculatorDigest, key.Calculator.Version = filesOf(key.Calculator), e.key.CalculatorDigest, e.key.Calculator.Version
	if !slices.Equal(e.key.calculatorFiles, key.calculatorFiles) {
		if key.CalculatorDigest, err = calculatorDigest(ctx, key); err != nil {
			return Key{}, fmt.Errorf("key %q: %w", name, err)
		}
		key.Calculator.Version = rand.Text()
	}
	if err := key.digestCalculatorFile(ctx, e.key); err != nil {
		return Key{}, fmt.Errorf("key %q: %w", name, err)
	}
	key.Digest, key.verifier, key.development, key.publicSize = e.key.Digest, e.key.verifier, e.key.development, e.key.publicSize
	if !slices.Equal(e.key.files, key.files) {
		layout := key.family.Layout()
		key.verifier, key.development = new(lazyVerifier), layout.IsDevelopment != nil && layout.IsDevelopment(key.paths())
		e.reading.Store(true)
		defer e.reading.Store(false)
		key.publicSize = 0
		if size := layout.PublicSize; size != nil {
			key.publicSize = size(key.paths())
		}
		if key.Digest, err = digest(ctx, key); err != nil {
			return Key{}, fmt.Errorf("key %q: %w", name, err)
		}
	}
	e.key = key
	return key, nil
}

// find is Lookup without the digest.
func (c *Catalog) find(name string) (Key, error) {
	if err := CheckName(name); err != nil {
		return Key{}, err
	}
	key := Key{Name: name, stem: filepath.Join(c.dir, name)}
	for _, f := range families {
		layout := f.Layout()
		first := key.extension(layout, layout.Extensions[0])
		if c.dir == "" || !exists(key.path(first)) {
			continue
		}
		if key.files != nil {
			return Key{}, fmt.Errorf("key %q: both %s and %s have that name", name, key.files[0].name(), name+first)
		}
		for _, extension := range append([]string{first}, layout.Extensions[1:]...) {
			found, err := identify(key.path(extension))
			if err != nil {
				return Key{}, fmt.Errorf("key %q: %s: %w", name, name+extension, err)
			}
			key.id, key.family, key.Size, key.files = f.id, f.Family, key.Size+found.Size, append(key.files, found)
		}
	}
	if key.files == nil {
		if circuit, ok := CircuitOf(name); ok && c.params != "" {
			return c.findFilecoin(circuit)
		}
		if _, ok := trimKeyExtension(name); ok {
			return Key{}, fmt.Errorf("%w: %q: leave the extension out", ErrNotFound, name)
		}
		return Key{}, fmt.Errorf("%w: %q", ErrNotFound, name)
	}
	if layout := key.family.Layout(); layout.Calculator != "" {
		extension := key.extension(layout, layout.Calculator)
		key.Calculator.Command = c.commands[name]
		if _, err := os.Stat(key.path(extension)); err == nil {
			key.Calculator.Path = key.path(extension)
		}
	}
	return key, nil
}

// List returns the keys by name, and what is wrong with those that it leaves out.
func (c *Catalog) List(ctx context.Context) ([]Key, error) { return c.list(ctx, true) }

// ListReady is [Catalog.List] without the large keys that are new. It reads those in
// the background, for as long as ctx lasts.
func (c *Catalog) ListReady(ctx context.Context) ([]Key, error) { return c.list(ctx, false) }

func (c *Catalog) list(ctx context.Context, patient bool) ([]Key, error) {
	var entries []fs.DirEntry
	var err error
	if c.dir != "" {
		entries, err = os.ReadDir(c.dir)
	}
	names := c.filecoinNames()
	for _, entry := range entries {
		if name, ok := trimKeyExtension(entry.Name()); ok && CheckName(name) == nil {
			names = append(names, name)
		}
	}
	errs := []error{err}
	var keys []Key
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	for _, name := range names {
		if key, err := c.lookup(ctx, name, patient); err == nil {
			keys = append(keys, key)
		} else if err != errPending {
			errs = append(errs, err)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.known, func(name string, _ *entry) bool {
		_, listed := slices.BinarySearch(names, name)
		return !listed && err == nil
	})
	return keys, errors.Join(errs...)
}
