// Package hostmem keeps large buffers outside Go's heap, where a card can read
// them and the garbage collector does not count them.
package hostmem

import (
	"fmt"
	"os"
	"unsafe"

	"github.com/edsrzf/mmap-go"

	"github.com/provegraph/provegraph/internal/arith"
)

const hugePage = 2 << 20

// Round returns the memory that a buffer of that size takes.
func Round(size int64) int64 {
	unit := int64(os.Getpagesize())
	if size >= 16*hugePage {
		unit = hugePage
	}
	return (size + unit - 1) / unit * unit
}

// Map is [Reserve] in huge pages, where the system offers them.
func Map(size int64) ([]byte, error) {
	memory, err := Reserve(size)
	askForHugePages(memory)
	return memory, err
}

// Make is the built-in make, in huge pages where the system offers them. The first touch of
// a large array is then several times quicker.
func Make[T any](n int) []T {
	array := make([]T, n)
	Advise(arith.View[byte](array))
	return array
}

// Advise asks for huge pages under an array of Go's heap that has not been touched yet.
func Advise(memory []byte) {
	if len(memory) >= 2*hugePage {
		skip := -uintptr(unsafe.Pointer(&memory[0])) % hugePage
		askForHugePages(memory[skip:])
	}
}

// Reserve returns zeroed memory that costs nothing until it is touched, and is in no core dump.
func Reserve(size int64) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	memory, err := mmap.MapRegion(nil, int(size), mmap.COPY, mmap.ANON, 0)
	if err != nil {
		return nil, fmt.Errorf("mapping %d bytes of host memory: %w", size, err)
	}
	conceal(memory)
	return memory, nil
}

// Unmap frees what Map or Reserve returned.
func Unmap(memory []byte) error {
	if len(memory) == 0 {
		return nil
	}
	region := mmap.MMap(memory)
	return region.Unmap()
}

// Touch faults fresh memory in with every processor, which is several times
// faster than leaving it to the driver when it pins the memory.
func Touch(memory []byte) {
	page := os.Getpagesize()
	arith.Parallel((len(memory)+page-1)/page, hugePage/page, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			memory[i*page] = 0
		}
	})
}

// Copy is the built-in copy on every processor.
func Copy(dst, src []byte) {
	arith.Parallel(min(len(dst), len(src)), 1<<19, func(lo, hi int) { copy(dst[lo:hi], src[lo:hi]) })
}
