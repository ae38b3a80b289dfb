package keys

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/internal/prepared"
	"github.com/provegraph/provegraph/service/api"
)

// A Key is a set of files as they were at one time.
type Key struct {
	Name, Digest string
	Size         int64
	// Calculator has a digest of its own, which is empty if there is none.
	Calculator       family.Calculator
	CalculatorDigest string
	// CalculatorFileDigest is that of the calculator's file, even if a program runs in its place.
	CalculatorFileDigest string

	id              api.Family
	family          family.Family
	stem            string
	files           []file
	calculatorFiles []file
	replacedFiles   []file
	verifier        *lazyVerifier
	development     bool
	publicSize      int64
}

// A file is one version of what a path leads to.
type file struct {
	path string
	inputfile.Stamp
}

func (f file) name() string { return filepath.Base(f.path) }

// identify gives the zero stamp with an error.
func identify(path string) (file, error) {
	stamp, err := inputfile.Identify(path)
	if err == nil && !stamp.Regular {
		return file{path: path}, errors.New("it is not a regular file")
	}
	return file{path, stamp}, inputfile.Cause(err)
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
		paths = append(paths, file.path)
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
	return &api.Key{
		Name: k.Name, Digest: k.Digest, Family: k.id, Size: k.Size, Development: k.development, PublicSize: k.publicSize,
		Calculator: k.Calculator.Exists(), CalculatorDigest: k.CalculatorDigest, CalculatorFileDigest: k.CalculatorFileDigest,
	}
}

// Check returns an error that wraps [inputfile.ErrChanged] unless the files
// still have the digest.
func (k Key) Check() error {
	for _, before := range k.files {
		if now, _ := identify(before.path); now != before {
			return fmt.Errorf("%s: %w", before.name(), inputfile.ErrChanged)
		}
	}
	return nil
}

// Watch returns a function that reports whether anything has changed since, that the key is loaded
// from and that its digest does not cover.
func (k Key) Watch() (changed func() bool) {
	path := k.files[0].path
	paths := []string{prepared.PathOf(path)}
	if k.id == api.Family_FAMILY_FILECOIN {
		paths = append(paths, path)
	}
	if strings.HasPrefix(filepath.Ext(path), ".zkey") && filepath.Ext(path) != ".zkey" { // one piece of a split key
		for piece := 'b'; piece <= 'k'; piece++ {
			paths = append(paths, k.path(".zkey"+string(piece)))
		}
	}
	look := func() (files []file) {
		for _, path := range paths {
			f, _ := identify(path) // one that is missing is in a state too
			files = append(files, f)
		}
		return files
	}
	before := look()
	return func() bool { return !slices.Equal(before, look()) }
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
