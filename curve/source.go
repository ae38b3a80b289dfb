package curve

import (
	"errors"
	"fmt"
	"reflect"
)

// PointSource is a list of points of one group, which need not be in memory.
// It is safe for concurrent use.
type PointSource interface {
	// Len returns the number of points.
	Len() int
	// ReadPoints fills dst, whose length is a whole number of points, with the
	// points from index first on.
	ReadPoints(dst []byte, first int) error
}

// Points is a [PointSource] in memory, which may be a view of a mapped file.
type Points struct {
	Curve Curve
	Group Group
	Data  []byte
}

// Len returns the number of points.
func (p Points) Len() int {
	if len(p.Data) == 0 {
		return 0
	}
	return len(p.Data) / p.Curve.PointSize(p.Group)
}

// At returns point i.
func (p Points) At(i int) Point { return p.Curve.point(p.Group, p.Slice(i, i+1).Data) }

// Slice returns the points from lo up to but not including hi, without copying.
func (p Points) Slice(lo, hi int) Points {
	size := p.Curve.PointSize(p.Group)
	p.Data = p.Data[:len(p.Data):len(p.Data)][lo*size : hi*size]
	return p
}

// ReadPoints implements [PointSource].
func (p Points) ReadPoints(dst []byte, first int) error {
	size := p.Curve.PointSize(p.Group)
	if err := checkRead(len(dst), size, first, p.Len()); err != nil {
		return err
	}
	copy(dst, p.Data[first*size:])
	return nil
}

func checkRead(bytes, pointSize, first, total int) error {
	if bytes%pointSize != 0 {
		return fmt.Errorf("a buffer of %d bytes holds no whole number of %d-byte points", bytes, pointSize)
	}
	if n := bytes / pointSize; first < 0 || first > total-n {
		return fmt.Errorf("cannot read %d points from index %d of %d", n, first, total)
	}
	return nil
}

// LogSource is a [PointSource] that knows its discrete logarithms: point i is
// log i times the generator. A card expands the logarithms itself, and
// ReadPoints does so on the CPU. Whoever has a key's logarithms can forge
// proofs, so such keys are for development only.
type LogSource interface {
	PointSource
	// ReadLogs fills dst with the logarithms from index first on.
	ReadLogs(dst []Scalar, first int)
}

// NewLogSource returns n points of g whose logarithms come from read, which
// must be safe for concurrent use.
func NewLogSource(c Curve, g Group, n int, read func(dst []Scalar, first int)) LogSource {
	return &logSource{curve: c, group: g, n: n, read: read}
}

type logSource struct {
	curve Curve
	group Group
	n     int
	read  func(dst []Scalar, first int)
}

func (s *logSource) Len() int                         { return s.n }
func (s *logSource) ReadLogs(dst []Scalar, first int) { s.read(dst, first) }

func (s *logSource) ReadPoints(dst []byte, first int) error {
	size := s.curve.PointSize(s.group)
	if err := checkRead(len(dst), size, first, s.n); err != nil {
		return err
	}
	logs := make([]Scalar, len(dst)/size)
	s.read(logs, first)
	s.curve.group(s.group).MulGenerator(dst, logs)
	return nil
}

// ValidateSource returns an error if source is nil, or is a [Points] that does
// not hold whole points of g. It reads no point.
func (c Curve) ValidateSource(g Group, source PointSource) error {
	if v := reflect.ValueOf(source); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return errors.New("it has no point source")
	}
	if p, ok := source.(*Points); ok {
		source = *p
	}
	p, ok := source.(Points)
	switch {
	case ok && (p.Curve != c || p.Group != g):
		return fmt.Errorf("its points are in %v on %v, not %v on %v", p.Group, p.Curve, g, c)
	case ok && len(p.Data)%c.PointSize(g) != 0:
		return fmt.Errorf("%d bytes are no whole number of points", len(p.Data))
	}
	return nil
}
