package journal

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

const (
	extension   = ".log"
	segmentSize = 64 << 20
)

// writer appends to the newest segment. No segment is opened for writing twice, so
// nothing ever follows a write that was cut short.
type writer struct {
	position uint64 // of the last entry
	segment  *segment
	file     *os.File
	size     int
	opened   time.Time
}

func (w *writer) close() {
	if w.file != nil {
		_ = w.file.Close() // all of it has been synced
	}
	w.segment, w.file, w.size = nil, nil, 0
}

func (j *Journal) flush(entries []*Entry) error {
	var added []*Entry
	var frames []byte
	taken := map[ID]bool{}
	for _, e := range entries {
		if _, exists := j.find(e.ID); !exists && !taken[e.ID] {
			j.writer.position++
			taken[e.ID], e.Position = true, j.writer.position
			added, frames = append(added, e), appendFrame(frames, e.Position, e)
		}
	}
	if added == nil {
		return nil
	}
	offset, err := j.write(frames)
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, e := range added {
		j.note(j.writer.segment, offset, e)
		offset += headerSize + len(e.Data)
	}
	return nil
}

func (j *Journal) write(frames []byte) (offset int, err error) {
	w := &j.writer
	// A segment is deleted as a whole, so it must not cover much of an entry's life.
	if w.file == nil || w.size >= segmentSize || time.Since(w.opened) > j.maxAge/8 {
		if err := j.startSegment(); err != nil {
			return 0, err
		}
	}
	if _, err = w.file.Write(frames); err == nil {
		err = w.file.Sync()
	}
	if err != nil {
		_ = w.file.Truncate(int64(w.size)) // or else the next start sets the rest aside
		w.close()
		return 0, err
	}
	w.size += len(frames)
	return w.size - len(frames), nil
}

func (j *Journal) startSegment() error {
	j.writer.close()
	s := &segment{path: filepath.Join(j.dir, fmt.Sprintf("%020d%s", time.Now().UnixNano(), extension))}
	file, err := os.OpenFile(s.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	j.mu.Lock()
	j.segments = append(j.segments, s)
	j.mu.Unlock()
	j.writer.segment, j.writer.file, j.writer.opened = s, file, time.Now()
	if err = SyncDirectory(j.dir); err != nil {
		j.writer.close()
	}
	return err
}

// SyncDirectory makes the names in a directory durable.
func SyncDirectory(dir string) error {
	if runtime.GOOS == "windows" { // which cannot sync one
		return nil
	}
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return cmp.Or(file.Sync(), file.Close())
}
