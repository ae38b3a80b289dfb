package hostmem

import "golang.org/x/sys/unix"

// advise asks for huge pages, and keeps witnesses out of core dumps and child
// processes. The memory works without any of it.
func advise(memory []byte) {
	for _, advice := range []int{unix.MADV_HUGEPAGE, unix.MADV_DONTDUMP, unix.MADV_DONTFORK} {
		_ = unix.Madvise(memory, advice)
	}
}
