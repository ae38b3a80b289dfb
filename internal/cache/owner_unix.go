//go:build unix

package cache

import (
	"io/fs"
	"os"
	"syscall"
)

// othersCanWrite reports whether a user other than this one and root can change a file, or
// replace what this user keeps in a directory.
func othersCanWrite(info fs.FileInfo) bool {
	owner := int(info.Sys().(*syscall.Stat_t).Uid)
	sticky := info.IsDir() && info.Mode()&fs.ModeSticky != 0
	return owner != 0 && owner != os.Geteuid() || info.Mode()&0o022 != 0 && !sticky
}
