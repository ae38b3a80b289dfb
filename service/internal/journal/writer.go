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
	saved    extent
	segment  *segment
	file     *os.File
	info     os.FileInfo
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
	offset, err := j.write(frames, len(added))
	if err != nil {
		return err
	}
	j.mu.Lock()
	for _, e := range added {
		j.note(j.writer.segment, offset, e)
		offset += headerSize + len(e.Data)
	}
	j.mu.Unlock()
	_ = j.saveExtent(false) // the entries are durable, and the next call catches up
	return nil
}

// write takes back the positions of frames that it fails to store, so that they leave no gap.
func (j *Journal) write(frames []byte, count int) (offset int, err error) {
	w := &j.writer
	// A segment is deleted as a whole, so it must not cover much of an entry's life.
	if !w.isInPlace() || w.size >= segmentSize || time.Since(w.opened) > j.maxAge/8 {
		if err := j.startSegment(); err != nil {
			w.position -= uint64(count)
			return 0, err
		}
	}
	if _, err = w.file.Write(frames); err == nil {
		err = w.file.Sync()
	}
	if err != nil {
		if w.file.Truncate(int64(w.size)) == nil && w.file.Sync() == nil { // or else they may be there at the next start
			w.position -= uint64(count)
		}
		w.close()
		return 0, err
	}
	w.size += len(frames)
	return w.size - len(frames), nil
}

// isInPlace reports whether there is an open segment that nobody has deleted or cut.
func (w *writer) isInPlace() bool {
	if w.file == nil {
		return false
	}
	info, err := os.Stat(w.segment.path)
	return err == nil && os.SameFile(info, w.info) && info.Size() == int64(w.size)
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
	if j.writer.info, err = file.Stat(); err == nil {
		err = SyncDirectory(j.dir)
	}
	if err != nil {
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
