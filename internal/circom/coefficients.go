package circom

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/hostmem"
)

// A zkey's coefficient section is a count and then entries in any order: the
// matrix (0 for A, 1 for B), the row, the column and the value.
const (
	entrySize  = 12 + arith.ScalarSize
	entryGrain = 1 << 14
)

// parseCoefficients sorts the entries into rows, stably, on every processor. That is
// quicker than finding the result in a cache, which would have to hash the section first.
func parseCoefficients(body []byte, domainSize int) (a, b *curve.Matrix, err error) {
	c := &cursor{rest: body}
	n := c.uint32()
	if c.short || len(c.rest) != n*entrySize {
		return nil, nil, fmt.Errorf("%s has %d bytes, but its %d entries need %d",
			zkeyFormat.describe(zkeyCoefficients), len(body), n, 4+n*entrySize)
	}
	pieces := slices.Collect(slices.Chunk(c.rest, entryGrain*entrySize))

	before := make([][2]int, len(pieces)+1) // how many entries of each matrix the earlier pieces have
	if err := arith.TryParallel(len(pieces), 1, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			for at := 0; at < len(pieces[i]); at += entrySize {
				matrix, row := le.Uint32(pieces[i][at:]), le.Uint32(pieces[i][at+4:])
				if matrix > 1 || int(row) >= domainSize {
					return fmt.Errorf("coefficient %d is in row %d of matrix %d, but there are 2 matrices of %d rows", i*entryGrain+at/entrySize, row, matrix, domainSize)
				}
				before[i+1][matrix]++
			}
		}
		return nil
	}); err != nil {
		return nil, nil, err
	}
	var sides [2]side
	for matrix := range sides {
		for i := range pieces {
			before[i+1][matrix] += before[i][matrix]
		}
		sides[matrix] = newSide(before[len(pieces)][matrix])
	}
	arith.Parallel(len(pieces), 1, func(lo, hi int) {
		next := before[lo]
		for _, piece := range pieces[lo:hi] {
			for entry := range slices.Chunk(piece, entrySize) {
				s, i := &sides[entry[0]&1], &next[entry[0]&1]
				s.rows[*i], s.Columns[*i], s.Values[*i] = le.Uint32(entry[4:]), le.Uint32(entry[8:]), arith.Scalars(entry[12:])[0]
				*i++
			}
		}
	})
	rows := max(sides[0].sort(), sides[1].sort())
	return sides[0].matrix(rows), sides[1].matrix(rows), nil
}

// side is a matrix without offsets, which has the row of each entry instead.
type side struct {
	curve.Matrix
	rows []uint32
}

func newSide(entries int) side {
	return side{curve.Matrix{Columns: hostmem.Make[uint32](entries), Values: hostmem.Make[curve.Scalar](entries)}, hostmem.Make[uint32](entries)}
}

// sort returns the number of rows. The entries of snarkjs's keys are in order already.
func (s *side) sort() int {
	if len(s.rows) == 0 {
		return 0
	}
	var unsorted atomic.Bool
	arith.Parallel(len(s.rows)-1, entryGrain, func(lo, hi int) {
		if !slices.IsSorted(s.rows[lo : hi+1]) {
			unsorted.Store(true)
		}
	})
	if unsorted.Load() {
		sorted, next := newSide(len(s.rows)), make([]uint32, slices.Max(s.rows)+2)
		for _, row := range s.rows {
			next[row+1]++
		}
		for row := range len(next) - 1 {
			next[row+1] += next[row]
		}
		for from, row := range s.rows {
			to := next[row]
			sorted.rows[to], sorted.Columns[to], sorted.Values[to] = row, s.Columns[from], s.Values[from]
			next[row]++
		}
		*s = sorted
	}
	return int(s.rows[len(s.rows)-1]) + 1
}

// matrix needs the entries in order.
func (s *side) matrix(rows int) *curve.Matrix {
	m := s.Matrix
	m.Offsets = hostmem.Make[uint32](rows + 1)
	arith.Parallel(len(m.Offsets), entryGrain, func(lo, hi int) {
		at, _ := slices.BinarySearch(s.rows, uint32(lo))
		for row := lo; row < hi; row++ {
			for at < len(s.rows) && int(s.rows[at]) < row {
				at++
			}
			m.Offsets[row] = uint32(at)
		}
	})
	return &m
}

func coefficientSection(a, b *curve.Matrix) section {
	n := len(a.Columns) + len(b.Columns)
	return section{zkeyCoefficients, 4 + n*entrySize, func(out io.Writer) error {
		w := bufio.NewWriterSize(out, 1<<16) // it keeps the first error for Flush
		_, _ = w.Write(appendUint32s(nil, n))
		for i, m := range []*curve.Matrix{a, b} {
			for row := range m.Rows() {
				_, _ = w.Write(appendRow(w.AvailableBuffer(), i, m, row))
			}
		}
		return w.Flush()
	}}
}

func appendRow(entries []byte, matrix int, m *curve.Matrix, row int) []byte {
	for k := m.Offsets[row]; k < m.Offsets[row+1]; k++ {
		entries = append(appendUint32s(entries, matrix, row, int(m.Columns[k])), arith.Bytes(m.Values[k:k+1])...)
	}
	return entries
}
