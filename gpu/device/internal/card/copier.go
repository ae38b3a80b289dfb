package card

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/tracing/schema"
)

const (
	ringSlots = 3
	// A slot is large, because waking the goroutines that fill it takes as long as copying several MiB.
	maxSlotBytes = 32 << 20
	// pieceBytes is what one core copies into the ring before it sends that.
	pieceBytes = 4 << 20
	// turnBytes is how much one caller copies before another may have a turn.
	turnBytes = 256 << 20
)

// Copier moves data to and from a card beside the lanes' work. It is safe for
// concurrent use: long copies take turns, so that a small one is not held up.
type Copier struct {
	mu sync.Mutex
	queue
	stream  *cuda.Stream
	staging Region // where a key's points are converted
	slot    int    // the ring's next slot
}

// NewCopier makes a copier, with a pinned ring in proportion to its staging area.
func (c *Card) NewCopier(staging Region) (*Copier, error) {
	cp := &Copier{staging: staging}
	if err := cp.open(c, []bool{true}, ringSlots, ringSlots*min(staging.Size/8, maxSlotBytes)); err != nil {
		return nil, err
	}
	cp.stream = cp.streams[0]
	return cp, nil
}

// turns calls work on ranges of [0, n), and waits for the card after each.
func (c *Copier) turns(ctx context.Context, n, step int, work func(lo, hi int) error) error {
	turn := func(lo int) (err error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		defer func() { err = errors.Join(err, c.sync()) }()
		return work(lo, min(lo+step, n))
	}
	for lo := 0; lo < n; lo += step {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := turn(lo); err != nil {
			return err
		}
	}
	return nil
}

// Upload copies src to the card. Pinned memory goes as it is. Other memory
// goes through the pinned ring, unless direct leaves it to the driver.
func (c *Copier) Upload(ctx context.Context, t Transfer, dst cuda.Ptr, src []byte, direct bool) error {
	_, pinned := c.card.Context.Pinned(src)
	return c.turns(ctx, len(src), turnBytes, func(lo, hi int) (err error) {
		c.copying(ctx, c.stream, t, schema.ToDevice, hi-lo, pinned, func() {
			err = c.copyIn(dst.Add(int64(lo)), src[lo:hi], pinned || direct)
		})
		return err
	})
}

// copyIn queues a copy, which goes through the pinned ring unless it is direct.
func (c *Copier) copyIn(dst cuda.Ptr, src []byte, direct bool) error {
	if direct {
		c.stream.CopyIn(dst, src)
		return nil
	}
	for lap := range slices.Chunk(src, len(c.pinned)) {
		if err := c.lap(dst, lap); err != nil {
			return err
		}
		dst = dst.Add(int64(len(lap)))
	}
	return nil
}

// lap uploads as much as the whole ring holds. The cores are woken only once, and each sends
// a piece as soon as it has copied it.
func (c *Copier) lap(dst cuda.Ptr, src []byte) error {
	for _, fence := range c.fences {
		if err := fence.Sync(); err != nil {
			return err
		}
	}
	var sending sync.Mutex
	size := min(pieceBytes, len(c.pinned)/ringSlots)
	send := func(from, to int) {
		copy(c.pinned[from:to], src[from:to])
		sending.Lock()
		defer sending.Unlock()
		c.stream.CopyIn(dst.Add(int64(from)), c.pinned[from:to])
	}
	arith.Parallel((len(src)+size-1)/size, 1, func(lo, hi int) {
		for piece := lo; piece < hi; piece++ {
			send(piece*size, min((piece+1)*size, len(src)))
		}
	})
	for _, fence := range c.fences {
		c.stream.Record(fence)
	}
	return nil
}

// throughRing uploads count elements, which fill writes into one slot of the
// ring while the others cross the bus.
func (c *Copier) throughRing(dst cuda.Ptr, count, size int, fill func(slot []byte, first int) error) error {
	slotBytes := len(c.pinned) / ringSlots
	for first, each := 0, slotBytes/size; first < count; first += each {
		c.slot = (c.slot + 1) % ringSlots
		slot := c.pinned[c.slot*slotBytes:][:min(each, count-first)*size]
		if err := c.fences[c.slot].Sync(); err != nil {
			return err
		}
		if err := fill(slot, first); err != nil {
			return err
		}
		c.stream.CopyIn(dst.Add(int64(first)*int64(size)), slot)
		c.stream.Record(c.fences[c.slot])
	}
	return nil
}

// Download copies from the card to dst.
func (c *Copier) Download(ctx context.Context, t Transfer, dst []byte, src cuda.Ptr) error {
	_, pinned := c.card.Context.Pinned(dst)
	return c.turns(ctx, len(dst), turnBytes, func(lo, hi int) error {
		c.copying(ctx, c.stream, t, schema.ToHost, hi-lo, pinned, func() { c.stream.CopyOut(dst[lo:hi], src.Add(int64(lo))) })
		return nil
	})
}

// Zero clears bytes, a multiple of 4, on the card.
func (c *Copier) Zero(ctx context.Context, dst cuda.Ptr, bytes int64) error {
	return c.turns(ctx, 1, 1, func(int, int) error {
		c.stream.Fill(dst, 0, bytes/4)
		return nil
	})
}
