package plonk

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/hostmem"
)

// A Circuit is a table with a row for each point of its domain. On every row,
//
//	Ql·l + Qr·r + Qm·l·r + Qo·o + Qk + Σ Qcpᵢ·πᵢ + PI = 0
//
// where PI has the public inputs in its first rows, and the hash of each commitment in that commitment's row.
type Circuit struct {
	Curve  curve.Curve
	Domain curve.Domain
	// Wires counts them all, and Public those that come first. Rows counts the rows before the padding.
	Wires, Public, Rows int
	// Cells has the wires of l, r and o. A cell that is not used has wire 0.
	Cells [3][]uint32
	// Selectors has Ql, Qr, Qm, Qo and Qk, as indices into Coefficients.
	Selectors    [5][]uint32
	Coefficients []curve.Scalar
	Commitments  []Commitment
}

// A Commitment binds some wires while the circuit is being solved (BSB22). Its Qcp is 1 on the Rows, in
// ascending order, and its π is -Ql·l there. Its hash goes into Row.
type Commitment struct {
	Rows []uint32
	Row  int
}

// The fixed polynomials, in the order of the transcript. Each commitment's selector follows them.
const (
	s1 = iota
	s2
	s3
	ql
	qr
	qm
	qo
	qk
	qcp
)

// mostLogSize keeps the quotient within the longest vector that a device has.
const mostLogSize = 28

func (c *Circuit) fixedCount() int { return qcp + len(c.Commitments) }

// check finds what would make the prover read outside its memory. Any other damage gives a proof that does not verify.
func (c *Circuit) check() error {
	n := c.Domain.Size()
	_, hasCosets := c.cosetRoot()
	switch {
	case c.Domain.LogSize < 1 || c.Domain.LogSize > mostLogSize || !hasCosets:
		return fmt.Errorf("PLONK cannot prove a circuit of 2^%d rows on %v", c.Domain.LogSize, c.Curve)
	case c.Public < 0 || c.Public > min(c.Wires, c.Rows) || c.Rows < 1 || c.Rows > n:
		return errors.New("the circuit's counts make no sense")
	case slices.ContainsFunc(slices.Concat(c.Cells[:], c.Selectors[:]), func(column []uint32) bool { return len(column) != n }):
		return errors.New("a column of the circuit is not as long as its domain")
	case slices.ContainsFunc(c.Cells[:], func(column []uint32) bool { return int(slices.Max(column)) >= c.Wires }):
		return errors.New("the circuit names a wire that it lacks")
	}
	for _, k := range c.Commitments {
		if k.Row < 0 || k.Row >= c.Rows || !slices.IsSorted(k.Rows) || len(k.Rows) > 0 && int(slices.Max(k.Rows)) >= c.Rows {
			return errors.New("a commitment names a row that the circuit lacks")
		}
	}
	return nil
}

// cosetRoot returns a primitive root of unity of order 4n. The domain's shift generates the field.
func (c *Circuit) cosetRoot() (curve.Scalar, bool) {
	fr := arith.ID(c.Curve).Fr()
	root, exists := fr.RootOfUnity(c.Domain.Shift[0], c.Domain.LogSize+2)
	return fr.FromMontgomery(root), exists
}

// fixedTables returns the values of each fixed polynomial on the domain.
func (c *Circuit) fixedTables() []device.Table {
	tables, n := make([]device.Table, c.fixedCount()), c.Domain.Size()
	names, factors := c.cellNames()
	for j, indices := range slices.Collect(slices.Chunk(c.permutation(), n)) {
		tables[s1+j] = device.Table{Indices: indices, Values: names, Factors: factors}
	}
	for j, indices := range c.Selectors {
		tables[ql+j] = device.Table{Indices: indices, Values: c.Coefficients}
	}
	for i, k := range c.Commitments {
		tables[qcp+i] = device.Table{Indices: hostmem.Make[uint32](n), Values: []curve.Scalar{{}, one}}
		for _, row := range k.Rows {
			tables[qcp+i].Indices[row] = 1
		}
	}
	for i := range tables {
		tables[i].Name = fixedName(i)
	}
	return tables
}

// cellNames returns uʲ·ωⁱ for cell j·n + i, as a [device.Table] has the product of two lists.
func (c *Circuit) cellNames() (values, factors []curve.Scalar) {
	f, width := fieldOf(c.Curve), 1<<(c.Domain.LogSize/2)
	factors = make([]curve.Scalar, width)
	f.Powers(factors, f.One(), f.ToMontgomery(c.Domain.Root))
	for j := range 3 {
		column := make([]curve.Scalar, c.Domain.Size()/width)
		f.Powers(column, f.pow(c.Domain.Shift, j), f.ToMontgomery(f.pow(c.Domain.Root, width)))
		values = append(values, column...)
	}
	return values, factors
}

// permutation sends each cell to the one before it that has the same wire, and a wire's first cell to its last. Every
// processor passes over all the cells, and links those of its own wires.
func (c *Circuit) permutation() []uint32 {
	n := c.Domain.Size()
	before, first, last := hostmem.Make[uint32](3*n), hostmem.Make[uint32](c.Wires), hostmem.Make[uint32](c.Wires)
	arith.Parallel(c.Wires, max(c.Wires/runtime.GOMAXPROCS(0), 1<<14), func(lo, hi int) {
		for j, column := range c.Cells {
			for i, wire := range column {
				if uint(int(wire)-lo) >= uint(hi-lo) {
					continue
				}
				cell := uint32(j*n + i)
				if last[wire] == 0 {
					first[wire] = cell
				}
				before[cell], last[wire] = last[wire]-1, cell+1
			}
		}
		for wire := lo; wire < hi; wire++ {
			if last[wire] != 0 {
				before[first[wire]] = last[wire] - 1
			}
		}
	})
	return before
}
