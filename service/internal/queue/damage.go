package queue

import (
	"log/slog"
	"os"
	"path/filepath"
	"sync"
)

// damage keeps what an embedded queue could not read, for an operator to look at.
type damage struct {
	dir string
	log *slog.Logger

	mu    sync.Mutex
	found map[string]bool // since the start
}

// keep sets bytes aside under a name, unless an earlier start has done so.
func (d *damage) keep(name string, data []byte) {
	path := filepath.Join(d.dir, name)
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, err := os.Stat(path); err == nil || d.found[name] {
		return
	}
	d.found[name] = true
	if err := os.WriteFile(path, data, 0o600); err != nil {
		d.log.Error("stored data is damaged, and cannot be set aside", "name", name, "error", err)
		return
	}
	d.log.Error("stored data is damaged, and has been set aside", "file", path, "bytes", len(data))
}

// Damaged returns how many damaged jobs and stretches of results an embedded queue has found since it started.
func (q *Queue) Damaged() int {
	d := q.link.damage
	if d == nil {
		return 0
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.found)
}
