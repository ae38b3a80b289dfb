package tracer

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"hash/crc32"
	"os"
	"path/filepath"
)

// cacheName has a version. Raise it with any change to what a trace means, and with
// any correction to how one is made.
const cacheName = "trace-2/routines"

// readCache returns nil unless it finds a whole entry of this calculator: the calculator's digest,
// which is also the directory's name, the routines, and the checksum of both.
func readCache(dir string) (routines map[uint32]*routine) {
	if dir == "" {
		return nil
	}
	file, _ := os.ReadFile(filepath.Join(dir, cacheName))
	body := file[:max(0, len(file)-crc32.Size)]
	encoded, named := bytes.CutPrefix(body, []byte(filepath.Base(dir)))
	if !named || !bytes.Equal(checksum(body), file[len(body):]) || gob.NewDecoder(bytes.NewReader(encoded)).Decode(&routines) != nil {
		return nil
	}
	return routines
}

// writeCache does without the entry if it cannot be written. One that is written in
// part, or by two processes at once, fails its checksum and is written again.
func writeCache(dir string, routines map[uint32]*routine) {
	file := bytes.NewBufferString(filepath.Base(dir))
	path := filepath.Join(dir, cacheName)
	if dir != "" && os.MkdirAll(filepath.Dir(path), 0o700) == nil && gob.NewEncoder(file).Encode(routines) == nil {
		_ = os.WriteFile(path, append(file.Bytes(), checksum(file.Bytes())...), 0o600)
	}
}

func checksum(body []byte) []byte {
	return binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(body))
}
