package wasm

import (
	"encoding/binary"
	"errors"
	"slices"
)

// ErrNoCalculator is the error for a module that circom cannot have written.
var ErrNoCalculator = errors.New("it is WebAssembly, but not a witness calculator from circom 2")

var errLength = errors.New("it is damaged or cut short: a length in it is more than the file holds")

// reader gives zeros after its first error.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) take(n uint64) (taken []byte) {
	if n > uint64(len(r.rest)) {
		r.fail(errLength)
	}
	if r.err == nil {
		taken, r.rest = r.rest[:n], r.rest[n:]
	}
	return taken
}

func (r *reader) byte() byte {
	if b := r.take(1); r.err == nil {
		return b[0]
	}
	return 0
}

func (r *reader) oneOf(allowed ...byte) byte {
	b := r.byte()
	if !slices.Contains(allowed, b) {
		r.fail(ErrNoCalculator)
	}
	return b
}

func (r *reader) number() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.fail(errLength)
	}
	r.take(uint64(n))
	if r.err != nil {
		return 0
	}
	return v
}

func (r *reader) index() uint32 { return uint32(r.number()) }

// signed reads a number in signed LEB128.
func (r *reader) signed() (v int64) {
	for shift := uint(0); ; shift += 7 {
		b := r.byte()
		if b&0x80 == 0 {
			return v | int64(int8(b<<1))>>1<<shift
		}
		v |= int64(b&0x7f) << shift
	}
}

func (r *reader) sized() []byte { return r.take(r.number()) }

// list returns the count of its entries. It ends with the data at the latest,
// since each entry takes a byte.
func (r *reader) list(entry func()) (count int) {
	for n := r.number(); n > 0 && r.err == nil; n-- {
		entry()
		count++
	}
	return count
}
