// Package keys finds the proving keys in a directory, and identifies each by its
// contents.
package keys

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines/family"
	"github.com/provegraph/provegraph/service/api"
)

var (
	// ErrNotFound is wrapped by the error for a name that no file has.
	ErrNotFound = errors.New("there is no such key")
	// ErrBadName is the error for what cannot be a key's name.
	ErrBadName = errors.New("a key's name is that of a file in the key directory, without a path or an extension")
)

// A Key is a set of files as they were at one time.
type Key struct {
	Name, Digest string
	Size         int64
	// Calculator does not count towards the digest.
	Calculator family.Calculator

	id     api.Family
	family family.Family
	stem   string
	files  []fs.FileInfo
}

// path returns that of one of the key's files.
func (k Key) path(extension string) string { return k.stem + extension }

// extension returns the extension under which a file of that layout is there, or else the usual one.
func (k Key) extension(layout family.Layout, usual string) string {
	if other := layout.Alternatives[usual]; other != "" && !exists(k.path(usual)) && exists(k.path(other)) {
		return other
	}
	return usual
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// paths returns those of the key's files.
func (k Key) paths() (paths []string) {
	for _, file := range k.files {
		paths = append(paths, k.path(filepath.Ext(file.Name())))
	}
	return paths
}

// trimKeyExtension returns a file's name without the extension of a proving key, if it has one.
func trimKeyExtension(file string) (name string, ok bool) {
	extension := filepath.Ext(file)
	for _, f := range families {
		if layout := f.Layout(); extension != "" && (extension == layout.Extensions[0] || extension == layout.Alternatives[layout.Extensions[0]]) {
			return strings.TrimSuffix(file, extension), true
		}
	}
	return file, false
}

// Unopened returns the family's key for these files.
func (k Key) Unopened() family.Key { return k.family.Key(k.paths()...) }

// Describe returns the key as the API shows it.
func (k Key) Describe() *api.Key {
	return &api.Key{Name: k.Name, Digest: k.Digest, Family: k.id, Size: k.Size, Calculator: k.Calculator.Exists()}
}

// Check returns an error that wraps [inputfile.ErrChanged] unless the files
// still have the digest.
func (k Key) Check() error {
	for _, before := range k.files {
		now, err := os.Stat(k.path(filepath.Ext(before.Name())))
		if err != nil || !same(before, now) {
			return fmt.Errorf("%s: %w", before.Name(), inputfile.ErrChanged)
		}
	}
	return nil
}

func same(x, y fs.FileInfo) bool {
	return os.SameFile(x, y) && x.Size() == y.Size() && x.ModTime().Equal(y.ModTime())
}

// CheckName returns [ErrBadName] for a name that could reach another directory,
// or is not plain text.
func CheckName(name string) error {
	const maxLength = 200
	if len(name) > maxLength || !filepath.IsLocal(name) || name[0] == '.' || strings.ContainsAny(name, `/\`) ||
		!utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return ErrBadName
	}
	return nil
}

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
}

// NewCatalog takes the directory of named keys, that of Filecoin's keys, and the native
// calculators by their key's name. Either directory may be empty.
func NewCatalog(dir, params string, commands map[string][]string) *Catalog {
	return &Catalog{dir: dir, params: params, commands: commands, known: map[string]*entry{}}
}

// Lookup returns a key as it is now. Its errors name no directory.
func (c *Catalog) Lookup(ctx context.Context, name string) (Key, error) {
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

	select {
	case e.hashing <- struct{}{}:
		defer func() { <-e.hashing }()
	case <-ctx.Done():
		return Key{}, context.Cause(ctx)
	}
	if key.Digest = e.key.Digest; !slices.EqualFunc(e.key.files, key.files, same) {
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
			return Key{}, fmt.Errorf("key %q: both %s and %s have that name", name, key.files[0].Name(), name+first)
		}
		for _, extension := range append([]string{first}, layout.Extensions[1:]...) {
			info, err := os.Stat(key.path(extension))
			if err == nil && !info.Mode().IsRegular() {
				err = errors.New("it is not a regular file")
			}
			if err != nil {
				return Key{}, fmt.Errorf("key %q: %s: %w", name, name+extension, inputfile.Cause(err))
			}
			key.id, key.family, key.Size, key.files = f.id, f.Family, key.Size+info.Size(), append(key.files, info)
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
func (c *Catalog) List(ctx context.Context) ([]Key, error) {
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
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if key, err := c.Lookup(ctx, name); err != nil {
			errs = append(errs, err)
		} else {
			keys = append(keys, key)
		}
	}
	return keys, errors.Join(errs...)
}
