package tracer

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"os"
	"path/filepath"
)

// cacheName has a version. Raise it with any change to what a trace means, and with
// any correction to how one is made.
const cacheName = "trace-1/routines"

// readCache returns nil unless it finds a whole entry: the routines, and then their digest.
func readCache(dir string) (routines map[uint32]*routine) {
	if dir == "" {
		return nil
	}
	file, _ := os.ReadFile(filepath.Join(dir, cacheName))
	body := file[:max(0, len(file)-sha256.Size)]
	if digest := sha256.Sum256(body); !bytes.Equal(digest[:], file[len(body):]) || gob.NewDecoder(bytes.NewReader(body)).Decode(&routines) != nil {
		return nil
	}
	return routines
}

// writeCache does without the entry if it cannot be written. One that is written in
// part, or by two processes at once, fails its digest and is written again.
func writeCache(dir string, routines map[uint32]*routine) {
	var file bytes.Buffer
	path := filepath.Join(dir, cacheName)
	if dir != "" && os.MkdirAll(filepath.Dir(path), 0o700) == nil && gob.NewEncoder(&file).Encode(routines) == nil {
		digest := sha256.Sum256(file.Bytes())
		_ = os.WriteFile(path, append(file.Bytes(), digest[:]...), 0o600)
	}
}
