//go:build !linux

package disk

import "os"

// StartWriting does nothing on this system.
func StartWriting(*os.File) {}
