package cpu

import (
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/lanes"
)

// longestRun is how many elements the lanes take at once, so that a formula's operands stay in the first cache.
const longestRun = 128

// A runner takes runs of vectors through the lanes, on one processor.
type runner struct {
	*lanes.Field
	inOrder []uint32
	// spare stands in for a run that is not whole.
	spare []curve.Scalar
	made  []lanes.Vec
}

// inRuns calls start on each processor, with the first element of its share of n. It calls the result with each run of that share.
func inRuns(fr arith.Field, n int, start func(r *runner, first int) func(first int)) {
	length := min(longestRun, max(lanes.Blocks(n), 1)*lanes.Width)
	arith.Parallel((n+length-1)/length, 2*block/longestRun, func(lo, hi int) {
		r := &runner{Field: fr.Lanes(), inOrder: make([]uint32, length), spare: make([]curve.Scalar, length)}
		for i := range r.inOrder {
			r.inOrder[i] = uint32(i)
		}
		work := start(r, lo*length)
		for i := lo; i < hi; i++ {
			work(i * length)
		}
		clear(r.spare)
		for _, v := range r.made {
			clear(v)
		}
	})
}

// filled returns a run of one value.
func (r *runner) filled(value curve.Scalar) lanes.Vec {
	v := r.Make(len(r.spare) / lanes.Width)
	r.Fill(v, value[:])
	r.made = append(r.made, v)
	return v
}

// load reads the run of x from first on. x is padded with zeros to n elements, and then starts again.
func (r *runner) load(v lanes.Vec, x []curve.Scalar, first, n int) {
	run := x[min(first, len(x)):]
	if len(run) < len(r.spare) {
		clear(r.spare[copy(r.spare, run):])
		copy(r.spare[min(n-first, len(r.spare)):], x)
		run = r.spare
	}
	r.Load(v, arith.View[uint64](run), r.Words, r.inOrder)
}

// store writes as much of a run as dst has room for.
func (r *runner) store(dst []curve.Scalar, v lanes.Vec) {
	if len(dst) >= len(r.spare) {
		r.Store(arith.View[uint64](dst), r.Words, r.inOrder, v)
		return
	}
	r.Store(arith.View[uint64](r.spare), r.Words, r.inOrder, v)
	copy(dst, r.spare)
}

// An Addend is Factor * X[(i + Rotation) mod n], with zeros past the end of X. With a nil X it is the factor alone.
type Addend struct {
	Factor   curve.Scalar
	X        []curve.Scalar
	Rotation int
}

// Formula sets dst to a sum of products of sums, with Montgomery products. dst may be any X that is not rotated.
func Formula(fr arith.Field, dst []curve.Scalar, products [][][]Addend) {
	n, one := len(dst), fr.One()
	inRuns(fr, n, func(r *runner, _ int) func(int) {
		total, product, sum, term := r.filled(one), r.filled(one), r.filled(one), r.filled(one)
		factors := map[*Addend]lanes.Vec{}
		addend := func(into lanes.Vec, a *Addend, first int) {
			if factors[a] == nil {
				factors[a] = r.filled(a.Factor)
			}
			if a.X == nil {
				copy(into, factors[a])
				return
			}
			r.load(into, a.X, (first+a.Rotation)%n, n)
			if a.Factor != one {
				r.Mul(into, into, factors[a])
			}
		}
		return func(first int) {
			fold(total, product, products, r.Add, func(into lanes.Vec, sums *[][]Addend) {
				fold(into, sum, *sums, r.Mul, func(into lanes.Vec, addends *[]Addend) {
					fold(into, term, *addends, r.Add, func(into lanes.Vec, a *Addend) { addend(into, a, first) })
				})
			})
			r.store(dst[first:], total)
		}
	})
}

// fold joins the values of some operands with op.
func fold[T any](into, spare lanes.Vec, operands []T, op func(z, x, y lanes.Vec), evaluate func(into lanes.Vec, operand *T)) {
	evaluate(into, &operands[0])
	for i := 1; i < len(operands); i++ {
		evaluate(spare, &operands[i])
		op(into, into, spare)
	}
}

// Stretch sets dst[i] to first * ratio^i, times src[i] unless src is nil. The products are Montgomery's.
func Stretch(fr arith.Field, dst, src []curve.Scalar, first, ratio curve.Scalar) {
	inRuns(fr, len(dst), func(r *runner, start int) func(int) {
		powers, x, leap := r.filled(first), r.filled(first), r.filled(fr.Exp(ratio, uint64(len(r.spare))))
		fr.Powers(r.spare, fr.Mul(first, fr.Exp(ratio, uint64(start))), ratio)
		r.load(powers, r.spare, 0, len(r.spare))
		return func(at int) {
			result := powers
			if src != nil {
				r.load(x, src, at, len(src))
				r.Mul(x, x, powers)
				result = x
			}
			r.store(dst[at:], result)
			r.Mul(powers, powers, leap)
		}
	})
}
