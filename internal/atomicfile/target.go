package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/provegraph/provegraph/internal/inputfile"
)

// target is where one output really goes.
type target struct {
	name     string      // as the user gave it
	path     string      // absolute, with no symbolic link
	existing fs.FileInfo // nil for a new file
	stream   bool        // it cannot be replaced by a rename

	temporary, backup string
}

func (t *target) sibling() string { return filepath.Join(filepath.Dir(t.path), temporaryName()) }

func temporaryName() string { return ".provegraph-" + rand.Text() + ".tmp" }

func resolveAll(names []string) ([]*target, error) {
	var targets []*target
	for _, name := range names {
		t, err := resolve(name)
		if err != nil {
			return nil, failure(name, inputfile.Cause(err))
		}
		for _, other := range targets {
			if (!t.stream || !other.stream) && (t.path == other.path || os.SameFile(t.existing, other.existing)) {
				return nil, failure(name, fmt.Errorf("it is the same file as the output %s", other.name))
			}
		}
		targets = append(targets, t)
	}
	return targets, nil
}

func resolve(name string) (*target, error) {
	t := &target{name: name}
	if name == inputfile.Standard {
		info, err := os.Stdout.Stat()
		t.existing, t.stream = info, true
		return t, err
	}
	info, err := os.Stat(name)
	switch {
	case name == "":
		return nil, errors.New("the name is empty")
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("it is a directory")
	default:
		t.existing, t.stream = info, !info.Mode().IsRegular()
	}
	if t.stream {
		return t, nil
	}
	if err := t.followLinks(); err != nil || t.stream || t.existing == nil {
		return t, err
	}
	// A rename would replace a file that its owner has made read-only.
	f, err := os.OpenFile(t.path, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	return t, f.Close()
}

// followLinks goes one link at a time, because the last may point at a file
// that does not exist yet, or pass through a file descriptor. os.Stat has
// already refused a loop.
func (t *target) followLinks() error {
	for path := t.name; ; {
		dir, base := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err == nil {
			dir, err = filepath.Abs(dir)
		}
		if err != nil {
			return err
		}
		t.path = filepath.Join(dir, base)
		if t.existing != nil && (dir == "/dev/fd" || strings.HasPrefix(dir, "/proc/")) {
			t.stream = true
			return nil
		}
		if info, _ := os.Lstat(t.path); info == nil || info.Mode()&fs.ModeSymlink == 0 {
			return nil
		}
		if path, err = os.Readlink(t.path); err != nil {
			return err
		}
		if !filepath.IsAbs(path) {
			path = dir + string(filepath.Separator) + path
		}
	}
}
