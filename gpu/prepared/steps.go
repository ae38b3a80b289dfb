package prepared

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"path/filepath"
	"slices"

	"github.com/provegraph/provegraph/internal/atomicfile"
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

// plan is a list of steps, whose last two are the prepared H and L.
type plan struct {
	Options
	name  string // of the files, which differs for any other key or plan
	size  int    // of a point
	steps []*step

	resumed bool // some steps are an earlier run's
}

func (p *plan) add(s *step) *step {
	p.steps = append(p.steps, s)
	return s
}

func (p *plan) path(i int) string { return filepath.Join(p.Dir, fmt.Sprintf("%s-%d", p.name, i)) }

// neededAfter reports whether step i is a result, or is read by a step after step done.
func (p *plan) neededAfter(i, done int) bool {
	return i >= len(p.steps)-2 || slices.ContainsFunc(p.steps[done+1:], func(s *step) bool { return slices.Contains(s.inputs, p.steps[i]) })
}

func (p *plan) open(i int) (err error) {
	s := p.steps[i]
	if s.file, err = inputfile.Map(p.path(i), ""); err != nil {
		return err
	}
	if s.data = s.file.Data; len(s.data) != s.count*p.size {
		return errors.Join(errors.New("it is cut short"), s.release())
	}
	return nil
}

// resume opens what an earlier run has left, and returns the first step that is still to do.
func (p *plan) resume() int {
	for done := len(p.steps) - 1; done >= 0 && p.Dir != ""; done-- {
		complete := true
		for i := done; i >= 0 && complete; i-- {
			complete = !p.neededAfter(i, done) || p.open(i) == nil
		}
		if complete {
			return done + 1
		}
		_ = p.release() // they were only read
	}
	return 0
}

func (p *plan) release() (err error) {
	for _, s := range p.steps {
		err = errors.Join(err, s.release())
	}
	return err
}

// discard removes the results of all steps.
func (p *plan) discard() (err error) {
	for i := range p.steps {
		err = errors.Join(err, os.RemoveAll(p.path(i)))
	}
	return err
}

func (p *plan) run(ctx context.Context) error {
	first, meter := p.resume(), &meter{report: p.Progress}
	p.resumed = first > 0
	for i, s := range p.steps {
		if meter.total += int64(s.count * p.size); i < first {
			meter.done = meter.total
		}
	}
	for i := first; i < len(p.steps); i++ {
		if err := p.take(ctx, i, meter); err != nil {
			return err
		}
		for earlier, s := range p.steps[:i] {
			if s.data == nil || p.neededAfter(earlier, i) {
				continue
			}
			if err := s.release(); err != nil {
				return err
			}
			if p.Dir != "" {
				_ = os.Remove(p.path(earlier)) // the whole directory goes in the end
			}
		}
	}
	return nil
}

func (p *plan) take(ctx context.Context, i int, m *meter) error {
	s := p.steps[i]
	write := func(out io.Writer) error {
		buffer := bufio.NewWriterSize(io.MultiWriter(out, m), 1<<20)
		return cmp.Or(inputfile.Guard(func() error { return s.write(ctx, buffer) }), buffer.Flush())
	}
	if p.Dir == "" {
		memory := bytes.NewBuffer(make([]byte, 0, s.count*p.size))
		err := write(memory)
		s.data = memory.Bytes()
		return err
	}
	if err := atomicfile.Write(ctx, atomicfile.File{Path: p.path(i), Write: write}); err != nil {
		return err
	}
	return p.open(i)
}

// meter counts the bytes that the steps write.
type meter struct {
	done, total int64
	report      func(done, total int64)
}

func (m *meter) Write(p []byte) (int, error) {
	if m.done += int64(len(p)); m.report != nil {
		m.report(m.done, m.total)
	}
	return len(p), nil
}
