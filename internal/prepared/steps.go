package prepared

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"path/filepath"
	"slices"

	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// A step writes a list of points that it computes from those of earlier steps.
type step struct {
	count  int
	inputs []*step
	write  func(ctx context.Context, out io.Writer) error
	// reversed says that the points are written in bit-reversed order.
	reversed bool

	data []byte
	file *inputfile.Mapping // nil if the data is not in one
}

// at returns point i, in the natural order.
func (s *step) at(i int) []byte {
	if s.reversed {
		i = reverseBits(i, bits.Len(uint(s.count))-1)
	}
	size := len(s.data) / s.count
	return s.data[i*size:][:size]
}

func reverseBits(i, width int) int { return int(bits.Reverse64(uint64(i)) >> (64 - width)) }

func (s *step) release() (err error) {
	if s.file != nil {
		err = s.file.Close()
	}
	s.data, s.file = nil, nil
	return err
}

func (m *maker) add(s *step) *step {
	m.steps = append(m.steps, s)
	return s
}

func (m *maker) path(i int) string { return filepath.Join(m.Dir, fmt.Sprintf("%s-%d", m.name, i)) }

// neededAfter reports whether step i is a result, or is read by a step after step done.
func (m *maker) neededAfter(i, done int) bool {
	return m.steps[i] == m.h || m.steps[i] == m.l || slices.ContainsFunc(m.steps[done+1:], func(s *step) bool { return slices.Contains(s.inputs, m.steps[i]) })
}

func (m *maker) open(i int) (err error) {
	s := m.steps[i]
	if s.file, err = inputfile.Map(m.path(i), ""); err != nil {
		return err
	}
	s.data = s.file.Data
	if len(s.data) != s.count*m.size {
		return errors.Join(errors.New("it is cut short"), s.release())
	}
	return nil
}

// resume opens what an earlier run has left, and returns the first step that is still to do.
func (m *maker) resume() int {
	for done := len(m.steps) - 1; done >= 0 && m.Dir != ""; done-- {
		complete := true
		for i := done; i >= 0 && complete; i-- {
			complete = !m.neededAfter(i, done) || m.open(i) == nil
		}
		if complete {
			return done + 1
		}
		_ = m.release() // they were only read
	}
	return 0
}

func (m *maker) release() (err error) {
	for _, s := range m.steps {
		err = errors.Join(err, s.release())
	}
	return err
}

// discard removes the results of all steps.
func (m *maker) discard() (err error) {
	for i := range m.steps {
		err = errors.Join(err, os.RemoveAll(m.path(i)))
	}
	return err
}

func (m *maker) run(ctx context.Context) error {
	first, meter := m.resume(), &meter{report: m.Progress}
	m.resumed = first > 0
	for i, s := range m.steps {
		meter.total += int64(s.count * m.size)
		if i < first {
			meter.done = meter.total
		}
	}
	for i := first; i < len(m.steps); i++ {
		if err := m.take(ctx, i, meter); err != nil {
			return err
		}
		for earlier, s := range m.steps[:i] {
			if s.data == nil || m.neededAfter(earlier, i) {
				continue
			}
			if err := s.release(); err != nil {
				return err
			}
			if m.Dir != "" {
				_ = os.Remove(m.path(earlier)) // the whole directory goes in the end
			}
		}
	}
	return nil
}

func (m *maker) take(ctx context.Context, i int, progress *meter) error {
	s := m.steps[i]
	defer func() { s.write = nil }() // which may hold long vectors
	write := func(out io.Writer) error { return s.write(ctx, io.MultiWriter(out, progress)) }
	if m.Dir == "" {
		memory := bytes.NewBuffer(hostmem.Make[byte](s.count * m.size)[:0])
		err := write(memory)
		s.data = memory.Bytes()
		return err
	}
	if err := atomicfile.Write(ctx, atomicfile.File{Path: m.path(i), Write: write}); err != nil {
		return err
	}
	return m.open(i)
}

// meter counts the bytes that the steps write.
type meter struct {
	done, total int64
	report      func(done, total int64)
}

func (m *meter) Write(p []byte) (int, error) {
	m.done += int64(len(p))
	if m.report != nil {
		m.report(m.done, m.total)
	}
	return len(p), nil
}
