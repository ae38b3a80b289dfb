package card

import (
	"context"
	"math"
	"time"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
)

// Affine additions save a third of the products and move more memory, so they are used
// only for large batches, and on a card whose memory has been measured to keep up.
const (
	// leastAffineEntries is the fewest for each thread that pay for the inversions and the partials.
	leastAffineEntries = 400
	// mostAffineRuns is the most for each thread. More would take scratch memory that larger batches use better.
	mostAffineRuns = 48
	// An addition moves this many points' worth of bytes, and takes the time of this many products.
	pointsMoved, productsTaken = 5, 7
)

// affineRuns returns how many runs the affine kernel should cut so many entries into, or
// zero if the other kernel is faster.
func (k *Kernels) affineRuns(g curve.Group, entries int) int {
	threads, products := k.group(g).affineWave*groupThreads, productsTaken
	if g == curve.G2 {
		products *= 3
	}
	// The memory must have time to spare, since the points are gathered from all over it.
	need := 3 * pointsMoved * k.curve.PointSize(g) / (2 * products)
	switch {
	case k.forcedRuns > 0:
		return k.forcedRuns
	case entries/threads < leastAffineEntries || int64(need) > k.bytesPerProduct.Load():
		return 0
	}
	// More runs share each inversion, and leave more partials. This balances the two.
	return threads * min(int(math.Sqrt(float64(2*entries/threads))), mostAffineRuns)
}

// Calibrate measures, once, how many bytes the card's memory moves in the time of one product
// of the curve's base field. It takes a few milliseconds, and does nothing for small MSMs.
func (c *Copier) Calibrate(ctx context.Context, k *Kernels, terms int) error {
	const leastTerms, fills, rounds = 1 << 13, 8, 256
	units := c.card.Context.Info().Multiprocessors
	grid := cuda.Grid{Blocks: 8 * units, Threads: groupThreads}
	if k.bytesPerProduct.Load() != 0 || terms < leastTerms || c.staging.Size < 64<<20 {
		return nil
	}
	return c.turns(ctx, 1, 1, func(int, int) (err error) {
		shortest := func(enqueue func()) float64 {
			best := math.Inf(1)
			for i := 0; i < 3 && err == nil; i++ {
				start := time.Now()
				enqueue()
				err = c.stream.Sync()
				best = min(best, time.Since(start).Seconds())
			}
			return best
		}
		bytes := fills * float64(c.staging.Size) / shortest(func() {
			for range fills {
				c.stream.Fill(c.staging.Ptr, 1, c.staging.Size/4)
			}
		})
		products := float64(grid.Blocks*grid.Threads*rounds) / shortest(func() {
			c.stream.Launch(k.products, grid, u(c.staging.Ptr.Add(c.staging.Size/2)), u(c.staging.Ptr), rounds)
		})
		k.bytesPerProduct.Store(max(int64(bytes/products), 1))
		return err
	})
}
