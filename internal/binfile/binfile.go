// Package binfile has what the readers and writers of every family's binary files share.
package binfile

import (
	"bytes"
	"io"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// Blame returns err as a [*groth16.InputError] about a file. It leaves nil alone.
func Blame(path string, err error) error {
	if err == nil {
		return nil
	}
	return &groth16.InputError{Path: path, Err: err}
}

// Magic returns a test for [Open] that a file starts so.
func Magic(magic string) func(head []byte) bool {
	return func(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }
}

// Open maps a file as [inputfile.MapIf] does, and parses it. After a success, the result must close the file.
// Any error is blamed on the file.
func Open[T any](path string, wanted func(head []byte) bool, parse func(*inputfile.Mapping) (T, error)) (T, error) {
	var value, none T
	file, err := inputfile.MapIf(path, wanted)
	if err != nil {
		return none, Blame(path, err)
	}
	if err := file.Parse(func([]byte) (err error) {
		value, err = parse(file)
		return err
	}); err != nil {
		_ = file.Close() // it was only read
		return none, Blame(path, err)
	}
	return value, nil
}

// Read is [Open] for a result that does not point into the file.
func Read[T any](path, magic string, parse func(data []byte) (T, error)) (T, error) {
	file := new(inputfile.Mapping)
	defer func() { _ = file.Close() }()
	return Open(path, Magic(magic), func(opened *inputfile.Mapping) (T, error) {
		file = opened
		return parse(file.Data)
	})
}

// EachBatch reads a source's points, which have size bytes each, so many at a time into one buffer.
func EachBatch(source curve.PointSource, size, batch int, use func(points []byte) error) (err error) {
	buffer := make([]byte, min(batch, source.Len())*size)
	for first := 0; first < source.Len() && err == nil; first += batch {
		points := buffer[:min(batch, source.Len()-first)*size]
		if err = inputfile.Guard(func() error { return source.ReadPoints(points, first) }); err == nil {
			err = use(points)
		}
	}
	return err
}

// Stream is [inputfile.Read], with any error blamed on the file.
func Stream[T any](path string, read func(r io.Reader, size int64) (T, error)) (T, error) {
	value, err := inputfile.Read(path, read)
	return value, Blame(path, err)
}
