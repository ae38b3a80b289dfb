package card

import (
	"context"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/groth16"
)

// longestShortRow is the most terms that one thread sums.
const longestShortRow = 64

// Matrix is a [groth16.Matrix] on the card.
type Matrix struct {
	Offsets, Columns, Values cuda.Ptr
	Rows                     int
	Long                     cuda.Ptr // what LongRows returned
	LongCount                int
}

// LongRows lists the rows that a whole block sums.
func LongRows(m *groth16.Matrix) []uint32 {
	var rows []uint32
	for row := range m.Rows() {
		if m.Offsets[row+1]-m.Offsets[row] > longestShortRow {
			rows = append(rows, uint32(row))
		}
	}
	return rows
}

// Quotient says where the vectors of one quotient are. A, B and C each have
// room for the domain.
type Quotient struct {
	Transforms Transforms
	A, B, C    cuda.Ptr
	// If Matrices is set, A and B are first evaluated from the Witness.
	Matrices *[2]Matrix
	Witness  cuda.Ptr
}

// Quotient leaves the plain scalars for the H points in A, after six
// transforms. It overwrites B and C.
func (l *Lane) Quotient(ctx context.Context, q Quotient) (err error) {
	defer l.finish(&err)
	t, k, s := q.Transforms, q.Transforms.Kernels, l.main
	n := 1 << t.logSize
	if q.Matrices != nil {
		l.kernel(ctx, s, "evaluate a and b", func() {
			for i, out := range []cuda.Ptr{q.A, q.B} {
				m := q.Matrices[i]
				s.Launch(k.shortRows, cuda.Cover(n, matrixThreads),
					u(out), u(m.Offsets), u(m.Columns), u(m.Values), u(q.Witness), u(m.Rows), u(n), longestShortRow)
				s.Launch(k.longRows, cuda.Grid{Blocks: m.LongCount, Threads: matrixThreads},
					u(out), u(m.Offsets), u(m.Columns), u(m.Values), u(q.Witness), u(m.Long))
			}
		})
	}
	l.kernel(ctx, s, "transforms", func() {
		// On the domain, c = a b.
		values, each := t.form == groth16.CosetValues, cuda.Cover(n, vectorThreads)
		t.Inverse(s, q.C, q.A, q.B, values)
		for _, v := range []cuda.Ptr{q.A, q.B} {
			t.Inverse(s, v, v, 0, true)
			t.Forward(s, v)
		}
		if values {
			t.Forward(s, q.C)
			s.Launch(k.quotientValues, each, u(q.A), u(q.B), u(q.C), u(n))
			return
		}
		t.Inverse(s, q.A, q.A, q.B, false)
		s.Launch(k.quotientCoefficients, each, u(q.A), u(q.C), t.table(t.unscale), u(t.scaleBits), u(n))
		if t.form == groth16.Coefficients {
			s.Launch(k.reverse, each, u(q.A), u(t.logSize))
		}
	})
	return nil
}
