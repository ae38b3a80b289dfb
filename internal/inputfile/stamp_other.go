//go:build !linux && !darwin

package inputfile

import "io/fs"

func inodeOf(fs.FileInfo) inode { return inode{} }
