package inputfile

import (
	"io/fs"
	"syscall"
)

func inodeOf(info fs.FileInfo) inode {
	s := info.Sys().(*syscall.Stat_t)
	return inode{uint64(s.Dev), s.Ino, s.Ctimespec.Nano()}
}
