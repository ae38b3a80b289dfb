package arith

import (
	"slices"

	"github.com/provegraph/provegraph/internal/lanes"
)

// eachBatch calls work on batches of count points in all, on every processor. A batch starts at lo, and has
// been started for len(at) points. at is room for their indices. Both are wiped afterwards.
func eachBatch(c lanes.Curve, count int, work func(b *lanes.Batch, at []uint32, lo int)) {
	size := min(c.BatchSize(), count)
	Parallel(count, c.BatchSize()/8, func(lo, hi int) {
		b, at := c.NewBatch(size), make([]uint32, size)
		defer b.Wipe()
		defer clear(at)
		for ; lo < hi; lo += size {
			n := min(hi-lo, size)
			b.Start(n)
			work(b, at[:n], lo)
		}
	})
}

// list fills in indices, and returns them.
func list(at []uint32, index func(i int) int) []uint32 {
	for i := range at {
		at[i] = uint32(index(i))
	}
	return at
}

// tableSize is the largest digit of [Digits].
const tableSize = 8

// product is a point to multiply, by its index in a list.
type product struct {
	digits        Digits
	index, length int32
}

// A multiplier computes products a batch at a time. It serves one goroutine.
type multiplier struct {
	*lanes.Batch
	beta     lanes.Vec
	table    []uint64 // infinity, and then the multiples of each point up to tableSize
	at       []uint32
	negative lanes.Mask
}

func newMultiplier(c lanes.Curve, beta []uint64, most int) *multiplier {
	m := &multiplier{
		Batch: c.NewBatch(most), beta: c.Make(c.Degree * lanes.Blocks(most)), table: make([]uint64, (1+tableSize*most)*c.PointWords()),
		at: make([]uint32, most), negative: make(lanes.Mask, lanes.Blocks(most)),
	}
	c.Fill(m.beta, beta)
	return m
}

func (m *multiplier) wipe() {
	m.Wipe()
	clear(m.at)
	clear(m.negative)
}

// multiply computes some products, of which the first is the longest.
func (m *multiplier) multiply(points []uint64, products []product) {
	m.Start(len(products))
	sum, term, at, negative := m.P, m.Q, m.at[:len(products)], m.negative[:lanes.Blocks(len(products))]
	index := func(lane int) int { return int(products[lane].index) }
	m.Load(term, points, list(at, index))
	m.Copy(sum, term)
	for multiple := 1; multiple <= tableSize; multiple++ {
		if multiple > 1 {
			m.AddTo(sum, term)
		}
		m.Store(m.table, list(at, func(lane int) int { return lane*tableSize + multiple }), sum)
	}

	clear(sum.X)
	clear(sum.Y)
	for i := int(products[0].length) - 1; i >= 0; i-- {
		for half := range 2 {
			clear(negative)
			for lane := range products {
				digit := products[lane].digits.at(half, i)
				size := max(digit, -digit)
				at[lane] = uint32(min(size, 1)*lane*tableSize + size)
				negative.Set(lane, uint32(digit)>>31)
			}
			if slices.Max(at) == 0 {
				continue
			}
			m.Load(term, m.table, at)
			m.Negate(term, negative)
			if half == 1 {
				m.Mul(term.X, term.X, m.beta[:len(term.X)])
			}
			m.AddTo(sum, term)
		}
		for range min(i, 1) * 4 {
			m.Double(sum)
		}
	}
	m.Store(points, list(at, index), sum)
}
