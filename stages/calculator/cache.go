package calculator

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

const cacheLifetime = 30 * 24 * time.Hour

var entryName = regexp.MustCompile(`^[0-9a-f]{64}$`)

// cacheEntry returns a calculator's own directory in the cache, so that a damaged entry can be
// dropped alone. It holds code that sees every input, so there is none if another user could change it.
func cacheEntry(cacheDir string, code []byte) string {
	if cacheDir == "" || os.MkdirAll(cacheDir, 0o700) != nil {
		return ""
	}
	cacheDir, err := filepath.Abs(cacheDir)
	if err == nil {
		cacheDir, err = filepath.EvalSymlinks(cacheDir)
	}
	if err != nil || !isOurs(cacheDir) {
		return ""
	}
	entry := filepath.Join(cacheDir, fmt.Sprintf("%x", sha256.Sum256(code)))
	if !holdsOnlyOurs(entry) {
		_ = os.RemoveAll(entry) // if either fails, the check below does
		_ = os.Mkdir(entry, 0o700)
		if !holdsOnlyOurs(entry) {
			return ""
		}
	}
	expire(cacheDir, entry)
	return entry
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

// expire marks one entry of the cache as used now, and removes those that have
// not been for long. A failure only leaves an entry in place, or has it compiled again.
func expire(cacheDir, used string) {
	_ = os.Chtimes(used, time.Time{}, time.Now())
	entries, _ := os.ReadDir(cacheDir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && entryName.MatchString(entry.Name()) && time.Since(info.ModTime()) > cacheLifetime {
			_ = os.RemoveAll(filepath.Join(cacheDir, entry.Name()))
		}
	}
}
