package circom

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/provegraph/provegraph/internal/inputfile"
)

var le = binary.LittleEndian

const (
	frameSize   = 12 // of the file's header, and of each section's
	maxSections = 4096
)

// format is one of the binary files. Each is a magic, a version and a count,
// followed by that many sections in any order: a type, a length and a body.
type format struct {
	magic    string
	version  uint32 // the latest
	kind     inputfile.Kind
	sections map[uint32]string // the names of those that are read
}

// scanner walks the sections of a file or a stream.
type scanner struct {
	format
	r      io.Reader // an io.Seeker if size is known
	size   int64     // -1 for a stream
	offset int64
	left   uint32
	bodies map[uint32][]byte // has an entry for each section so far
}

func (f format) scan(r io.Reader, size int64) (*scanner, error) {
	head := make([]byte, inputfile.HeadSize)
	n, err := io.ReadFull(r, head[:frameSize])
	if err != nil && !isEOF(err) {
		return nil, inputfile.Cause(err)
	}
	if inputfile.Describe(head) != f.kind {
		more, _ := io.ReadFull(r, head[n:])
		return nil, inputfile.WrongKind(head[:n+more], f.kind)
	}
	if err != nil {
		return nil, cutShort(err, "its header")
	}
	if version := le.Uint32(head[4:]); version > f.version {
		return nil, fmt.Errorf("it has format version %d, and the latest supported is %d", version, f.version)
	}
	count := le.Uint32(head[8:])
	if count > maxSections {
		return nil, fmt.Errorf("it claims %d sections, and the limit is %d", count, maxSections)
	}
	return &scanner{format: f, r: r, size: size, offset: frameSize, left: count, bodies: map[uint32][]byte{}}, nil
}

func isEOF(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

func cutShort(err error, where string) error {
	if isEOF(err) {
		return fmt.Errorf("it is cut short: it ends inside %s", where)
	}
	return inputfile.Cause(err)
}

func (f format) describe(id uint32) string {
	if name, ok := f.sections[id]; ok {
		return fmt.Sprintf("section %d (%s)", id, name)
	}
	return fmt.Sprintf("section %d", id)
}

// next reads a section's header. The caller then reads or skips the body.
func (s *scanner) next() (id uint32, length int64, err error) {
	var header [frameSize]byte
	if _, err := io.ReadFull(s.r, header[:]); err == io.EOF {
		// Some builds of circom 2.0 declare more sections than they write. The
		// caller gets an empty one, and then finds out if it lacks any that it needs.
		s.left = 0
		return 0, 0, nil
	} else if err != nil {
		return 0, 0, cutShort(err, "the header of a section")
	}
	s.left--
	s.offset += frameSize
	id, claimed := le.Uint32(header[:]), le.Uint64(header[4:])
	length = int64(min(claimed, math.MaxInt64))
	if s.size >= 0 && length > s.size-s.offset {
		return 0, 0, fmt.Errorf("it is cut short: %s needs %d bytes and only %d are left", s.describe(id), claimed, s.size-s.offset)
	}
	if _, seen := s.bodies[id]; seen && s.sections[id] != "" {
		return 0, 0, fmt.Errorf("it has %s twice", s.describe(id))
	}
	s.bodies[id] = nil
	return id, length, nil
}

// read returns a section's body, in memory that grows only as data arrives.
func (s *scanner) read(id uint32, length int64) ([]byte, error) {
	var body bytes.Buffer
	_, err := io.CopyN(&body, s.r, length)
	s.offset += length
	return body.Bytes(), cutShort(err, s.describe(id))
}

func (s *scanner) skip(id uint32, length int64) error {
	var err error
	if s.size >= 0 {
		_, err = s.r.(io.Seeker).Seek(length, io.SeekCurrent)
	} else {
		_, err = io.CopyN(io.Discard, s.r, length)
	}
	s.offset += length
	return cutShort(err, s.describe(id))
}

// split returns the body of each section of a file in memory, without copying.
func (f format) split(data []byte) (map[uint32][]byte, error) {
	s, err := f.scan(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	return s.bodies, s.finish(data)
}

// finish skips the sections that are left. If it is given the whole file, it notes their bodies.
func (s *scanner) finish(file []byte) error {
	for s.left > 0 {
		id, length, err := s.next()
		if err != nil {
			return err
		}
		if file != nil {
			s.bodies[id] = file[s.offset:][:length:length]
		}
		if err := s.skip(id, length); err != nil {
			return err
		}
	}
	return nil
}

func (f format) require(bodies map[uint32][]byte, ids ...uint32) error {
	for _, id := range ids {
		if _, ok := bodies[id]; !ok {
			return fmt.Errorf("it has no %s, so it may be cut short", f.describe(id))
		}
	}
	return nil
}

func (f format) tooShort(id uint32) error { return fmt.Errorf("%s is too short", f.describe(id)) }

// section is a section to write.
type section struct {
	id     uint32
	length int
	write  func(io.Writer) error
}

func bytesSection(id uint32, body []byte) section {
	return section{id, len(body), func(w io.Writer) error {
		_, err := w.Write(body)
		return err
	}}
}

func (f format) write(w io.Writer, sections ...section) error {
	if _, err := w.Write(appendUint32s([]byte(f.magic), int(f.version), len(sections))); err != nil {
		return err
	}
	for _, s := range sections {
		if _, err := w.Write(le.AppendUint64(le.AppendUint32(nil, s.id), uint64(s.length))); err != nil {
			return err
		}
		if err := s.write(w); err != nil {
			return err
		}
	}
	return nil
}
