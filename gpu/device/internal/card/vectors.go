package card

import (
	"slices"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/libcuda"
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

// Stacked describes a stack: Count vectors of Len elements, each right after the one before.
type Stacked struct {
	Ptr        cuda.Ptr
	Len, Count int
}

// ProductOptions are the bits of matrix.cuh.
type ProductOptions int

// WithoutConstant leaves out column 0. Multiply multiplies the result into the output.
const (
	WithoutConstant ProductOptions = 1 << iota
	Multiply
)

// each returns a grid with a row of blocks for each of count vectors.
func each(count int, row cuda.Grid) cuda.Grid {
	row.Rows = count
	return row
}

// Product queues out = m x for each vector of x. A result has n elements, and those past m's rows are zero.
func (k *Kernels) Product(s *libcuda.Stream, out cuda.Ptr, n int, m Matrix, x Stacked, options ProductOptions) {
	s.Launch(k.shortRows, each(x.Count, cuda.Cover(n, matrixThreads)),
		u(out), u(m.Offsets), u(m.Columns), u(m.Values), u(x.Ptr), uint64(options), u(m.Rows), u(n), longestShortRow, u(x.Len))
	s.Launch(k.longRows, each(x.Count, cuda.Grid{Blocks: m.LongCount, Threads: matrixThreads}),
		u(out), u(m.Offsets), u(m.Columns), u(m.Values), u(x.Ptr), uint64(options), u(m.Long), u(n), u(x.Len))
}

// Stack queues the copying of vectors of n elements into a stack, or else out of it.
func (k *Kernels) Stack(s *libcuda.Stream, stack cuda.Ptr, n int, vectors []cuda.Ptr, inwards bool) {
	const most = 12 // as in stack.cuh
	for some := range slices.Chunk(vectors, most) {
		arguments := [3 + most]uint64{u(stack), u(n), flag(inwards)}
		for i, v := range some {
			arguments[3+i] = u(v)
		}
		s.Launch(k.stack, each(len(some), cuda.Cover(n, vectorThreads)), arguments[:]...)
		stack = stack.Add(int64(len(some)*n) * arith.ScalarSize)
	}
}

// Term is Factor * X * Y, with Montgomery products. A null Y counts as one.
type Term struct {
	Factor curve.Scalar
	X, Y   cuda.Ptr
}

// Combine queues out = a + b for n elements. b is left out if its X is null.
func (k *Kernels) Combine(s *libcuda.Stream, out cuda.Ptr, n int, a, b Term) {
	s.Launch(k.combine, cuda.Cover(n, vectorThreads),
		slices.Concat([]uint64{u(out), u(a.X), u(a.Y), u(b.X), u(b.Y), u(n)}, a.Factor[:], b.Factor[:])...)
}

// Reverse queues the swap between natural and bit-reversed order, for a stack of count vectors.
func (k *Kernels) Reverse(s *libcuda.Stream, data cuda.Ptr, logSize, count int) {
	s.Launch(k.reverse, each(count, cuda.Cover(1<<logSize, vectorThreads)), u(data), u(logSize))
}
