package circom

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// A zkey's coefficient section is a count and then entries in any order: the
// matrix (0 for A, 1 for B), the row, the column and the value.
const (
	entrySize  = 12 + arith.ScalarSize
	entryGrain = 1 << 14
)

// parseCoefficients sorts the entries into rows, stably. The two passes over
// the file are parallel, and the counting between them touches 4 bytes of each.
func parseCoefficients(body []byte, domainSize int) (a, b *curve.Matrix, err error) {
	c := &cursor{rest: body}
	n := c.uint32()
	if c.short || len(c.rest) != n*entrySize {
		return nil, nil, fmt.Errorf("%s has %d bytes, but its %d entries need %d",
			zkeyFormat.describe(zkeyCoefficients), len(body), n, 4+n*entrySize)
	}
	entries := c.rest

	places := make([]uint32, n) // first 2*row + matrix, then the index in the matrix
	if err := arith.TryParallel(n, entryGrain, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			matrix, row := le.Uint32(entries[i*entrySize:]), le.Uint32(entries[i*entrySize+4:])
			if matrix > 1 || int(row) >= domainSize {
				return fmt.Errorf("coefficient %d is in row %d of matrix %d, but there are 2 matrices of %d rows", i, row, matrix, domainSize)
			}
			places[i] = 2*row + matrix
		}
		return nil
	}); err != nil {
		return nil, nil, err
	}
	matrices := assignPlaces(places)
	arith.Parallel(n, entryGrain, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			entry := entries[i*entrySize:][:entrySize]
			m := matrices[entry[0]&1]
			m.Columns[places[i]] = le.Uint32(entry[8:])
			m.Values[places[i]] = arith.Scalars(entry[12:])[0]
		}
	})
	return matrices[0], matrices[1], nil
}

// assignPlaces returns matrices with their offsets, and room for the entries.
func assignPlaces(places []uint32) (matrices [2]*curve.Matrix) {
	rows := 0
	if len(places) > 0 {
		rows = int(slices.Max(places)/2) + 1
	}
	// next[m][row+1] runs from the row's start to its end, which is its offset.
	next := [2][]uint32{make([]uint32, rows+2), make([]uint32, rows+2)}
	for _, p := range places {
		next[p%2][p/2+2]++
	}
	for i, offsets := range next {
		for row := range rows {
			offsets[row+2] += offsets[row+1]
		}
		n := offsets[rows+1]
		matrices[i] = &curve.Matrix{Offsets: offsets[:rows+1], Columns: make([]uint32, n), Values: make([]curve.Scalar, n)}
	}
	for i, p := range places {
		places[i] = next[p%2][p/2+1]
		next[p%2][p/2+1]++
	}
	return matrices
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
