package card

import (
	"unsafe"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/gpu/device/internal/arena"
)

// Region is memory on a card.
type Region struct {
	Ptr  cuda.Ptr
	Size int64
	// Guard, in tests, supplies each buffer as an allocation of its own, so
	// that a memory checker sees an overrun. It gets the buffer's place.
	Guard func(offset, size int64) cuda.Ptr
}

// Carver cuts buffers from a region, one after another. The zero value only
// measures, so that one function both sizes and places a layout.
type Carver struct {
	region Region
	Used   int64
}

// Carve starts at the region's beginning.
func (r Region) Carve() *Carver { return &Carver{region: r} }

// Take returns a buffer of count elements, or null for none.
func (c *Carver) Take(count, size int) cuda.Ptr {
	offset, bytes := c.Used, int64(count)*int64(size)
	c.Used += arena.Align(bytes)
	switch {
	case bytes == 0:
		return 0
	case c.region.Guard != nil:
		return c.region.Guard(offset, bytes)
	}
	return c.region.Ptr.Add(offset)
}

// Region returns the next size bytes as a region of their own.
func (c *Carver) Region(size int64) Region { return Region{Ptr: c.Take(int(size), 1), Size: size} }

// The least areas that a copier and a lane work with.
const (
	MinStaging = 2 << 20
	MinScratch = 3 << 20
)

// AmpleScratch runs an MSM of 2^27 terms near full speed.
const AmpleScratch = 6400 << 20

// Share returns how much of a card's memory should go to the copier's staging
// area, and to the scratch area of each of its lanes.
func Share(memory int64, lanes int) (staging, scratch int64) {
	// A large card can spare more than the ample area, and one of 80 GiB two of them.
	// A small one should still have room there for a vector of 2^27 elements.
	const maxStaging, roomFirst, vector = 256 << 20, 64 << 30, 4 << 30
	each := memory / int64(lanes)
	scratch = max(min(each*2/5, AmpleScratch), min(max(each/9, each-roomFirst), 2*AmpleScratch), MinScratch)
	if each*9/20 >= vector {
		scratch = max(scratch, vector)
	}
	return arena.Align(min(max(memory/64, MinStaging), maxStaging)), arena.Align(scratch)
}

// WordBytes returns the memory of words, without copying.
func WordBytes(words []uint32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 4*len(words))
}
