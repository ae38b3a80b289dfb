package hostmem

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// conceal keeps witnesses out of core dumps and child processes. Only a sandbox refuses that.
func conceal(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_DONTDUMP)
	_ = unix.Madvise(memory, unix.MADV_DONTFORK)
}

func askForHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }

// ForbidDumps keeps all the memory of a process, and of the children that it then starts, out of core
// dumps. It is for our own processes, and never for a program that uses us as a library. Unlike
// PR_SET_DUMPABLE it lasts through exec, and leaves the process open to its user's profilers.
func ForbidDumps(pid int) {
	// At a limit of 1, unlike 0, Linux does not even start a handler such as apport.
	_ = unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{Cur: 1, Max: 1}, nil)
	// Where that limit cannot be set or is ignored, a dump has no memory.
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/coredump_filter", pid), []byte("0"), 0)
}
