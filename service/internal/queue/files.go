package queue

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/dustin/go-humanize"
)

// files keeps each input as a file, which is synced once.
type files struct {
	dir     string
	minFree int64 // kept for the queue, so that accepted jobs can end
}

func (f *files) path(upload string, partition int) string {
	return filepath.Join(f.dir, fmt.Sprintf("%s.%d", upload, partition))
}

func (f *files) checkRoom(size int64) error {
	free, err := freeBytes(f.dir)
	if err == nil && free-size < f.minFree {
		return fmt.Errorf("%w: the disk has %s free, and %s of that is kept in reserve",
			ErrFull, humanize.IBytes(uint64(free)), humanize.IBytes(uint64(f.minFree)))
	}
	return err
}

func (f *files) Put(_ context.Context, upload string, partition int, expected int64, r io.WriterTo) (size int64, err error) {
	defer func() {
		if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
			err = fmt.Errorf("%w: the disk is full", ErrFull)
		}
	}()
	if err := f.checkRoom(expected); err != nil {
		return 0, err
	}
	file, err := os.OpenFile(f.path(upload, partition), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if size, err = r.WriteTo(&fileWriter{files: f, file: file}); err != nil {
		return 0, err
	}
	if err := file.Sync(); err != nil {
		return 0, err
	}
	return size, syncDir(f.dir)
}

// fileWriter keeps an eye on the disk, which other uploads are filling too.
type fileWriter struct {
	files     *files
	file      *os.File
	unchecked int
}

func (w *fileWriter) Write(p []byte) (int, error) {
	const checkEvery = 4 << 20
	if w.unchecked += len(p); w.unchecked >= checkEvery {
		if err := w.files.checkRoom(int64(len(p))); err != nil {
			return 0, err
		}
		w.unchecked = 0
	}
	return w.file.Write(p)
}

func (f *files) Open(_ context.Context, upload string, partition int, _ int64) (io.ReadCloser, error) {
	return os.Open(f.path(upload, partition))
}

func (f *files) Remove(_ context.Context, upload string, partitions int) error {
	var errs []error
	for partition := range partitions {
		if err := os.Remove(f.path(upload, partition)); !errors.Is(err, fs.ErrNotExist) {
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
