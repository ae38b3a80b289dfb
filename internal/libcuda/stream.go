package libcuda

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/provegraph/provegraph/cuda"
)

// maxArguments bounds a kernel's parameters.
const maxArguments = 16

// Stream is an ordered queue of work on a card. Its methods queue and return.
// After one fails the others do nothing, until [Stream.Sync] reports the error.
type Stream struct {
	context *Context
	handle  uintptr
	done    *Event
	err     error

	arguments [maxArguments]uint64
	pointers  [maxArguments + 1]*uint64
}

// NewStream makes a stream. The blocks of an eager stream's kernels go ahead
// of those of other streams.
func (c *Context) NewStream(eager bool) (*Stream, error) {
	const nonBlocking = 1
	priority := 0
	if eager {
		priority = -1
	}
	done, err := c.NewEvent(false)
	if err != nil {
		return nil, err
	}
	s := &Stream{context: c, done: done}
	if err := c.call(c.driver.streamCreate, uintptr(unsafe.Pointer(&s.handle)), nonBlocking, uintptr(priority)); err != nil {
		return nil, errors.Join(err, done.Close())
	}
	return s, nil
}

// Close destroys the stream.
func (s *Stream) Close() error {
	return errors.Join(s.context.call(s.context.driver.streamDestroy, s.handle), s.done.Close())
}

//go:uintptrescapes
func (s *Stream) queue(e entry, args ...uintptr) {
	if s.err == nil {
		s.err = s.context.call(e, args...)
	}
}

// Launch is [cuda.Stream.Launch].
func (s *Stream) Launch(k cuda.Kernel, grid cuda.Grid, arguments ...uint64) {
	if s.err != nil || grid.Blocks == 0 {
		return
	}
	if len(arguments) > maxArguments {
		s.err = fmt.Errorf("kernel %s: %d arguments, and at most %d can be passed", s.context.nameOf(k), len(arguments), maxArguments)
		return
	}
	for i, a := range arguments {
		s.arguments[i], s.pointers[i] = a, &s.arguments[i]
	}
	s.pointers[len(arguments)] = nil
	s.queue(s.context.driver.launch, uintptr(k), uintptr(grid.Blocks), uintptr(max(grid.Rows, 1)), 1,
		uintptr(grid.Threads), 1, 1, 0, s.handle, uintptr(unsafe.Pointer(&s.pointers)), 0)
	if s.err != nil {
		s.err = fmt.Errorf("kernel %s: %w", s.context.nameOf(k), s.err)
	}
}

// CopyIn is [cuda.Stream.CopyIn].
func (s *Stream) CopyIn(dst cuda.Ptr, src []byte) {
	if len(src) > 0 {
		s.queue(s.context.driver.copyIn, uintptr(dst), uintptr(unsafe.Pointer(&src[0])), uintptr(len(src)), s.handle)
	}
}

// CopyOut is [cuda.Stream.CopyOut].
func (s *Stream) CopyOut(dst []byte, src cuda.Ptr) {
	if len(dst) > 0 {
		s.queue(s.context.driver.copyOut, uintptr(unsafe.Pointer(&dst[0])), uintptr(src), uintptr(len(dst)), s.handle)
	}
}

// Fill sets a number of 32-bit words to value.
func (s *Stream) Fill(dst cuda.Ptr, value uint32, words int64) {
	if words > 0 {
		s.queue(s.context.driver.memset, uintptr(dst), uintptr(value), uintptr(words), s.handle)
	}
}

// Record places e after the work queued so far.
func (s *Stream) Record(e *Event) { s.queue(s.context.driver.eventRecord, e.handle, s.handle) }

// Wait holds later work back until the card reaches e, as last recorded.
func (s *Stream) Wait(e *Event) { s.queue(s.context.driver.streamWait, s.handle, e.handle, 0) }

// WaitFor holds later work back until other has done what it has queued so
// far. If other has failed, that work will not happen, and s fails too.
func (s *Stream) WaitFor(other *Stream) {
	other.Record(other.done)
	if s.err == nil {
		s.err = other.err
	}
	s.Wait(other.done)
}

// Sync blocks until all queued work has ended, even after an error, and
// returns the first error since the last Sync.
func (s *Stream) Sync() error {
	s.Record(s.done)
	err := s.err
	s.err = nil
	if err == nil {
		err = s.done.Sync()
	}
	if err != nil {
		// What was queued before the failure may still be using its memory.
		_ = s.context.call(s.context.driver.streamSync, s.handle)
	}
	return err
}
