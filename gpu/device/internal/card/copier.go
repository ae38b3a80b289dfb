package card

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/internal/schema"
)

const (
	// The pinned ring has cellsEach cells for each of the cores that may fill it.
	ringCores, cellsEach = 16, 3
	// Smaller cells are slower, because the cores then wait for each other's calls to the driver.
	maxCellBytes = 2 << 20
	// turnBytes is how much one caller copies before another may have a turn.
	turnBytes = 256 << 20
)

// Copier moves data to and from a card beside the lanes' work. It is safe for
// concurrent use: long copies take turns, so that a small one is not held up.
type Copier struct {
	mu sync.Mutex
	queue
	stream  *libcuda.Stream
	staging Region // where a key's points are converted
}

// NewCopier makes a copier, with a pinned ring in proportion to its staging area.
func (c *Card) NewCopier(staging Region) (*Copier, error) {
	cp := &Copier{staging: staging}
	const cells = ringCores * cellsEach
	if err := cp.open(c, []bool{true}, cells, cells*min(staging.Size/(8*ringCores), maxCellBytes)); err != nil {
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
	return c.throughRing(dst, len(src), 1, maxCellBytes, func(cell []byte, first int) error {
		copy(cell, src[first:])
		return nil
	})
}

// throughRing uploads count elements, which several cores write into the ring by calling fill. Each
// has cells of its own, and sends one as soon as it is full. A core is worth waking for grain elements.
// The error is that of the first piece that fails.
func (c *Copier) throughRing(dst cuda.Ptr, count, size, grain int, fill func(cell []byte, first int) error) error {
	cellBytes := len(c.pinned) / len(c.fences)
	each := min(max((count+ringCores-1)/ringCores, grain), cellBytes/size)
	errs := make([]error, (count+each-1)/each)
	var sending sync.Mutex
	send := func(cell, first int) error {
		piece := c.pinned[cell*cellBytes:][:min(each, count-first)*size]
		if err := c.fences[cell].Sync(); err != nil {
			return err
		}
		if err := fill(piece, first); err != nil {
			return err
		}
		sending.Lock()
		defer sending.Unlock()
		c.stream.CopyIn(dst.Add(int64(first)*int64(size)), piece)
		c.stream.Record(c.fences[cell])
		return nil
	}
	var taken atomic.Int64
	arith.Parallel(min(len(errs), ringCores), 1, func(core, _ int) {
		for own := 0; ; own++ {
			i := int(taken.Add(1)) - 1
			if i >= len(errs) {
				return
			}
			if errs[i] = send(core*cellsEach+own%cellsEach, i*each); errs[i] != nil {
				return
			}
		}
	})
	return cmp.Or(errs...)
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
