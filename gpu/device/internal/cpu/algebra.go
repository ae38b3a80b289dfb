package cpu

import (
	"math/bits"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// block is a run of elements that is small enough to stay in the cache.
const block = 1 << 10

// Gather sets dst[i] to values[j / width] * factors[j % width], for j = indices[i] and a width of len(factors). With no
// factors it is values[j]. Past the end of the values, it is zero.
func Gather(fr arith.Field, dst []curve.Scalar, indices []uint32, values, factors []curve.Scalar) {
	shift := bits.Len(uint(max(len(factors), 1) - 1))
	arith.Parallel(len(dst), 4*block, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			switch j := int(indices[i]); {
			case j>>shift >= len(values):
				dst[i] = curve.Scalar{}
			case len(factors) == 0:
				dst[i] = values[j]
			default:
				fr.MulInto(&dst[i], &values[j>>shift], &factors[j&(len(factors)-1)])
			}
		}
	})
}

// Evaluate returns the value of a polynomial at x, which is in Montgomery form.
func Evaluate(fr arith.Field, p []curve.Scalar, x curve.Scalar) curve.Scalar {
	if len(p) <= block {
		return horner(fr, nil, p, x, curve.Scalar{})
	}
	return Evaluate(fr, blockValues(fr, p, x), fr.Exp(x, block))
}

// blockValues returns the value at x of each block of coefficients, as a polynomial of its own.
func blockValues(fr arith.Field, p []curve.Scalar, x curve.Scalar) []curve.Scalar {
	values, powers := make([]curve.Scalar, (len(p)+block-1)/block), make([]curve.Scalar, min(len(p), block))
	fr.Powers(powers, fr.One(), x)
	eachBlock(len(p), func(lo, hi int) { values[lo/block] = fr.Dot(p[lo:hi], powers[:hi-lo]) })
	return values
}

// horner goes down from y, with y = y x + p[i]. Unless dst is nil, it receives what y is before each step.
func horner(fr arith.Field, dst, p []curve.Scalar, x, y curve.Scalar) curve.Scalar {
	var coefficient curve.Scalar
	for i := range slices.Backward(p) {
		coefficient = p[i]
		if dst != nil {
			dst[i] = y
		}
		fr.MulInto(&y, &y, &x)
		fr.AddInto(&y, &y, &coefficient)
	}
	return y
}

// Divide sets dst to the quotient of p by X - x, where x is in Montgomery form.
func Divide(fr arith.Field, dst, p []curve.Scalar, x curve.Scalar) {
	starts := blockValues(fr, p, x)
	defer clear(starts)
	horner(fr, starts, starts, fr.Exp(x, block), curve.Scalar{})
	eachBlock(len(p), func(lo, hi int) { horner(fr, dst[lo:hi], p[lo:hi], x, starts[lo/block]) })
}

// Products sets dst[i] to the product of the plain elements of src before i.
func Products(fr arith.Field, dst, src []curve.Scalar) {
	totals := make([]curve.Scalar, (len(src)+block-1)/block)
	defer clear(totals)
	fr.ToMontgomeryVector(dst, src)
	eachBlock(len(dst), func(lo, hi int) { totals[lo/block] = runningProduct(fr, dst[lo:hi], fr.One()) })
	runningProduct(fr, totals, curve.Scalar{1})
	eachBlock(len(dst), func(lo, hi int) { fr.ScaleVector(dst[lo:hi], dst[lo:hi], totals[lo/block]) })
}

// runningProduct replaces each element by y times those before it, and returns y times all of them.
func runningProduct(fr arith.Field, v []curve.Scalar, y curve.Scalar) curve.Scalar {
	var factor curve.Scalar
	for i := range v {
		factor, v[i] = v[i], y
		fr.MulInto(&y, &y, &factor)
	}
	return y
}

func eachBlock(n int, work func(lo, hi int)) {
	arith.Parallel((n+block-1)/block, 4, func(from, to int) {
		for i := from; i < to; i++ {
			work(i*block, min((i+1)*block, n))
		}
	})
}
