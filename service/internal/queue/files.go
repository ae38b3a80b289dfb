package queue

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/provegraph/provegraph/internal/disk"
	"github.com/provegraph/provegraph/internal/units"
	"github.com/provegraph/provegraph/service/internal/journal"
)

// files keeps each input as a file, which is synced once, and its job's record
// beside it.
type files struct {
	dir     string
	minFree int64 // kept for the queue, so that accepted jobs can end
	renames journal.Group[struct{}]
}

func newFiles(dir string, minFree int64) *files {
	f := &files{dir: dir, minFree: minFree}
	f.renames.Flush = func([]struct{}) error { return journal.SyncDirectory(dir) }
	return f
}

func (f *files) path(upload string, partition int) string {
	return filepath.Join(f.dir, fmt.Sprintf("%s.%d", upload, partition))
}

func (f *files) checkRoom(size int64) error {
	free, err := disk.Free(f.dir)
	if err == nil && free-size < f.minFree {
		return fmt.Errorf("%w: the disk has %s free, and %s of that is kept in reserve",
			ErrFull, units.Bytes(free), units.Bytes(f.minFree))
	}
	return err
}

func (f *files) Put(_ context.Context, upload string, partition int, expected int64, r io.WriterTo) (int64, error) {
	if err := f.checkRoom(expected); err != nil {
		return 0, err
	}
	return f.write(f.path(upload, partition), r)
}

func (f *files) write(path string, r io.WriterTo) (int64, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, diskError(err)
	}
	size, err := r.WriteTo(&fileWriter{files: f, file: file})
	return size, diskError(cmp.Or(err, file.Close()))
}

// tryWrite returns an error if the machine could not write so many bytes now.
func (f *files) tryWrite(size int) error {
	const margin = 64 << 10
	path := filepath.Join(filepath.Dir(f.dir), "trial")
	defer func() { _ = os.Remove(path) }() // another trial may have been quicker
	return diskError(os.WriteFile(path, make([]byte, size+margin), 0o600))
}

func diskError(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("%w: the disk is full", ErrFull)
	}
	return err
}

func syncFile(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// The extensions of an upload's record, and of one that may be incomplete.
const recordExtension, draftExtension = ".job", ".draft"

// commit makes an upload durable, together with its job's record.
func (f *files) commit(upload string, partitions int, record []byte) error {
	stem := filepath.Join(f.dir, upload)
	if _, err := f.write(stem+draftExtension, bytes.NewReader(record)); err != nil {
		return err
	}
	var syncs errgroup.Group // side by side, they share a commit of the file system's journal
	syncs.SetLimit(16)
	syncs.Go(func() error { return syncFile(stem + draftExtension) })
	for partition := range partitions {
		syncs.Go(func() error { return syncFile(f.path(upload, partition)) })
	}
	err := syncs.Wait()
	if err == nil {
		err = os.Rename(stem+draftExtension, stem+recordExtension)
	}
	if err == nil {
		err = f.renames.Do()
	}
	return diskError(err)
}

// fileWriter keeps an eye on the disk, which other uploads are filling too.
type fileWriter struct {
	files     *files
	file      *os.File
	unchecked int
}

func (w *fileWriter) Write(p []byte) (int, error) {
	const checkEvery = 4 << 20
	w.unchecked += len(p)
	if w.unchecked >= checkEvery {
		if err := w.files.checkRoom(int64(len(p))); err != nil {
			return 0, err
		}
		w.unchecked = 0
		disk.StartWriting(w.file)
	}
	return w.file.Write(p)
}

func (f *files) Open(_ context.Context, upload string, partition int, _ int64) (io.ReadCloser, error) {
	return os.Open(f.path(upload, partition))
}

func (f *files) Remove(_ context.Context, upload string, partitions int) error {
	paths := []string{filepath.Join(f.dir, upload+recordExtension), filepath.Join(f.dir, upload+draftExtension)}
	for partition := range partitions {
		paths = append(paths, f.path(upload, partition))
	}
	var errs []error
	for _, path := range paths {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (f *files) List(context.Context) (map[string]int, error) {
	entries, err := os.ReadDir(f.dir)
	uploads := map[string]int{}
	for _, entry := range entries {
		countInput(uploads, entry.Name())
	}
	return uploads, err
}
