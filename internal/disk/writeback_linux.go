package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// StartWriting has the disk take what a file holds so far, while the rest is written.
func StartWriting(file *os.File) {
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) // the sync at the end reports any error
}
