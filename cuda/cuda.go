// Package cuda has what a plug-in needs to launch a kernel of its own, and the compiled images of
// provegraph's kernels. Package device loads the kernel and lends the stream.
package cuda

import (
	"embed"
	"errors"
)

//go:generate go run ./internal/compile

// Images has provegraph's own kernels, as images/UNIT.fatbin. They change between releases.
//
//go:embed images/*.fatbin
var Images embed.FS

// ErrLost is a failure after which the card's context refuses all work. Only
// a new process can use the card again.
var ErrLost = errors.New("the card is lost to this process")

// Ptr is an address that kernels can use. Zero is null.
type Ptr uint64

// Add returns the address n bytes on.
func (p Ptr) Add(n int64) Ptr { return p + Ptr(n) }

// Kernel is the driver's handle of a function that is loaded on one card.
type Kernel uintptr

// Grid is the shape of a launch: Blocks by Rows blocks (blockIdx.x and .y) of
// Threads threads. Zero Rows means one.
type Grid struct{ Blocks, Rows, Threads int }

// Cover returns the smallest grid with at least n threads.
func Cover(n, threads int) Grid { return Grid{Blocks: (n + threads - 1) / threads, Threads: threads} }

// Stream is an ordered queue of work on a card. Its functions queue and return. After one
// fails the others do nothing, and the call that lent the stream reports the error.
type Stream struct {
	// Launch runs a kernel whose parameters are pointers and integers of up to 64
	// bits, at most 16. An empty grid launches nothing.
	Launch func(k Kernel, grid Grid, arguments ...uint64)
	// CopyIn copies host memory to the card. Pinned memory is read when the stream
	// gets there; other memory is read, far more slowly, before CopyIn returns.
	CopyIn func(dst Ptr, src []byte)
	// CopyOut copies from the card to host memory. Unless that is pinned, it
	// blocks until the copy is done.
	CopyOut func(dst []byte, src Ptr)
	// Fill sets a number of 32-bit words to value.
	Fill func(dst Ptr, value uint32, words int64)
}
