package libcuda

import (
	"fmt"
	"unsafe"

	"github.com/provegraph/provegraph/cuda"
)

// Memory returns the card's free and total memory in bytes.
func (c *Context) Memory() (free, total int64, err error) {
	err = c.call(c.driver.memInfo, uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total)))
	return free, total, err
}

// Alloc takes memory on the card. Like Free, Register and Unregister, it can
// stall every stream, so keep it out of the steady state.
func (c *Context) Alloc(size int64) (cuda.Ptr, error) {
	var p cuda.Ptr
	if err := c.call(c.driver.alloc, uintptr(unsafe.Pointer(&p)), uintptr(size)); err != nil {
		return 0, fmt.Errorf("allocating %d bytes on card %d: %w", size, c.info.Ordinal, err)
	}
	return p, nil
}

// Free returns what Alloc took.
func (c *Context) Free(p cuda.Ptr) error { return c.call(c.driver.free, uintptr(p)) }

// Register page-locks host memory, and makes it addressable, for every card.
// It is several times faster on pages that have been written.
func (c *Context) Register(memory []byte) error {
	const portable, mapped = 1, 2
	if err := c.call(c.driver.register, uintptr(unsafe.Pointer(unsafe.SliceData(memory))), uintptr(len(memory)), portable|mapped); err != nil {
		return fmt.Errorf("pinning %d bytes: %w", len(memory), err)
	}
	return nil
}

// Unregister undoes Register.
func (c *Context) Unregister(memory []byte) error {
	return c.call(c.driver.unregister, uintptr(unsafe.Pointer(unsafe.SliceData(memory))))
}

// Pinned returns the address at which kernels see host memory, and whether it
// is page-locked, by this package or by anyone else in the process.
func (c *Context) Pinned(memory []byte) (cuda.Ptr, bool) {
	if len(memory) == 0 {
		return 0, false
	}
	first := c.deviceAddress(&memory[0])
	if first == 0 || c.deviceAddress(&memory[len(memory)-1]) != first.Add(int64(len(memory)-1)) {
		return 0, false
	}
	return first, true
}

func (c *Context) deviceAddress(host *byte) cuda.Ptr {
	const memoryType, devicePointer, hostMemory = 2, 3, 1
	var q struct {
		attributes [2]int32
		results    [2]unsafe.Pointer
		kind       uint32
		address    cuda.Ptr
	}
	q.attributes = [2]int32{memoryType, devicePointer}
	q.results = [2]unsafe.Pointer{unsafe.Pointer(&q.kind), unsafe.Pointer(&q.address)}
	err := c.call(c.driver.pointerAttributes, 2, uintptr(unsafe.Pointer(&q.attributes)),
		uintptr(unsafe.Pointer(&q.results)), uintptr(unsafe.Pointer(host)))
	if err != nil || q.kind != hostMemory {
		return 0
	}
	return q.address
}
