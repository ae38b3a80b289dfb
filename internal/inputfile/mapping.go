package inputfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime/debug"
	"sync"

	"github.com/edsrzf/mmap-go"
	"github.com/sourcegraph/conc/panics"
)

// ErrChanged is the cause when a mapped file is no longer what was opened.
var ErrChanged = errors.New("it was cut short, rewritten or became unreadable while it was in use: to replace a file, write a new one and rename it")

// Mapping is the contents of a file, read-only.
type Mapping struct {
	Data []byte

	path   string
	opened Stamp

	mu   sync.RWMutex
	file *os.File // nil unless Data is mapped now
}

// Map maps a file that should start with magic. A pipe is read into memory
// instead: all of it, or only enough for [Describe] if it starts otherwise. Of a
// device, which may have no end, only that much is read.
func Map(path, magic string) (*Mapping, error) {
	return MapIf(path, func(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) })
}

// MapIf is [Map] for a file whose first [HeadSize] bytes should pass a test.
func MapIf(path string, wanted func(head []byte) bool) (*Mapping, error) {
	f, info, err := open(path)
	if err != nil {
		return nil, err
	}
	if info.Mode().IsRegular() && info.Size() > 0 {
		data, err := mmap.Map(f, mmap.RDONLY, 0)
		if err != nil {
			_ = f.Close()
			return nil, fmt.Errorf("mapping it: %w", err)
		}
		return &Mapping{Data: data, path: path, opened: stampOf(info), file: f}, nil
	}
	defer func() { _ = f.Close() }()
	r := bufio.NewReader(f)
	head, _ := r.Peek(HeadSize)
	if info.Mode()&fs.ModeDevice != 0 || !wanted(head) {
		return &Mapping{Data: head, path: path}, nil
	}
	data, err := io.ReadAll(r)
	return &Mapping{Data: data, path: path}, Cause(err)
}

// Path returns the name that the file was opened by.
func (m *Mapping) Path() string { return m.path }

// Changed reports whether the file's [Stamp] differs from when it was opened.
// Renaming it, or another file over it, is no change.
func (m *Mapping) Changed() bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.file == nil {
		return false
	}
	info, err := m.file.Stat()
	if err != nil {
		return true
	}
	now := stampOf(info)
	if now == m.opened {
		return false
	}
	if named, err := Stat(m.path); err != nil || !os.SameFile(named, info) {
		now.inode = m.opened.inode // losing its name has moved the time of its last change
	}
	return now != m.opened
}

// Parse calls parse with Data. If the file changes meanwhile, it returns
// [ErrChanged], whatever parse made of that, a panic included.
func (m *Mapping) Parse(parse func(data []byte) error) (err error) {
	defer func() {
		if m.Changed() {
			_ = recover()
			err = ErrChanged
		}
	}()
	return Guard(func() error { return parse(m.Data) })
}

// Guard calls read, and returns [ErrChanged] if that touches a page which a
// mapped file has lost. Such a fault would otherwise end the process. Of the
// goroutines that read starts, it covers those of arith.Parallel.
func Guard(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		value := recover()
		cause := value
		if passedOn, ok := value.(*panics.Recovered); ok {
			cause = passedOn.Value
		}
		if _, fault := cause.(interface{ Addr() uintptr }); fault {
			err = ErrChanged
		} else if value != nil {
			panic(value)
		}
	}()
	return read()
}

// ForgetAll is [Mapping.Forget] for all of Data.
func (m *Mapping) ForgetAll() { m.Forget(m.Data) }

// Close unmaps the file. It may be called more than once.
func (m *Mapping) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	f, data := m.file, mmap.MMap(m.Data)
	m.file = nil
	if f == nil {
		return nil
	}
	return errors.Join(data.Unmap(), f.Close())
}
