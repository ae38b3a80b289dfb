package machine

import (
	"os"
	"path/filepath"
	"regexp"
	"time"
)

const cacheLifetime = 30 * 24 * time.Hour

var entryName = regexp.MustCompile(`^[0-9a-f]{64}$`)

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
