package hostmem

import (
	"errors"
	"runtime/debug"

	"github.com/provegraph/provegraph/groth16"
)

// ErrFileGone is the cause of a fault in [ReadMapped].
var ErrFileGone = errors.New("the key's file was cut short or became unreadable while it was in use")

// ReadMapped calls read, and returns an error if that touches a page which a
// mapped file no longer has. It does not cover goroutines that read starts.
func ReadMapped(read func()) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch v := recover(); v.(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = &groth16.InputError{Err: ErrFileGone}
		default:
			panic(v)
		}
	}()
	read()
	return nil
}
