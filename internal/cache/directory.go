package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/provegraph/provegraph/internal/disk"
)

const lifetime = 30 * 24 * time.Hour

// MaxSize is the most bytes that the entries of a cache take together. Set it only as a process starts.
var MaxSize int64 = 32 << 30

var entryName = regexp.MustCompile(`^[0-9a-f]{64}$`)

// usable makes a cache's directory, and returns its real path. Entries hold programs that
// see every input, so the result is "" if another user could change them.
func usable(dir string) string {
	if dir == "" || MaxSize == 0 || os.MkdirAll(dir, 0o700) != nil {
		return ""
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil || !isOurs(dir) {
		return ""
	}
	return dir
}

// isOurs checks a directory and all those above it.
func isOurs(dir string) bool {
	info, err := os.Lstat(dir)
	above := filepath.Dir(dir)
	return err == nil && !othersCanWrite(info) && (above == dir || isOurs(above))
}

// holdsOnlyOurs checks a directory and all that is in it. Others can add to one that is sticky.
func holdsOnlyOurs(dir string) bool {
	return filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if errors.Is(err, fs.ErrNotExist) && path != dir {
			return nil // another process has just renamed it
		}
		if err == nil && (othersCanWrite(info) || info.Mode()&(fs.ModeSticky|fs.ModeSymlink) != 0) {
			return fs.ErrPermission
		}
		return err
	}) == nil
}

// entriesOf lists a cache's entries, the most recently used first.
func entriesOf(dir string) (entries []fs.FileInfo) {
	all, _ := os.ReadDir(dir)
	for _, entry := range all {
		if info, err := entry.Info(); err == nil && entryName.MatchString(entry.Name()) {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return entries
}

// markUsed dates an entry now, and removes those that have not been used for long.
// A failure only leaves an entry in place, or has it derived again.
func markUsed(path string) {
	_ = os.Chtimes(path, time.Time{}, time.Now())
	dir := filepath.Dir(path)
	for _, entry := range entriesOf(dir) {
		if time.Since(entry.ModTime()) > lifetime {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}

// makeRoom removes the least recently used entries until a new one fits, and reports whether it does.
// The cache leaves at least as much of the disk free as it takes, since results may have to go there.
func makeRoom(dir string, size int64) bool {
	free, err := disk.Free(dir)
	entries := entriesOf(dir)
	sizes := make([]int64, len(entries))
	var taken int64
	for i, entry := range entries {
		sizes[i] = sizeOf(filepath.Join(dir, entry.Name()))
		taken += sizes[i]
	}
	room := min(MaxSize, (free+taken)/2) - size
	if err != nil || room < 0 {
		return false
	}
	for i, entry := range entries {
		room -= sizes[i]
		if room < 0 {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
	return true
}

func sizeOf(path string) (size int64) {
	_ = filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
		return nil
	})
	return size
}
