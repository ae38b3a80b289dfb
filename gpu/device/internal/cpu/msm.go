// Package cpu runs splits, MSMs and elementwise arithmetic on the host.
package cpu

import (
	"context"
	"math/bits"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// batch is how many terms are gathered and summed at once. It bounds the
// working memory, and how long a cancellation waits.
const batch = 1 << 21

// WorkingBytes bounds the heap that an MSM over so many terms uses: for each
// term of a batch a gathered point, its scalar and index, and its digits.
func WorkingBytes(c curve.Curve, terms int) int64 {
	const digits = 64
	return int64(min(terms, batch)) * int64(c.PointSize(curve.G2)+arith.ScalarSize+8+digits)
}

// Class is a set of variables, as a bit for each. Nil is every variable.
type Class []uint64

// Count returns the size of a class that is not nil.
func (c Class) Count() int {
	n := 0
	for _, word := range c {
		n += bits.OnesCount64(word)
	}
	return n
}

// Split finds the ones of a witness, and the rest that are not zero.
func Split(witness []curve.Scalar) (ones, rest Class) {
	words := (len(witness) + 63) / 64
	ones, rest = make(Class, words), make(Class, words)
	arith.Parallel(words, 256, func(lo, hi int) {
		for v := 64 * lo; v < min(64*hi, len(witness)); v++ {
			if s := &witness[v]; s[0]>>1|s[1]|s[2]|s[3] != 0 {
				rest[v/64] |= 1 << (v % 64)
			} else {
				ones[v/64] |= s[0] << (v % 64)
			}
		}
	})
	return ones, rest
}

// Query is a point set whose points are in memory.
type Query struct {
	Points curve.Points
	First  int
	Mask   []uint64
	// Mapped says that the points lie in a file, which may be cut short.
	Mapped bool
}

// each calls sum with batches of the class's variables that have a point, and
// those points' indices, and adds up the results.
func (q Query) each(ctx context.Context, class Class, sum func(variables, indices []uint32) []byte) (curve.Point, error) {
	c, g := q.Points.Curve, q.Points.Group
	total, count := c.Infinity(g), q.Points.Len()
	variables, indices := make([]uint32, 0, min(count, batch)), make([]uint32, 0, min(count, batch))
	for v, i := q.First, 0; i < count; {
		variables, indices = variables[:0], indices[:0]
		for ; i < count && len(indices) < batch; v++ {
			if q.Mask != nil && q.Mask[v/64]>>(v%64)&1 == 0 {
				continue
			}
			if class == nil || class[v/64]>>(v%64)&1 != 0 {
				variables, indices = append(variables, uint32(v)), append(indices, uint32(i))
			}
			i++
		}
		if err := context.Cause(ctx); err != nil || len(indices) == 0 {
			return total, err
		}
		var bytes []byte
		if err := inputfile.Guard(func() error { // the points may lie in a file that is cut short
			bytes = sum(variables, indices)
			return nil
		}); err != nil {
			return total, err
		}
		part, err := c.PointFromBytes(g, bytes)
		if err != nil {
			return total, err
		}
		total = total.Add(part)
	}
	return total, nil
}

func (q Query) group() arith.Group { return arith.ID(q.Points.Curve).Group(int(q.Points.Group)) }

// Sum adds up the points of the class's variables.
func (q Query) Sum(ctx context.Context, class Class) (curve.Point, error) {
	return q.each(ctx, class, func(_, indices []uint32) []byte { return q.group().SumAt(q.Points.Data, indices) })
}

// MSM adds up the points of the class's variables times their plain values.
func (q Query) MSM(ctx context.Context, class Class, values []curve.Scalar) (curve.Point, error) {
	return q.each(ctx, class, func(variables, indices []uint32) []byte {
		points, last := q.Points, len(variables)-1
		if run := points.Slice(int(indices[0]), int(indices[last])+1); run.Len() == len(indices) && !q.Mapped {
			points, indices = run, nil
		}
		if run := values[variables[0] : variables[last]+1]; len(run) == len(variables) {
			return q.group().MSM(points.Data, indices, run)
		}
		scalars := make([]curve.Scalar, len(variables))
		defer clear(scalars)
		arith.Parallel(len(scalars), 4096, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				scalars[i] = values[variables[i]]
			}
		})
		return q.group().MSM(points.Data, indices, scalars)
	})
}
