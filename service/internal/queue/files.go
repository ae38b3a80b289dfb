package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/provegraph/provegraph/internal/disk"
	"github.com/provegraph/provegraph/internal/units"
	"github.com/provegraph/provegraph/service/internal/journal"
)

// files keeps the records of unfinished jobs in a spool, and each input that is not in its record as a file beside that.
type files struct {
	dir      string
	minFree  int64 // kept for the queue, so that accepted jobs can end
	spool    *journal.Spool
	names    journal.Group[struct{}] // syncs the directory
	spooled  sync.Map                // a spooled for each upload
	promised atomic.Int64            // to their results
}

type spooled struct {
	slot     *journal.Slot
	promised int64
}

func newFiles(dir string, minFree int64) *files {
	f := &files{dir: dir, minFree: minFree, spool: journal.NewSpool(dir)}
	f.names.Flush = func([]struct{}) error { return journal.SyncDirectory(dir) }
	return f
}

func (f *files) path(upload string, partition int) string {
	return filepath.Join(f.dir, fmt.Sprintf("%s.%d", upload, partition))
}

func (f *files) checkRoom(size int64) error {
	free, err := disk.Free(f.dir)
	if err == nil && free-size-f.promised.Load() < f.minFree {
		return fmt.Errorf("%w: the disk has %s free, and %s of that is kept in reserve",
			ErrFull, units.Bytes(free), units.Bytes(f.minFree+f.promised.Load()))
	}
	return err
}

func (f *files) Put(_ context.Context, upload string, partition int, expected int64, r io.WriterTo) (int64, error) {
	if err := f.checkRoom(expected); err != nil {
		return 0, err
	}
	file, err := os.OpenFile(f.path(upload, partition), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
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

// Earlier releases kept each record in a file, with the second extension while it might be incomplete.
const recordExtension, draftExtension = ".job", ".draft"

// commit makes a job's inputs durable, and then its record, which is data.
func (f *files) commit(r *Record, data []byte) error {
	if err := f.checkRoom(int64(len(data)) + int64(len(r.Sizes))*r.PublicSize); err != nil {
		return err
	}
	if r.uploaded() > 0 {
		var syncs errgroup.Group // side by side, they share a commit of the file system's journal
		syncs.SetLimit(16)
		syncs.Go(func() error { return f.names.Do() })
		for partition := range r.Sizes {
			syncs.Go(func() error { return syncFile(f.path(r.Upload, partition)) })
		}
		if err := syncs.Wait(); err != nil {
			return diskError(err)
		}
	}
	slot, err := f.spool.Add(data)
	if err == nil {
		f.note(r, slot)
	}
	return diskError(err)
}

func (f *files) note(r *Record, slot *journal.Slot) {
	s := spooled{slot, int64(len(r.Sizes)) * r.PublicSize}
	f.promised.Add(s.promised)
	f.spooled.Store(r.Upload, s)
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
	var paths []string
	if found, ok := f.spooled.LoadAndDelete(upload); !ok {
		paths = []string{filepath.Join(f.dir, upload+recordExtension), filepath.Join(f.dir, upload+draftExtension)}
	} else if err := f.spool.Erase(found.(spooled).slot); err != nil {
		f.spooled.Store(upload, found)
		return err
	} else {
		f.promised.Add(-found.(spooled).promised)
	}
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
