package inputfile

import (
	"io/fs"
	"syscall"
)

func inodeOf(info fs.FileInfo) inode {
	s := info.Sys().(*syscall.Stat_t)
	return inode{s.Dev, s.Ino, s.Ctim.Nano()}
}
