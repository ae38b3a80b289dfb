// Package inputfile opens the files that users name, in the forms that they
// really have: mapped if possible, piped if not, text in UTF-8 or UTF-16,
// and sometimes another kind of file than was meant.
//
// Its errors give the cause without the path, which the caller adds.
package inputfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Open opens a file to read, and returns its size, or -1 if it is a stream.
func Open(path string) (*os.File, int64, error) {
	f, info, err := open(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return f, -1, nil
	}
	return f, info.Size(), nil
}

// Read calls read with the file that [Open] gives, and closes it.
func Read[T any](path string, read func(r io.Reader, size int64) (T, error)) (value T, err error) {
	f, size, err := Open(path)
	if err != nil {
		return value, err
	}
	defer func() { _ = f.Close() }()
	value, err = read(f, size)
	return value, Cause(err)
}

// ReadAll reads a whole file or stream.
func ReadAll(path string) ([]byte, error) {
	return Read(path, func(r io.Reader, _ int64) ([]byte, error) { return io.ReadAll(r) })
}

// ReadSmall is [ReadAll] up to a limit, which is a whole number of KiB.
func ReadSmall(path string, limit int64) ([]byte, error) {
	return Read(path, func(r io.Reader, size int64) ([]byte, error) { return ReadAtMost(r, size, limit) })
}

func open(path string) (*os.File, fs.FileInfo, error) {
	var f *os.File
	var err error
	if needsRelay(path) {
		f, err = relay()
	} else {
		f, err = os.Open(path)
	}
	if err != nil {
		return nil, nil, Cause(err)
	}
	info, err := f.Stat()
	if err == nil && info.IsDir() {
		err = errors.New("it is a directory")
	}
	if err != nil {
		_ = f.Close()
		return nil, nil, Cause(err)
	}
	return f, info, nil
}

// Cause strips the operation and the path from an error of package os.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

var errTooLarge = errors.New("it is over the limit")

// ReadAtMost reads all of r, whose size is -1 if it is not known. limit is a
// whole number of KiB.
func ReadAtMost(r io.Reader, size, limit int64) ([]byte, error) {
	// The buffer grows in few steps, so that the memory touched before a refusal
	// is little more than the limit.
	const first, growth = 256 << 10, 16
	if size < 0 {
		size = min(first, limit)
	}
	var data []byte
	for room := size; room <= limit && int64(len(data)) <= limit; room = min(max(room, 1)*growth, limit) {
		data = append(make([]byte, 0, room+1), data...)
		for len(data) < cap(data) {
			n, err := r.Read(data[len(data):cap(data)])
			data = data[:len(data)+n]
			if err == io.EOF && int64(len(data)) <= limit {
				return data, nil
			} else if err != nil && err != io.EOF {
				return nil, Cause(err)
			}
		}
	}
	if limit%(1<<20) == 0 {
		return nil, fmt.Errorf("%w of %d MiB", errTooLarge, limit>>20)
	}
	return nil, fmt.Errorf("%w of %d KiB", errTooLarge, limit>>10)
}

// Text returns r as UTF-8 without a byte-order mark. UTF-16 must have that mark.
func Text(r io.Reader) io.Reader { return transform.NewReader(r, toUTF8()) }

func toUTF8() transform.Transformer { return unicode.BOMOverride(transform.Nop) }
