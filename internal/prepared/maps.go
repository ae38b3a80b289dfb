package prepared

import (
	"context"
	"io"

	"github.com/sourcegraph/conc/stream"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// onDevice calls work with a slot. It is not traced.
func (m *maker) onDevice(ctx context.Context, work func(context.Context, *device.Slot) error) error {
	return m.resident.Do(trace.ContextWithSpanContext(ctx, trace.SpanContext{}), "map points", work)
}

func (m *maker) list(points []byte) curve.Points {
	return curve.Points{Curve: m.key.Curve, Group: curve.G1, Data: points}
}

// read adds a step that copies a source, and pads it with infinities to so many points.
func (m *maker) read(source curve.PointSource, count int) *step {
	source = m.backend.Accelerate(m.key.Curve, curve.G1, source)
	return m.add(&step{count: count, write: func(ctx context.Context, out io.Writer) error {
		if err := copyPoints(ctx, out, source, m.size); err != nil {
			return err
		}
		_, err := out.Write(make([]byte, (count-source.Len())*m.size))
		return err
	}})
}

func copyPoints(ctx context.Context, out io.Writer, source curve.PointSource, size int) error {
	return binfile.EachBatch(source, size, 1<<18, func(points []byte) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		_, err := out.Write(points)
		return err
	})
}

// join adds a step that puts the points of others one after another, each in its natural order.
func (m *maker) join(parts ...*step) *step {
	return m.add(&step{count: len(parts) * m.n, inputs: parts, write: func(_ context.Context, out io.Writer) error {
		for i := range len(parts) * m.n {
			if _, err := out.Write(parts[i/m.n].at(i % m.n)); err != nil {
				return err
			}
		}
		return nil
	}})
}

// transform adds the steps for out[k] = Σ factor(i) · in[i] · root^(i k). root and the factors are
// in Montgomery form.
//
// Each step is a pass that transforms the top bits of the index, and moves them to the bottom.
// So it writes in order, and only what the device works on at once need be in memory.
func (m *maker) transform(in *step, root curve.Scalar, factor func(i int) curve.Scalar) *step {
	logN := m.key.Domain.LogSize
	for done, left := 0, max((logN+passBits-1)/passBits, 1); left > 0; left-- {
		width := (logN - done + left - 1) / left
		in = m.pass(in, root, factor, done, width)
		done += width
	}
	in.reversed = true
	return in
}

// passBits is the most bits of one pass. The smallest scratch area holds 2^passBits points.
const passBits = 9

func (m *maker) pass(in *step, root curve.Scalar, factor func(int) curve.Scalar, done, width int) *step {
	fr, block, blocks, chunk := m.fr, 1<<width, m.n>>width, min(m.mapped, m.n)
	gather := func(points []byte, scalars []curve.Scalar, first int) {
		arith.Parallel(chunk/block, 1, func(lo, hi int) {
			for b := lo; b < hi; b++ {
				own, j := scalars[b*block:][:block], first+b
				// The twiddles follow from the frequency that the earlier passes have left in the low bits.
				fr.Powers(own, curve.Scalar{1}, fr.Exp(root, uint64(reverseBits(j, done)*(blocks>>done))))
				for t := range own {
					copy(points[(b*block+t)*m.size:], in.at(j+t*blocks))
					if done == 0 {
						own[t] = fr.FromMontgomery(factor(j + t*blocks))
					}
				}
			}
		})
	}
	return m.add(&step{count: m.n, inputs: []*step{in}, write: func(ctx context.Context, out io.Writer) error {
		roots := make([]curve.Scalar, block/2)
		fr.Powers(roots, curve.Scalar{1}, fr.Exp(root, uint64(blocks)))
		// While the device works on one chunk, the next is gathered and the last is written.
		const underWay = 3
		chunks, failed := stream.New().WithMaxGoroutines(underWay), make(chan error, 1)
		for first := 0; first < blocks && len(failed) == 0; first += chunk / block {
			chunks.Go(func() stream.Callback {
				points, scalars := hostmem.Make[byte](chunk*m.size), hostmem.Make[curve.Scalar](chunk)
				err := inputfile.Guard(func() error {
					gather(points, scalars, first)
					return m.onDevice(ctx, func(ctx context.Context, slot *device.Slot) error {
						return slot.TransformPoints(ctx, m.list(points), scalars, roots)
					})
				})
				return func() {
					if err == nil && len(failed) == 0 {
						_, err = out.Write(points)
					}
					if err != nil && len(failed) == 0 {
						failed <- err
					}
				}
			})
		}
		chunks.Wait()
		close(failed)
		return <-failed
	}})
}

// combine adds a step whose points are sums of products. terms calls add for each term of the
// points from lo up to hi, in order, and end after the last term of each.
func (m *maker) combine(count int, inputs []*step, terms func(lo, hi int, s *summer)) *step {
	const piece = 1 << 14
	return m.add(&step{count: count, inputs: inputs, write: func(ctx context.Context, out io.Writer) error {
		s := &summer{maker: m, ctx: ctx, out: out}
		for lo := 0; lo < count && s.err == nil; lo += piece {
			terms(lo, min(lo+piece, count), s)
		}
		s.flush()
		return s.err
	}})
}

const longestSegment = 32

// A summer collects terms until the device has enough to work on, and writes their sums.
// It cuts a long sum into segments, whose sums the host adds up.
type summer struct {
	*maker
	ctx context.Context
	out io.Writer
	err error

	points   []byte
	scalars  []curve.Scalar
	ends     []uint32 // of the segments
	finishes []bool   // whether each is the last of its sum
	open     int      // the terms after the last segment
	partial  []byte   // the sum of the segments so far of an unfinished sum, if it has any
}

// add adds k * point, for a plain k.
func (s *summer) add(point []byte, k curve.Scalar) {
	if k.IsZero() {
		return
	}
	if s.open == longestSegment {
		s.cut(false)
	}
	s.points, s.scalars, s.open = append(s.points, point...), append(s.scalars, k), s.open+1
}

func (s *summer) end() { s.cut(true) }

func (s *summer) cut(finishes bool) {
	s.ends, s.finishes, s.open = append(s.ends, uint32(len(s.scalars))), append(s.finishes, finishes), 0
	if max(len(s.scalars), len(s.ends)) > s.mapped-longestSegment {
		s.flush()
	}
}

func (s *summer) flush() {
	group, sums := arith.ID(s.key.Curve).Group(int(curve.G1)), make([]byte, len(s.ends)*s.size)
	if s.err == nil && len(s.ends) > 0 {
		s.err = s.onDevice(s.ctx, func(ctx context.Context, slot *device.Slot) error {
			return slot.SumProducts(ctx, s.list(sums), s.list(s.points), s.scalars, s.ends)
		})
	}
	for i := 0; i < len(s.ends) && s.err == nil; i++ {
		sum := sums[i*s.size:][:s.size]
		if s.partial != nil {
			sum = group.Add(s.partial, sum)
		}
		s.partial = sum
		if s.finishes[i] {
			_, s.err = s.out.Write(sum)
			s.partial = nil
		}
	}
	s.points, s.scalars, s.ends, s.finishes = s.points[:0], s.scalars[:0], s.ends[:0], s.finishes[:0]
}
