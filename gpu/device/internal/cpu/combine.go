package cpu

import (
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// Term is Factor * X * Y, with Montgomery products. A nil Y counts as one.
type Term struct {
	Factor curve.Scalar
	X, Y   []curve.Scalar
}

// Combine sets dst to the sum of one or two terms. dst may be any of their vectors.
func Combine(fr arith.Field, dst []curve.Scalar, terms ...Term) {
	const block = 1 << 10 // small enough to stay in the cache
	arith.Parallel(len(dst), 4*block, func(lo, hi int) {
		var products [2][block]curve.Scalar
		defer clear(products[:])
		for ; lo < hi; lo += block {
			n := min(block, hi-lo)
			for i, t := range terms {
				product := products[i][:n]
				fr.ScaleVector(product, t.X[lo:lo+n], t.Factor)
				if t.Y != nil {
					fr.MulVector(product, product, t.Y[lo:lo+n])
				}
			}
			fr.AddVector(dst[lo:lo+n], products[0][:n], products[1][:n])
		}
	})
}
