package prepared

import (
	"context"
	"io"

	"github.com/sourcegraph/conc/stream"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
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

// underWay is how many chunks are worked on at once. While the device has some, others are gathered or written.
const underWay = 8

// inChunks produces the chunks of count things at once, and writes them in order.
func inChunks(ctx context.Context, out io.Writer, count, chunk int, produce func(lo, hi int) ([]byte, error)) error {
	chunks, failed := stream.New().WithMaxGoroutines(underWay), make(chan error, 1)
	for lo := 0; lo < count && len(failed) == 0; lo += chunk {
		chunks.Go(func() stream.Callback {
			var data []byte
			err := context.Cause(ctx)
			if err == nil {
				err = inputfile.Guard(func() (err error) {
					data, err = produce(lo, min(lo+chunk, count))
					return err
				})
			}
			return func() {
				if err == nil && len(failed) == 0 {
					_, err = out.Write(data)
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
}

const copiedAtOnce = 1 << 18

// copyPoints writes a source's points, and then infinities up to so many.
func copyPoints(ctx context.Context, out io.Writer, source curve.PointSource, count, size int) error {
	return inChunks(ctx, out, count, copiedAtOnce, func(lo, hi int) ([]byte, error) {
		points := hostmem.Make[byte]((hi - lo) * size)
		return points, source.ReadPoints(points[:(min(hi, source.Len())-lo)*size], lo)
	})
}

// read adds a step that copies the key's H, with a point for each row.
func (m *maker) read() *step {
	source := m.backend.Accelerate(m.key.Curve, curve.G1, m.key.H)
	return m.add(&step{count: m.n, reversed: m.key.Form == groth16.ReversedCoefficients, write: func(ctx context.Context, out io.Writer) error {
		return copyPoints(ctx, out, source, m.n, m.size)
	}})
}

// join adds a step that puts the points of others one after another, each in its natural order.
func (m *maker) join(parts ...*step) *step {
	return m.add(&step{count: len(parts) * m.n, inputs: parts, write: func(ctx context.Context, out io.Writer) error {
		return inChunks(ctx, out, len(parts)*m.n, copiedAtOnce, func(lo, hi int) ([]byte, error) {
			points := hostmem.Make[byte]((hi - lo) * m.size)[:0]
			for i := lo; i < hi; i++ {
				points = append(points, parts[i/m.n].at(i%m.n)...)
			}
			return points, nil
		})
	}})
}

// transform adds the steps for out[k] = constant · Σ factor(i) · in[i] · root^(i k), all in Montgomery form.
// Small factors cost little, and the constant joins the last pass's twiddles.
//
// Each step is a pass that transforms the top bits of the index, and moves them to the bottom.
// So it writes in order, and only what the device works on at once need be in memory.
func (m *maker) transform(in *step, root, constant curve.Scalar, factor func(i int) curve.Scalar) *step {
	logN := m.key.Domain.LogSize
	for done, left := 0, max((logN+passBits-1)/passBits, 1); left > 0; left-- {
		width, first := (logN-done+left-1)/left, curve.Scalar{1}
		if left == 1 {
			first = m.fr.FromMontgomery(constant)
		}
		in = m.pass(in, root, first, factor, done, width)
		done += width
	}
	in.reversed = true
	return in
}

// passBits is the most bits of one pass. The smallest scratch area holds 2^passBits points.
const passBits = 9

func (m *maker) pass(in *step, root, constant curve.Scalar, factor func(int) curve.Scalar, done, width int) *step {
	fr, block, blocks := m.fr, 1<<width, m.n>>width
	return m.add(&step{count: m.n, inputs: []*step{in}, write: func(ctx context.Context, out io.Writer) error {
		roots := make([]curve.Scalar, block/2)
		fr.Powers(roots, curve.Scalar{1}, fr.Exp(root, uint64(blocks)))
		return inChunks(ctx, out, blocks, m.mapped/block, func(first, end int) ([]byte, error) {
			points, scalars := hostmem.Make[byte]((end-first)*block*m.size), hostmem.Make[curve.Scalar]((end-first)*block)
			arith.Parallel(end-first, 1, func(lo, hi int) {
				for b := lo; b < hi; b++ {
					own, j := scalars[b*block:][:block], first+b
					// The twiddles follow from the frequency that the earlier passes have left in the low bits.
					fr.Powers(own, constant, fr.Exp(root, uint64(reverseBits(j, done)*(blocks>>done))))
					for t := range own {
						copy(points[(b*block+t)*m.size:], in.at(j+t*blocks))
					}
					for t := 0; t < block && done == 0; t++ {
						own[t] = fr.Mul(own[t], factor(j+t*blocks))
					}
				}
			})
			return points, m.onDevice(ctx, func(ctx context.Context, slot *device.Slot) error {
				return slot.TransformPoints(ctx, m.list(points), scalars, roots)
			})
		})
	}})
}

// combine adds a step whose points are sums of products. terms calls add for each term of the
// points from lo up to hi, in order, and end after the last term of each. It is called for several ranges at once.
func (m *maker) combine(count int, inputs []*step, terms func(lo, hi int, s *summer)) *step {
	return m.add(&step{count: count, inputs: inputs, write: func(ctx context.Context, out io.Writer) error {
		return inChunks(ctx, out, count, min(m.mapped/2, max(count/underWay, 1<<14)), func(lo, hi int) ([]byte, error) {
			room := min(m.mapped, 2*(hi-lo))
			s := &summer{
				maker: m, ctx: ctx, sums: hostmem.Make[byte]((hi - lo) * m.size)[:0],
				points: hostmem.Make[byte](room * m.size)[:0], scalars: hostmem.Make[curve.Scalar](room)[:0],
			}
			terms(lo, hi, s)
			s.flush()
			return s.sums, s.err
		})
	}})
}

// A summer collects terms until the device has enough to work on, and keeps their sums.
type summer struct {
	*maker
	ctx  context.Context
	sums []byte
	err  error

	points  []byte
	scalars []curve.Scalar
	ends    []uint32
}

// add adds k * point, for a plain k.
func (s *summer) add(point []byte, k curve.Scalar) {
	if k.IsZero() {
		return
	}
	if len(s.scalars) == s.mapped { // what there is of this sum becomes its first term
		s.end()
		s.flush()
		last := len(s.sums) - s.size
		s.add(s.sums[last:], curve.Scalar{1})
		s.sums = s.sums[:last]
	}
	s.points, s.scalars = append(s.points, point...), append(s.scalars, k)
}

func (s *summer) end() { s.ends = append(s.ends, uint32(len(s.scalars))) }

func (s *summer) flush() {
	done := len(s.sums)
	s.sums = s.sums[:done+len(s.ends)*s.size]
	if s.err == nil {
		s.err = s.onDevice(s.ctx, func(ctx context.Context, slot *device.Slot) error {
			return slot.SumProducts(ctx, s.list(s.sums[done:]), s.list(s.points), s.scalars, s.ends)
		})
	}
	s.points, s.scalars, s.ends = s.points[:0], s.scalars[:0], s.ends[:0]
}
