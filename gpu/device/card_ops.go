package device

import (
	"math/bits"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/gpu/device/internal/card"
	"github.com/provegraph/provegraph/internal/libcuda"
)

// cardOperations queue kernels on a stream. Each vector is the first of a stack of count.
type cardOperations struct {
	*cardImage
	stream *libcuda.Stream
	count  int
	notes  cuda.Ptr
}

func (o cardOperations) product(dst Vector, matrix int, x Vector, options ProductOptions) {
	o.products[matrix](o.stream, dst, x, o.count, card.ProductOptions(options))
}

func (o cardOperations) over(domain int) card.Transforms {
	t := o.transforms[domain]
	t.Count = o.count
	return t
}

func (o cardOperations) ntt(domain int, v Vector) { o.over(domain).Forward(o.stream, v.Device) }

func (o cardOperations) inverseNTT(domain int, dst, src, times Vector, scale Scale) {
	o.over(domain).Inverse(o.stream, dst.Device, src.Device, times.Device, card.Scale(scale))
}

func (o cardOperations) reverse(v Vector) {
	o.kernels.Reverse(o.stream, v.Device, bits.TrailingZeros(uint(v.Len)), o.count)
}

func (o cardOperations) combine(dst Vector, terms []Term) {
	var both [2]card.Term
	for i, t := range terms {
		both[i] = card.Term{Factor: t.Factor, X: t.X.Device, Y: t.Y.Device}
	}
	o.kernels.Combine(o.stream, dst.Device, o.count*dst.Len, both[0], both[1])
}
