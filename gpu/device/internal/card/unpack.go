package card

import (
	"cmp"
	"context"
	"sort"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/gpu/device/internal/arena"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/schema"
)

// Packed is a vector in the form of a [curve.Packing], in host memory.
type Packed struct {
	Len        int
	Bits, Wide []byte
	// Mask says which elements are wide. The card has its words at MaskPtr.
	Mask    *Mask
	MaskPtr cuda.Ptr
}

// Unpack uploads a packed vector in pieces that fit the staging area, and expands it at dst.
func (c *Copier) Unpack(ctx context.Context, k *Kernels, t Transfer, dst cuda.Ptr, v Packed, direct bool) error {
	const word = 32 // elements
	parts := func(lo, hi int) (bits, wide []byte) {
		return v.Bits[lo/8 : (hi+word-1)/word*4], v.Wide[v.Mask.Before(lo)*arith.ScalarSize : v.Mask.Before(hi)*arith.ScalarSize]
	}
	cuts := []int{0}
	for lo := 0; lo < v.Len; lo = cuts[len(cuts)-1] {
		end := func(words int) int { return min(lo+words*word, v.Len) }
		cuts = append(cuts, end(sort.Search((v.Len-lo+word-1)/word, func(words int) bool {
			bits, wide := parts(lo, end(words+1))
			return int64(len(bits)+len(wide)) > c.staging.Size-2*arena.Alignment
		})))
	}
	_, pinned := c.card.Context.Pinned(v.Bits)
	return c.turns(ctx, len(cuts)-1, 1, func(i, _ int) (err error) {
		lo, hi, carver := cuts[i], cuts[i+1], c.staging.Carve()
		bits, wide := parts(lo, hi)
		bitsAt, wideAt := carver.Take(len(bits), 1), carver.Take(len(wide), 1)
		c.copying(ctx, c.stream, t, schema.ToDevice, len(bits)+len(wide), pinned, func() {
			err = cmp.Or(c.copyIn(bitsAt, bits, pinned || direct), c.copyIn(wideAt, wide, pinned || direct))
		})
		c.kernel(ctx, c.stream, "unpack", func() {
			c.stream.Launch(k.unpack, cuda.Cover(hi-lo, vectorThreads),
				u(dst.Add(int64(lo)*arith.ScalarSize)), u(bitsAt), u(wideAt), u(v.MaskPtr.Add(int64(lo/word*8))), u(hi-lo))
		})
		return err
	})
}
