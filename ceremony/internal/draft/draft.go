// Package draft keeps a ceremony's file out of sight until it is complete, and remembers how far its work has come.
package draft

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/disk"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/internal/units"
)

// saveEvery is about the most work that a crash loses.
const saveEvery = 30 * time.Second

// A Draft is the directory PATH.work, in which the file for PATH is written. It serves one goroutine.
type Draft struct {
	File, Scratch *os.File
	// Resumed is how many steps an earlier run has done.
	Resumed int

	path, dir string
	lock      *flock.Flock
	plan      string
	done      int
	saved     time.Time // when the journal was written, or else when the work began
	journaled bool
}

// Start refuses a path that exists. plan names the work and its inputs. If an earlier run with the same plan was
// stopped, the files are as it left them. Work with an empty plan is never resumed.
func Start(path, plan string) (*Draft, error) {
	if path == "" || path == inputfile.Standard {
		return nil, errors.New("the output needs a file's name: it is written out of order, so it cannot go to standard output")
	}
	d := &Draft{path: path, dir: path + ".work", plan: plan, saved: time.Now()}
	if err := d.refuseExisting(); err != nil {
		return nil, err
	}
	if err := os.Mkdir(d.dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("cannot write %s: %w", path, inputfile.Cause(err))
	}
	d.lock = flock.New(d.in("lock"))
	if locked, err := d.lock.TryLock(); !locked {
		return nil, fmt.Errorf("cannot write %s: %w", path, cmp.Or(err, errors.New("another run is writing it")))
	}
	journal, _ := os.ReadFile(d.in("journal")) // without one, the work starts afresh
	if count, same := bytes.CutPrefix(journal, []byte(plan+"\n")); same && plan != "" {
		var done uint32
		_, _ = fmt.Sscan(string(count), &done)
		d.Resumed = int(done)
	}
	d.done, d.journaled = d.Resumed, d.Resumed > 0
	if !d.journaled {
		d.remove("journal", "draft", "scratch")
	}
	var errFile, errScratch error
	d.File, errFile = os.OpenFile(d.in("draft"), os.O_RDWR|os.O_CREATE, 0o666)
	d.Scratch, errScratch = os.OpenFile(d.in("scratch"), os.O_RDWR|os.O_CREATE, 0o666)
	if err := cmp.Or(errFile, errScratch); err != nil {
		d.Discard()
		return nil, err
	}
	return d, nil
}

func (d *Draft) in(name string) string { return filepath.Join(d.dir, name) }

func (d *Draft) remove(names ...string) {
	for _, name := range names {
		_ = os.Remove(d.in(name)) // it may not be there
	}
}

func (d *Draft) refuseExisting() error {
	if _, err := os.Lstat(d.path); err == nil {
		return fmt.Errorf("cannot write %s: %w, and a ceremony's file never replaces another", d.path, fs.ErrExist)
	}
	return nil
}

// Reserve checks that the disk has room for the two files, unless they were begun earlier, and gives them their sizes.
func (d *Draft) Reserve(size, scratch int64) error {
	if free, err := disk.Free(d.dir); err == nil && d.Resumed == 0 && free < size+scratch {
		return fmt.Errorf("cannot write %s: it needs %s of disk, and %s is free", d.path, units.Bytes(size+scratch), units.Bytes(free))
	}
	return cmp.Or(d.File.Truncate(size), d.Scratch.Truncate(scratch))
}

// Advance notes that so many steps are done. Pass reusing before the steps that follow overwrite what those have read.
func (d *Draft) Advance(done int, reusing bool) error {
	d.done = max(d.done, done)
	if reusing && d.journaled || time.Since(d.saved) > saveEvery {
		return d.save()
	}
	return nil
}

func (d *Draft) save() error {
	err := cmp.Or(d.File.Sync(), d.Scratch.Sync())
	if err == nil {
		err = atomicfile.Write(context.Background(), atomicfile.Bytes(d.in("journal"), fmt.Appendf(nil, "%s\n%d\n", d.plan, d.done)))
	}
	d.saved, d.journaled = time.Now(), d.journaled || err == nil
	return err
}

// Publish gives the file its name. After an error, the draft is still open.
func (d *Draft) Publish() error {
	if err := d.File.Sync(); err != nil {
		return err
	}
	// A link never replaces a file. Some file systems have none.
	if os.Link(d.in("draft"), d.path) != nil {
		if err := d.refuseExisting(); err != nil {
			return err
		}
		if err := cmp.Or(d.File.Close(), os.Rename(d.in("draft"), d.path)); err != nil {
			return err
		}
	}
	d.Discard()
	return nil
}

// Suspend keeps the steps that are done for the next run, and reports whether there are any.
func (d *Draft) Suspend() bool {
	if d.done == 0 || d.plan == "" || d.save() != nil && !d.journaled {
		d.Discard()
		return false
	}
	_, _, _ = d.File.Close(), d.Scratch.Close(), d.lock.Close() // they are saved
	return true
}

// Discard removes the draft.
func (d *Draft) Discard() {
	_, _ = d.File.Close(), d.Scratch.Close()
	d.remove("journal", "draft", "scratch")
	_ = d.lock.Close()
	d.remove("lock", "") // the directory stays if it holds anything else
}
