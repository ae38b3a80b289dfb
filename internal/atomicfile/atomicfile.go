// Package atomicfile writes a set of output files so that either all of them
// appear, complete, or none is touched.
//
// Each file is written beside its destination and renamed into place. A
// symbolic link is followed, not replaced. A device, a pipe, /dev/stdout or "-" is
// written directly, after every other file is ready and before any is renamed.
// Only a crash between two renames can leave old and new files side by side.
package atomicfile

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/provegraph/provegraph/internal/disk"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// File is a destination and the function that produces its contents.
type File struct {
	Path  string
	Write func(io.Writer) error
	// New refuses a destination that exists, before the writing and again after it.
	New bool
	// Secret lets only the owner read the file, whatever could read the one that it replaces.
	Secret bool

	atOnce bool // Write needs no buffer
}

// Bytes returns a file with those contents.
func Bytes(path string, data []byte) File {
	return File{Path: path, atOnce: true, Write: func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}}
}

const ownerOnly = 0o600

// refuseExisting returns an error that wraps [fs.ErrExist] if a new file's name is taken.
func refuseExisting(files []File) error {
	for _, f := range files {
		if !f.New {
			continue
		}
		if _, err := os.Lstat(f.Path); err == nil {
			return failure(f.Path, fs.ErrExist)
		}
	}
	return nil
}

// Check reports what would stop [Write], so that a long computation need not
// start: an output that cannot be written, two that are the same file, or one
// that is also among the inputs.
func Check(outputs []string, inputs ...string) error {
	targets, err := resolveAll(outputs)
	if err != nil {
		return err
	}
	for _, t := range targets {
		if t.stream {
			continue
		}
		for _, input := range inputs {
			if info, err := inputfile.Stat(input); err == nil && os.SameFile(info, t.existing) {
				return failure(t.name, fmt.Errorf("it is also the input %s", input))
			}
		}
		err := t.prepare(File{Write: func(io.Writer) error { return nil }})
		t.cleanUp()
		if err != nil {
			return failure(t.name, err)
		}
	}
	return nil
}

// CheckDirectory reports what would stop [Write] for every new file in dir.
func CheckDirectory(dir string) error {
	// Joining would clean a ".." that follows a symbolic link.
	probe, err := os.OpenFile(cmp.Or(dir, ".")+string(os.PathSeparator)+temporaryName(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("cannot write into the directory %s: %w", dir, inputfile.Cause(err))
	}
	_, _ = probe.Close(), os.Remove(probe.Name())
	return nil
}

// Write writes the files. After an error, no regular file has been created or
// changed. A file that is replaced keeps its permissions, unless it is secret. ctx
// ends only the wait for a stream, such as a pipe that nothing reads.
func Write(ctx context.Context, files ...File) error {
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = f.Path
	}
	targets, err := resolveAll(paths)
	if err = cmp.Or(refuseExisting(files), err); err != nil {
		return err
	}
	for i, t := range targets {
		if !t.stream {
			defer t.cleanUp()
			if err := t.prepare(files[i]); err != nil {
				return failure(t.name, err)
			}
		}
	}
	for i, t := range targets {
		if t.stream {
			if err := t.writeStream(ctx, files[i]); err != nil {
				return failure(t.name, err)
			}
		}
	}
	if err := refuseExisting(files); err != nil {
		return err
	}
	return commit(slices.DeleteFunc(targets, func(t *target) bool { return t.stream }))
}

func failure(path string, err error) error { return fmt.Errorf("cannot write %s: %w", path, err) }

func (t *target) prepare(file File) error {
	mode := fs.FileMode(0o666)
	if file.Secret {
		mode = ownerOnly
	} else if t.existing != nil {
		mode = t.existing.Mode().Perm()
	}
	t.temporary = t.sibling()
	f, err := os.OpenFile(t.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("its directory is read-only: %w", inputfile.Cause(err))
	} else if err != nil {
		return inputfile.Cause(err)
	}
	if t.existing != nil {
		_ = f.Chmod(mode) // despite the umask; some file systems have no permissions
	}
	if err = file.writeTo(&eagerFile{file: f}); err == nil {
		err = f.Sync()
	}
	return withoutPath(cmp.Or(err, f.Close()), t.temporary)
}

// eagerFile has the disk take a large file as it is written, so that little is left for the sync.
type eagerFile struct {
	file    *os.File
	waiting int
}

func (f *eagerFile) Write(data []byte) (int, error) {
	n, err := f.file.Write(data)
	f.waiting += n
	if f.waiting >= 64<<20 {
		disk.StartWriting(f.file)
		f.waiting = 0
	}
	return n, err
}

// withoutPath keeps a temporary name out of a message, and leaves alone an
// error about any other file.
func withoutPath(err error, path string) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok && pathErr.Path == path {
		return pathErr.Err
	}
	return err
}

func (f File) writeTo(to io.Writer) error {
	if f.atOnce {
		return f.Write(to)
	}
	w := bufio.NewWriterSize(to, 1<<16)
	if err := f.Write(w); err != nil {
		return err
	}
	return w.Flush()
}

// commit renames every file into place, and puts back the earlier ones if one
// fails.
func commit(targets []*target) error {
	for i, t := range targets {
		if t.existing != nil && i < len(targets)-1 {
			t.backup = t.sibling()
			if os.Link(t.path, t.backup) != nil {
				t.backup = "" // the file system has no hard links
			}
		}
		if err := os.Rename(t.temporary, t.path); err != nil {
			for _, done := range targets[:i] {
				done.restore()
			}
			return failure(t.name, errors.Unwrap(err))
		}
		t.temporary = ""
	}
	return nil
}

func (t *target) restore() {
	if t.existing == nil {
		_ = os.Remove(t.path)
	} else if t.backup != "" {
		_ = os.Rename(t.backup, t.path)
		t.backup = "" // if that failed, it is the only copy left
	}
}

func (t *target) cleanUp() {
	for _, path := range []string{t.temporary, t.backup} {
		if path != "" {
			_ = os.Remove(path)
		}
	}
}
