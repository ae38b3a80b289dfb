package calculator

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

const cacheLifetime = 30 * 24 * time.Hour

var entryName = regexp.MustCompile(`^[0-9a-f]{64}$`)

// cacheEntry returns a calculator's own directory in the cache, so that a damaged
// entry can be dropped alone. Without a cache it is empty.
func cacheEntry(cacheDir string, code []byte) string {
	if cacheDir == "" {
		return ""
	}
	return filepath.Join(cacheDir, fmt.Sprintf("%x", sha256.Sum256(code)))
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
