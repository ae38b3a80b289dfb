package card

import (
	"math/bits"
	"slices"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
)

const (
	nttTileBits = 10 // as in ntt.cuh
	// passStages leaves a tile two neighbouring columns, which is as narrow as
	// a read of device memory can be without waste.
	passStages = nttTileBits - 1
)

// Domain is the plan of a key's transforms, with the tables that they read.
type Domain struct {
	logSize int
	form    groth16.QuotientForm
	passes  []pass // from the top bits down

	// Table holds the four tables, which start at these indices.
	Table                         []groth16.Scalar
	roots, powers, scale, unscale int
	scaleBits                     int
}

type pass struct{ below, stages int }

// NewDomain plans the transforms and computes their tables, which have about
// n / 512 entries.
func NewDomain(c groth16.Curve, domain groth16.Domain, form groth16.QuotientForm) *Domain {
	logN, n := domain.LogSize, domain.Size()
	d := &Domain{logSize: logN, form: form, scaleBits: logN / 2}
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
	powers := func(first, ratio groth16.Scalar, log int) []groth16.Scalar {
		table := make([]groth16.Scalar, 1<<log)
		fr.Powers(table, first, ratio)
		return table
	}
	// The factors of first * ratio^i, where i is the reverse of the position.
	reversed := func(first, ratio groth16.Scalar) []groth16.Scalar {
		high := logN - d.scaleBits
		return slices.Concat(
			bitReversed(powers(one, fr.Exp(ratio, 1<<high), d.scaleBits)), bitReversed(powers(first, ratio, high)))
	}
	add := func(table []groth16.Scalar) int {
		d.Table = append(d.Table, table...)
		return len(d.Table) - len(table)
	}

	tile, top := min(logN, nttTileBits), d.passes[0].stages
	size := fr.ToMontgomery(groth16.Scalar{uint64(n)})
	d.roots = add(powers(one, fr.Exp(root, uint64(n>>tile)), tile))
	d.powers = add(slices.Concat(powers(one, root, top), powers(one, fr.Exp(root, 1<<top), logN-top)))
	d.scale = add(reversed(fr.Inverse(size), shift))
	k := fr.Inverse(fr.Mul(size, fr.Sub(fr.Exp(shift, uint64(n)), one)))
	d.unscale = add(reversed(fr.FromMontgomery(k), fr.Inverse(shift)))
	return d
}

func bitReversed(table []groth16.Scalar) []groth16.Scalar {
	out, shift := make([]groth16.Scalar, len(table)), bits.UintSize-bits.Len(uint(len(table)-1))
	for i, x := range table {
		out[bits.Reverse(uint(i))>>shift] = x
	}
	return out
}

// Transforms queues a domain's transforms, with its Table at Tables.
type Transforms struct {
	*Domain
	Kernels *Kernels
	Tables  cuda.Ptr
}

func (t Transforms) table(index int) uint64 { return u(t.Tables.Add(int64(index) * arith.ScalarSize)) }

func (t Transforms) grid() cuda.Grid {
	return cuda.Grid{Blocks: 1 << max(t.logSize-nttTileBits, 0), Threads: nttThreads}
}

// Inverse sets dst to n times the coefficients, in bit-reversed order, of the
// values src, or src * by if that is not null. With toCoset it gives instead
// the coefficients of p(shift x), with no factor n.
func (t Transforms) Inverse(s *cuda.Stream, dst, src, by cuda.Ptr, toCoset bool) {
	for _, p := range t.passes {
		var scale uint64
		if toCoset && p.below == 0 {
			scale = t.table(t.scale)
		}
		s.Launch(t.Kernels.nttInverse, t.grid(), u(dst), u(src), u(by), scale, u(t.scaleBits),
			t.table(t.roots), t.table(t.powers), u(t.passes[0].stages), u(t.logSize), u(p.below), u(p.stages))
		src, by = dst, 0
	}
}

// Forward turns coefficients in bit-reversed order into values, in place.
func (t Transforms) Forward(s *cuda.Stream, data cuda.Ptr) {
	for _, p := range slices.Backward(t.passes) {
		s.Launch(t.Kernels.nttForward, t.grid(), u(data),
			t.table(t.roots), t.table(t.powers), u(t.passes[0].stages), u(t.logSize), u(p.below), u(p.stages))
	}
}
