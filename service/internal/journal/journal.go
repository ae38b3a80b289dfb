// Package journal keeps entries on disk until they reach an age, or in a [Spool] until they are erased.
// Writers that come at the same time share one sync, and damage to a file costs only the entries that it touches.
package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// An ID names an entry.
type ID [16]byte

// An Entry is written once.
type Entry struct {
	ID   ID
	Time time.Time
	Data []byte
	// Position counts the entries from 1. The journal sets it.
	Position uint64
}

// ErrNotFound is for an entry that was never added, has expired or is damaged.
var ErrNotFound = errors.New("there is no such entry")

// A Journal is safe for concurrent use.
type Journal struct {
	dir     string
	maxAge  time.Duration
	damaged func(name string, data []byte)
	writers Group[*Entry]
	writer  writer // only a flush uses it

	mu       sync.RWMutex
	places   []place // by position
	byID     map[ID]uint64
	segments []*segment // oldest first
}

type segment struct {
	path   string
	newest time.Time // of its entries
}

type place struct {
	id           ID
	position     uint64
	time         int64
	segment      *segment
	offset, size uint32
}

// Open reads the journal in dir, and writes nothing. It calls damaged with each stretch
// of bytes that it cannot read, now or later, under a name that stays the same. For entries
// whose bytes are gone, it gives a name and no bytes.
func Open(dir string, maxAge time.Duration, damaged func(name string, data []byte)) (*Journal, error) {
	j := &Journal{dir: filepath.Clean(dir), maxAge: maxAge, damaged: damaged, byID: map[ID]uint64{}}
	j.writers.Flush = j.flush
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	want, unreadable := j.readExtent(), map[uint64]bool{}
	for _, file := range files {
		if filepath.Ext(file.Name()) != extension {
			continue
		}
		s := &segment{path: filepath.Join(dir, file.Name())}
		data, err := os.ReadFile(s.path)
		if err != nil {
			return nil, err
		}
		j.segments = append(j.segments, s)
		if len(data) == 0 && want.first == 0 { // without an extent, nothing else may show it
			damaged(file.Name(), nil)
		}
		scan(data, func(offset int, e Entry) { j.note(s, offset, &e) }, func(from, to int) {
			unreadable[max(j.writer.position+1, want.first)] = true
			damaged(s.nameAt(from), data[from:to])
		})
	}
	slices.SortFunc(j.places, func(x, y place) int { return cmp.Compare(x.position, y.position) })
	j.reportGaps(want, unreadable)
	j.writer.position = max(j.writer.position, want.last)
	return j, nil
}

func (s *segment) nameAt(offset int) string {
	return fmt.Sprintf("%s.%d", filepath.Base(s.path), offset)
}

func (j *Journal) note(s *segment, offset int, e *Entry) {
	j.places = append(j.places, place{e.ID, e.Position, e.Time.UnixNano(), s, uint32(offset), uint32(headerSize + len(e.Data))})
	j.byID[e.ID], j.writer.position = max(j.byID[e.ID], e.Position), max(j.writer.position, e.Position)
	if e.Time.After(s.newest) {
		s.newest = e.Time
	}
}

// Add returns once the entries are durable. It leaves the Position zero in one whose ID is taken.
func (j *Journal) Add(entries ...*Entry) error { return j.writers.Do(entries...) }

func (j *Journal) search(position uint64) (int, bool) {
	return slices.BinarySearchFunc(j.places, position, func(p place, position uint64) int { return cmp.Compare(p.position, position) })
}

func (j *Journal) expired(t time.Time) bool { return time.Since(t) > j.maxAge }

func (j *Journal) isLive(p place) bool {
	return j.byID[p.id] == p.position && !j.expired(time.Unix(0, p.time))
}

func (j *Journal) find(id ID) (place, bool) {
	j.mu.RLock()
	defer j.mu.RUnlock()
	if i, ok := j.search(j.byID[id]); ok {
		return j.places[i], j.isLive(j.places[i])
	}
	return place{}, false
}

// Get returns an entry, or [ErrNotFound].
func (j *Journal) Get(id ID) (Entry, error) {
	p, ok := j.find(id)
	if !ok {
		return Entry{}, ErrNotFound
	}
	return j.read(p)
}

// Latest returns the newest entry at or before a position, or [ErrNotFound].
func (j *Journal) Latest(position uint64) (Entry, error) {
	for {
		p, ok := j.latest(position)
		if !ok {
			return Entry{}, ErrNotFound
		}
		if e, err := j.read(p); !errors.Is(err, ErrNotFound) {
			return e, err
		}
		position = p.position - 1
	}
}

func (j *Journal) latest(position uint64) (place, bool) {
	j.mu.RLock()
	defer j.mu.RUnlock()
	end, found := j.search(position)
	if found {
		end++
	}
	for _, p := range slices.Backward(j.places[:end]) {
		if j.isLive(p) {
			return p, true
		}
	}
	return place{}, false
}

func (j *Journal) read(p place) (Entry, error) {
	file, err := os.Open(p.segment.path)
	if errors.Is(err, os.ErrNotExist) {
		if !j.expired(time.Unix(0, p.time)) {
			j.lose(p, filepath.Base(p.segment.path), nil)
		}
		return Entry{}, ErrNotFound
	} else if err != nil {
		return Entry{}, err
	}
	defer func() { _ = file.Close() }()
	frame := make([]byte, p.size)
	if _, err := file.ReadAt(frame, int64(p.offset)); err != nil && err != io.EOF {
		return Entry{}, err
	}
	if e, ok := readFrame(frame); ok {
		return e, nil
	}
	j.lose(p, p.segment.nameAt(int(p.offset)), frame)
	return Entry{}, ErrNotFound
}

func (j *Journal) lose(p place, name string, data []byte) {
	j.damaged(name, data)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.forget(p)
}

func (j *Journal) forget(p place) {
	if j.byID[p.id] == p.position {
		delete(j.byID, p.id)
	}
}

// Len returns the number of entries, with those that have expired since the last [Journal.Expire].
func (j *Journal) Len() int {
	j.mu.RLock()
	defer j.mu.RUnlock()
	return len(j.byID)
}

// Expire forgets the entries that are too old, and deletes the files that hold no others.
func (j *Journal) Expire() error {
	j.writers.flushing.Lock()
	defer j.writers.flushing.Unlock()
	j.mu.Lock()
	defer j.mu.Unlock()
	for len(j.places) > 0 && !j.isLive(j.places[0]) {
		j.forget(j.places[0])
		j.places = j.places[1:]
	}
	due := func() bool { return len(j.segments) > 0 && j.expired(j.segments[0].newest) }
	_ = j.saveExtent(due()) // a full disk is no reason to keep the files
	var errs []error
	for due() {
		if j.segments[0] == j.writer.segment {
			j.writer.close()
		}
		if err := os.Remove(j.segments[0].path); !errors.Is(err, os.ErrNotExist) {
			errs = append(errs, err)
		}
		j.segments = j.segments[1:]
	}
	return errors.Join(errs...)
}

// Close must follow the last call of Add.
func (j *Journal) Close() {
	j.writers.flushing.Lock()
	defer j.writers.flushing.Unlock()
	j.writer.close()
}
