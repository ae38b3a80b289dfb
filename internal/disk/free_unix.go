//go:build unix

package disk

import "golang.org/x/sys/unix"

// Free returns the bytes that this user may still write to the file system of a directory.
func Free(dir string) (int64, error) {
	var s unix.Statfs_t
	err := unix.Statfs(dir, &s)
	return int64(s.Bavail) * int64(s.Bsize), err
}
