package journal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

const spoolExtension, spoolFileSize = ".spool", 1 << 20

// A Spool keeps entries until they are erased. Writers that come at the same time share one sync.
// An erased entry is overwritten by a blank frame, and a file goes with its last entry.
type Spool struct {
	dir     string
	writers Group[*Slot]

	mu      sync.Mutex
	current *spoolFile // the one that is appended to, or nil
}

type spoolFile struct {
	path string
	// number names the file, and is the position of all its frames. It is random, so
	// an entry's data cannot pass for a frame when those around it are damaged.
	number uint64
	size   int // only a flush uses it
	live   int // guarded by the spool's lock
}

// A Slot is the place of one entry.
type Slot struct {
	file         *spoolFile
	offset, size int
	data         []byte // until it is written
}

// Name stays the same from one start to the next.
func (s *Slot) Name() string { return fmt.Sprint(filepath.Base(s.file.path), ".", s.offset) }

// usedID marks the frames that are not blank.
var usedID = ID{1}

// NewSpool returns the spool in dir, which may hold other files too.
func NewSpool(dir string) *Spool {
	s := &Spool{dir: dir}
	s.writers.Flush = s.flush
	return s
}

// Read calls found with each entry that an earlier process has left, and with what is left of each damaged one.
func (s *Spool) Read(found func(slot *Slot, data []byte, intact bool)) error {
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		stem, ok := strings.CutSuffix(entry.Name(), spoolExtension)
		if !ok {
			continue
		}
		f := &spoolFile{path: filepath.Join(s.dir, entry.Name()), live: 1} // until all of it has been read
		f.number, _ = strconv.ParseUint(stem, 10, 64)
		data, err := os.ReadFile(f.path)
		if err != nil {
			return err
		}
		give := func(from, to int, intact bool) {
			f.live++
			found(&Slot{file: f, offset: from, size: to - from}, data[min(from+headerSize, to):to], intact)
		}
		scan(data, func(offset int, e Entry) {
			if e.ID == usedID && e.Position == f.number {
				give(offset, offset+headerSize+len(e.Data), true)
			}
		}, func(from, to int) {
			for from < to { // a stretch may cover several entries
				end := to
				if skipped := bytes.Index(data[from+1:to], marker[:]); skipped >= 0 {
					end = from + 1 + skipped
				}
				give(from, end, false)
				from = end
			}
		})
		if len(data) == 0 {
			give(0, 0, false)
		}
		_ = s.release(f, 1) // or the next start tries again
	}
	return err
}

// Add returns once an entry is durable.
func (s *Spool) Add(data []byte) (*Slot, error) {
	slot := &Slot{data: data}
	return slot, s.writers.Do(slot)
}

func (s *Spool) flush(slots []*Slot) (err error) {
	s.mu.Lock()
	if s.current == nil || s.current.size >= spoolFileSize {
		number := rand.Uint64()
		s.current = &spoolFile{path: filepath.Join(s.dir, fmt.Sprint(number, spoolExtension)), number: number}
	}
	f := s.current
	f.live += len(slots)
	s.mu.Unlock()

	var frames []byte
	for _, slot := range slots {
		start := len(frames)
		frames = appendFrame(frames, f.number, &Entry{ID: usedID, Time: time.Now(), Data: slot.data})
		*slot = Slot{file: f, offset: f.size + start, size: len(frames) - start}
	}
	flags := os.O_WRONLY | os.O_SYNC
	if f.size == 0 {
		flags |= os.O_CREATE | os.O_EXCL
	}
	if err = f.write(frames, f.size, flags); err == nil && f.size == 0 {
		err = SyncDirectory(s.dir)
	}
	if err == nil {
		f.size += len(frames)
		return nil
	}
	_ = os.Truncate(f.path, int64(f.size)) // or else they may be there at the next start
	s.mu.Lock()
	s.current = nil
	s.mu.Unlock()
	_ = s.release(f, len(slots))
	return err
}

func (f *spoolFile) write(data []byte, offset, flags int) error {
	file, err := os.OpenFile(f.path, flags, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, int64(offset))
	return cmp.Or(err, file.Close())
}

// Erase may be repeated only after an error. It does not sync, so a power cut may bring the entry back.
func (s *Spool) Erase(slot *Slot) error {
	if slot.size >= headerSize {
		blank := appendFrame(nil, slot.file.number, &Entry{Data: make([]byte, slot.size-headerSize)})
		if err := slot.file.write(blank, slot.offset, os.O_WRONLY); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	_ = s.release(slot.file, 1) // a file that stays holds only blanks, and goes at the next start
	return nil
}

func (s *Spool) release(f *spoolFile, entries int) error {
	s.mu.Lock()
	f.live -= entries
	empty := f.live == 0
	if empty && s.current == f {
		s.current = nil
	}
	s.mu.Unlock()
	if empty {
		return os.Remove(f.path)
	}
	return nil
}
