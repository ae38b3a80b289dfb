package card

import (
	"slices"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/libcuda"
)

const (
	nttTileBits = 10 // as in ntt.cuh
	// passStages leaves a tile two neighbouring columns, which is as narrow as
	// a read of device memory can be without waste.
	passStages = nttTileBits - 1
)

// Domain is the plan of a domain's transforms, with the tables that they read.
type Domain struct {
	logSize int
	passes  []pass // from the top bits down

	// Table holds all the tables, which start at these indices.
	Table         []curve.Scalar
	roots, powers int
	scales        [Derivative + 1]int
}

// Scale is what an inverse transform multiplies its sums by.
type Scale int

// For coefficient i, the factors are 1/n, shift^i/n, 1/(n shift^i), 1 and i/n.
const (
	Exact Scale = iota
	ToCoset
	FromCoset
	Unscaled
	Derivative
)

type pass struct{ below, stages int }

// NewDomain plans the transforms and computes their tables, which have about
// n / 512 entries.
func NewDomain(c curve.Curve, domain curve.Domain) *Domain {
	logN, n := domain.LogSize, domain.Size()
	d := &Domain{logSize: logN}
	count := 1
	if logN > nttTileBits {
		count = (logN + passStages - 1) / passStages
	}
	for below := logN; count > 0; count-- {
		stages := (below + count - 1) / count
		below -= stages
		d.passes = append(d.passes, pass{below, stages})
	}

	fr := arith.ID(c).Fr()
	root, shift, one := fr.ToMontgomery(domain.Root), fr.ToMontgomery(domain.Shift), fr.One()
	powers := func(first, ratio curve.Scalar, log int) []curve.Scalar {
		table := make([]curve.Scalar, 1<<log)
		fr.Powers(table, first, ratio)
		return table
	}
	add := func(table []curve.Scalar) int {
		d.Table = append(d.Table, table...)
		return len(d.Table) - len(table)
	}

	tile, top := min(logN, nttTileBits), d.passes[0].stages
	d.roots = add(powers(one, fr.Exp(root, uint64(n>>tile)), tile))
	d.powers = add(slices.Concat(powers(one, root, top), powers(one, fr.Exp(root, 1<<top), logN-top)))
	overN := fr.Inverse(fr.ToMontgomery(curve.Scalar{uint64(n)}))
	for scale, ratio := range [...]curve.Scalar{Exact: one, ToCoset: shift, FromCoset: fr.Inverse(shift)} {
		factors := arith.ReversedPowers(fr, logN, overN, ratio)
		d.scales[scale] = add(slices.Concat(factors.Low, factors.High))
	}
	terms := arith.ReversedMultiples(fr, logN, overN)
	d.scales[Derivative] = add(slices.Concat(terms.Low, terms.High))
	return d
}

// Transforms queues a domain's transforms, with its Table at Tables.
type Transforms struct {
	*Domain
	Kernels *Kernels
	Tables  cuda.Ptr
	Count   int // of the vectors in each stack
}

func (t Transforms) table(index int) uint64 { return u(t.Tables.Add(int64(index) * arith.ScalarSize)) }

func (t Transforms) grid() cuda.Grid {
	return cuda.Grid{Blocks: 1 << max(t.logSize-nttTileBits, 0), Rows: t.Count, Threads: nttThreads}
}

// Inverse sets dst to the scaled coefficients, in bit-reversed order, of the
// values src, or of src * by if by is not null.
func (t Transforms) Inverse(s *libcuda.Stream, dst, src, by cuda.Ptr, scale Scale) {
	for _, p := range t.passes {
		var factors uint64
		if scale != Unscaled && p.below == 0 {
			factors = t.table(t.scales[scale])
		}
		s.Launch(t.Kernels.nttInverse, t.grid(), u(dst), u(src), u(by), factors, u(t.logSize/2),
			t.table(t.roots), t.table(t.powers), u(t.passes[0].stages), u(t.logSize), u(p.below), u(p.stages), flag(scale == Derivative))
		src, by = dst, 0
	}
}

// Forward turns coefficients in bit-reversed order into values, in place.
func (t Transforms) Forward(s *libcuda.Stream, data cuda.Ptr) {
	for _, p := range slices.Backward(t.passes) {
		s.Launch(t.Kernels.nttForward, t.grid(), u(data),
			t.table(t.roots), t.table(t.powers), u(t.passes[0].stages), u(t.logSize), u(p.below), u(p.stages))
	}
}
