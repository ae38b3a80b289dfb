//go:build !unix

package cache

import "io/fs"

// othersCanWrite relies on the access lists of a user's profile, which a file's mode does not show.
func othersCanWrite(fs.FileInfo) bool { return false }
