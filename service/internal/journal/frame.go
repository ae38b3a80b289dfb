package journal

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"time"
)

// A segment is a file of frames. A frame has this header, in little-endian order, and
// then its entry's data. The checksum is the CRC-32C of all that follows it in the frame.
type header struct {
	Marker   [4]byte
	Checksum uint32
	Size     uint32
	Position uint64
	Time     int64 // nanoseconds since 1970
	ID       ID
}

const headerSize, checkedFrom = 44, 8

var (
	marker     = [4]byte{0xf5, 'p', 'g', 1}
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func appendFrame(to []byte, position uint64, e *Entry) []byte {
	start := len(to)
	to, _ = binary.Append(to, binary.LittleEndian, header{marker, 0, uint32(len(e.Data)), position, e.Time.UnixNano(), e.ID}) // it has a fixed size
	to = append(to, e.Data...)
	binary.LittleEndian.PutUint32(to[start+len(marker):], crc32.Checksum(to[start+checkedFrom:], castagnoli))
	return to
}

// readFrame returns the entry at the start of data, unless it is damaged.
func readFrame(data []byte) (e Entry, ok bool) {
	var h header
	if _, err := binary.Decode(data, binary.LittleEndian, &h); err != nil || uint64(h.Size) > uint64(len(data)-headerSize) {
		return e, false
	}
	data = data[:headerSize+int(h.Size)]
	return Entry{ID: h.ID, Time: time.Unix(0, h.Time), Data: data[headerSize:], Position: h.Position},
		h.Checksum == crc32.Checksum(data[checkedFrom:], castagnoli)
}

// scan calls good for each intact frame of a segment, and bad for each stretch between them.
func scan(segment []byte, good func(offset int, e Entry), bad func(from, to int)) {
	end := 0 // of the last intact frame
	for at := 0; at < len(segment); {
		if e, ok := readFrame(segment[at:]); ok {
			if end < at {
				bad(end, at)
			}
			good(at, e)
			at += headerSize + len(e.Data)
			end = at
		} else if skipped := bytes.Index(segment[at+1:], marker[:]); skipped >= 0 {
			at += 1 + skipped
		} else {
			break
		}
	}
	if end < len(segment) {
		bad(end, len(segment))
	}
}
