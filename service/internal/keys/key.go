package keys

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines/family"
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
	files           []fs.FileInfo
	calculatorFiles []calculatorFile
	replacedFiles   []calculatorFile
	verifier        *lazyVerifier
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
	return &api.Key{
		Name: k.Name, Digest: k.Digest, Family: k.id, Size: k.Size,
		Calculator: k.Calculator.Exists(), CalculatorDigest: k.CalculatorDigest, CalculatorFileDigest: k.CalculatorFileDigest,
	}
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
