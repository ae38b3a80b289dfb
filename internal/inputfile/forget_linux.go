package inputfile

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Forget takes the pages under a part of Data out of the process's resident
// set. They are read again when next used. It ignores any other memory, and
// Data that came from a stream, whose contents would be lost.
func (m *Mapping) Forget(part []byte) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.file == nil || len(part) == 0 {
		return
	}
	offset := uintptr(unsafe.Pointer(&part[0])) - uintptr(unsafe.Pointer(&m.Data[0]))
	if size := uintptr(len(m.Data)); offset >= size || uintptr(len(part)) > size-offset {
		return
	}
	from := int(offset) / os.Getpagesize() * os.Getpagesize()
	_ = unix.Madvise(m.Data[from:int(offset)+len(part)], unix.MADV_DONTNEED) // only advice
}
