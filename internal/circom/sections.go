package circom

import (
	"errors"
	"fmt"
	"os"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// Section is where a section, or a part of one, lies in an open file. A ceremony's files
// can be larger than memory, so they are read and written a range at a time.
type Section struct {
	Name         string // as in "section 2 (tauG1)"
	File         *os.File
	Offset, Size int64
}

// Read returns size bytes, from a place in the section.
func (s Section) Read(at, size int64) ([]byte, error) {
	data := make([]byte, size)
	return data, s.ReadInto(data, at)
}

// ReadInto is [Section.Read] into dst.
func (s Section) ReadInto(dst []byte, at int64) error {
	_, err := s.File.ReadAt(dst, s.Offset+at)
	return binfile.Blame(s.File.Name(), cutShort(err, s.Name))
}

// Write puts data at a place in the section.
func (s Section) Write(at int64, data []byte) error {
	_, err := s.File.WriteAt(data, s.Offset+at)
	return err
}

// List is a section that holds points.
type List struct {
	Section
	Curve curve.Curve
	Group curve.Group
	First int // the index of its first point in the whole section
}

// PointSize returns the size of a point in bytes.
func (l List) PointSize() int { return l.Curve.PointSize(l.Group) }

// Len returns the number of points.
func (l List) Len() int { return int(l.Size) / l.PointSize() }

// Slice returns the points from lo up to but not including hi.
func (l List) Slice(lo, hi int) List {
	l.Offset, l.Size, l.First = l.Offset+int64(lo*l.PointSize()), int64((hi-lo)*l.PointSize()), l.First+lo
	return l
}

// Load reads all of the points.
func (l List) Load() (curve.Points, error) {
	data, err := l.Read(0, l.Size)
	return curve.Points{Curve: l.Curve, Group: l.Group, Data: data}, err
}

// At reads point i.
func (l List) At(i int) (curve.Point, error) {
	points, err := l.Slice(i, i+1).Load()
	return points.At(0), err
}

// place is a section that a file's header calls for. A small one has its body.
type place struct {
	id      uint32
	section *Section
	body    []byte
}

// listPlace sets a list's size.
func listPlace(id uint32, l *List, c curve.Curve, g curve.Group, n int) place {
	*l = List{Section: Section{Size: int64(n * c.PointSize(g))}, Curve: c, Group: g}
	return place{id: id, section: &l.Section}
}

func bodyPlace(id uint32, body []byte) place {
	return place{id, &Section{Size: int64(len(body))}, body}
}

// locate finds a file's sections, and reads the small ones.
func (f format) locate(file *os.File, size int64, small ...uint32) (map[uint32]Section, map[uint32][]byte, error) {
	const largestSmall = 64 << 20
	if size < 0 {
		return nil, nil, errors.New("it is a pipe or a device, and a ceremony's files are read out of order")
	}
	s, err := f.scan(file, size)
	if err != nil {
		return nil, nil, err
	}
	found := map[uint32]Section{}
	for s.left > 0 {
		id, length, err := s.next()
		if err != nil {
			return nil, nil, err
		}
		found[id] = Section{f.describe(id), file, s.offset, length}
		if err := s.skip(id, length); err != nil {
			return nil, nil, err
		}
	}
	for _, id := range small {
		if section, ok := found[id]; section.Size > largestSmall {
			return nil, nil, fmt.Errorf("%s has %d bytes, and the limit is %d", section.Name, section.Size, largestSmall)
		} else if ok {
			s.bodies[id] = make([]byte, section.Size)
			if _, err := file.ReadAt(s.bodies[id], section.Offset); err != nil {
				return nil, nil, inputfile.Cause(err)
			}
		}
	}
	return found, s.bodies, nil
}

// match points the places at the sections that were found, which must have their sizes.
func (f format) match(found map[uint32]Section, places []place) error {
	for _, p := range places {
		section, ok := found[p.id]
		switch {
		case !ok:
			return f.require(nil, p.id)
		case section.Size != p.section.Size:
			return fmt.Errorf("%s has %d bytes, and should have %d", section.Name, section.Size, p.section.Size)
		}
		*p.section = section
	}
	return nil
}

// layOut puts the places one after another in a new file, writes their headers and the small bodies, and returns the file's size.
func (f format) layOut(file *os.File, places []place) (int64, error) {
	head, at := appendUint32s([]byte(f.magic), int(f.version), len(places)), int64(0)
	for _, p := range places {
		head = le.AppendUint64(le.AppendUint32(head, p.id), uint64(p.section.Size))
		*p.section = Section{f.describe(p.id), file, at + int64(len(head)), p.section.Size}
		if _, err := file.WriteAt(append(head, p.body...), at); err != nil {
			return 0, err
		}
		head, at = nil, p.section.Offset+p.section.Size
	}
	return at, nil
}

// openSections opens a file for parse, and closes it unless that succeeds.
func openSections[T any](path string, parse func(file *os.File, size int64) (*T, error)) (*T, error) {
	file, size, err := inputfile.Open(path)
	if err != nil {
		return nil, binfile.Blame(path, err)
	}
	value, err := parse(file, size)
	if err != nil {
		_ = file.Close() // it was only read
		return nil, binfile.Blame(path, err)
	}
	return value, nil
}
