package card

import (
	"slices"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
)

// longestShortRow is the most terms that one thread sums.
const longestShortRow = 64

// Matrix is a [curve.Matrix] on the card.
type Matrix struct {
	Offsets, Columns, Values cuda.Ptr
	Rows                     int
	Long                     cuda.Ptr // what LongRows returned
	LongCount                int
}

// LongRows lists the rows that a whole block sums.
func LongRows(m *curve.Matrix) []uint32 { return rowsLongerThan(longestShortRow, m.Offsets) }

func rowsLongerThan(terms uint32, offsets []uint32) (rows []uint32) {
	for row := range len(offsets) - 1 {
		if offsets[row+1]-offsets[row] > terms {
			rows = append(rows, uint32(row))
		}
	}
	return rows
}

// Product queues out = m x. out has n elements, and those past m's rows are zero.
func (k *Kernels) Product(s *cuda.Stream, out cuda.Ptr, n int, m Matrix, x cuda.Ptr) {
	s.Launch(k.shortRows, cuda.Cover(n, matrixThreads),
		u(out), u(m.Offsets), u(m.Columns), u(m.Values), u(x), u(m.Rows), u(n), longestShortRow)
	s.Launch(k.longRows, cuda.Grid{Blocks: m.LongCount, Threads: matrixThreads},
		u(out), u(m.Offsets), u(m.Columns), u(m.Values), u(x), u(m.Long))
}

// Term is Factor * X * Y, with Montgomery products. A null Y counts as one.
type Term struct {
	Factor curve.Scalar
	X, Y   cuda.Ptr
}

// Combine queues out = a + b for n elements. b is left out if its X is null.
func (k *Kernels) Combine(s *cuda.Stream, out cuda.Ptr, n int, a, b Term) {
	s.Launch(k.combine, cuda.Cover(n, vectorThreads),
		slices.Concat([]uint64{u(out), u(a.X), u(a.Y), u(b.X), u(b.Y), u(n)}, a.Factor[:], b.Factor[:])...)
}

// Reverse queues the swap of 2^logSize elements between natural and bit-reversed order.
func (k *Kernels) Reverse(s *cuda.Stream, data cuda.Ptr, logSize int) {
	s.Launch(k.reverse, cuda.Cover(1<<logSize, vectorThreads), u(data), u(logSize))
}
