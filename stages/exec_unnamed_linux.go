package stages

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// unnamed has a program's two files, which vanish with this process however it ends.
type unnamed struct{ input, output *os.File }

// linkUnnamed makes two paths into links to unnamed files, the first of which holds text. The links go
// through this process's descriptors, so they also serve a wrapper's children, which may inherit none.
func linkUnnamed(input, output string, text []byte) (u unnamed, err error) {
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return u, err
	}
	fd, err := unix.MemfdCreate("input", unix.MFD_CLOEXEC)
	if err != nil {
		return u, err
	}
	u.input = os.NewFile(uintptr(fd), input)
	if _, err := u.input.Write(text); err != nil {
		return u, err
	}
	// The witness is not kept in memory, which the graph has not admitted for a second copy.
	if u.output, err = os.OpenFile(output, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return u, err
	}
	link := func(f *os.File) error { return os.Symlink(fmt.Sprintf("/proc/%s/fd/%d", self, f.Fd()), f.Name()) }
	return u, errors.Join(u.input.Chmod(0o600), os.Remove(output), link(u.input), link(u.output), os.Chtimes(input, time.Unix(0, 0), time.Time{}))
}

// wasRead reports whether anything has read the input.
func (u unnamed) wasRead() bool {
	var stat unix.Stat_t
	return unix.Fstat(int(u.input.Fd()), &stat) == nil && stat.Atim.Sec != 0
}

func (u unnamed) close() { _, _ = u.input.Close(), u.output.Close() }
