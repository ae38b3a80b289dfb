package queue

import (
	"log/slog"
	"os"
	"path/filepath"
	"sync"
)

// damage counts what the queue could not read. An embedded one keeps it for an operator to look at.
type damage struct {
	dir string // empty if the servers are outside
	log *slog.Logger

	mu    sync.Mutex
	found map[string]bool // since the start
}

// keep sets bytes aside under a name, unless an earlier start has done so. It takes nil if the bytes are gone.
func (d *damage) keep(name string, data []byte) {
	path := filepath.Join(d.dir, name)
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, err := os.Stat(path); err == nil && d.dir != "" || d.found[name] {
		return
	}
	d.found[name] = true
	if d.dir == "" {
		d.log.Error("stored data is damaged, and is passed over", "name", name)
		return
	}
	switch err := os.WriteFile(path, data, 0o600); {
	case data == nil:
		d.log.Error("stored data is damaged: a file has been emptied, cut short or deleted", "lost", name)
	case err != nil:
		d.log.Error("stored data is damaged, and cannot be set aside", "name", name, "error", err)
	default:
		d.log.Error("stored data is damaged, and has been set aside", "file", path, "bytes", len(data))
	}
}

// Damaged returns how many damaged jobs and stretches of results this process has found since it started.
func (q *Queue) Damaged() int {
	d := q.link.damage
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.found)
}
