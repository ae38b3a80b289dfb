// Package inputfile opens the files that users name, in the forms that they
// really have: mapped if possible, piped if not, text in any Unicode encoding,
// and sometimes another kind of file than was meant.
//
// Its errors give the cause without the path, which the caller adds.
package inputfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/edsrzf/mmap-go"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Open opens a file to read, and returns its size, or -1 if it is a stream.
func Open(path string) (*os.File, int64, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, 0, Cause(err)
	}
	info, err := f.Stat()
	if err == nil && info.IsDir() {
		err = errors.New("it is a directory")
	}
	if err != nil {
		_ = f.Close()
		return nil, 0, Cause(err)
	}
	if !info.Mode().IsRegular() {
		return f, -1, nil
	}
	return f, info.Size(), nil
}

// Cause strips the operation and the path from an error of package os.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// ReadAtMost reads all of r, whose size is -1 if it is not known. limit is a
// whole number of KiB.
func ReadAtMost(r io.Reader, size, limit int64) ([]byte, error) {
	if size <= limit {
		data, err := io.ReadAll(io.LimitReader(r, limit+1))
		if int64(len(data)) <= limit {
			return data, Cause(err)
		}
	}
	if limit%(1<<20) == 0 {
		return nil, fmt.Errorf("it is over the limit of %d MiB", limit>>20)
	}
	return nil, fmt.Errorf("it is over the limit of %d KiB", limit>>10)
}

// Mapping is the contents of a file, read-only.
type Mapping struct {
	Data []byte

	mu    sync.RWMutex
	unmap func() error // nil unless Data is mapped now
}

// Close unmaps the file. It may be called more than once.
func (m *Mapping) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	unmap := m.unmap
	if m.unmap = nil; unmap == nil {
		return nil
	}
	return unmap()
}

// ForgetAll is [Mapping.Forget] for all of Data.
func (m *Mapping) ForgetAll() { m.Forget(m.Data) }

// Map maps a file that should start with magic. A stream is read into memory
// instead: all of it, or only enough for [Describe] if it starts otherwise.
func Map(path, magic string) (*Mapping, error) {
	f, size, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	if size > 0 {
		data, err := mmap.Map(f, mmap.RDONLY, 0)
		if err != nil {
			return nil, fmt.Errorf("mapping it: %w", err)
		}
		return &Mapping{Data: data, unmap: data.Unmap}, nil
	}
	r := bufio.NewReader(f)
	if head, _ := r.Peek(HeadSize); len(head) < len(magic) || string(head[:len(magic)]) != magic {
		return &Mapping{Data: head}, nil
	}
	data, err := io.ReadAll(r)
	return &Mapping{Data: data}, Cause(err)
}

// Text returns r as UTF-8 without a byte-order mark. It recognises UTF-16 by
// its mark, or by the zero byte of a first character that is ASCII.
func Text(r io.Reader) io.Reader {
	buffered := bufio.NewReader(r)
	fallback := transform.Transformer(transform.Nop)
	switch head, _ := buffered.Peek(2); {
	case len(head) < 2:
	case head[0] != 0 && head[1] == 0:
		fallback = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case head[0] == 0 && head[1] != 0:
		fallback = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.NewReader(buffered, unicode.BOMOverride(fallback))
}
