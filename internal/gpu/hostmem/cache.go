package hostmem

import (
	"errors"
	"slices"
	"sync"
)

// Pinner page-locks memory. A *cuda.Context is one.
type Pinner interface {
	Register(memory []byte) error
	Unregister(memory []byte) error
}

// Cache reuses buffers, pinned as they were, so that the steady state maps and
// pins nothing. It never waits or refuses: tokens keep the buffers in use
// within the limits, and the cache drops idle ones to stay within them too.
type Cache struct {
	pinner             Pinner // nil without a card
	limit, pinnedLimit int64

	mu             sync.Mutex
	idle           []*Buffer // the longest idle first
	mapped, pinned int64
}

// Buffer is memory from a [Cache]. It holds what its last user left.
type Buffer struct {
	Bytes  []byte
	cache  *Cache
	pinned bool
}

// NewCache returns an empty cache.
func NewCache(pinner Pinner, limit, pinnedLimit int64) *Cache {
	return &Cache{pinner: pinner, limit: limit, pinnedLimit: pinnedLimit}
}

// Get returns a buffer of Round(size) bytes.
func (c *Cache) Get(size int64) (*Buffer, error) {
	size = Round(size)
	c.mu.Lock()
	for i, b := range slices.Backward(c.idle) {
		if int64(len(b.Bytes)) == size {
			c.idle = slices.Delete(c.idle, i, i+1)
			c.mu.Unlock()
			return b, nil
		}
	}
	c.mu.Unlock()

	err := c.account(size, 0)
	b := &Buffer{cache: c}
	if err == nil {
		b.Bytes, err = Map(size)
	}
	if err != nil {
		return nil, errors.Join(err, c.account(-size, 0))
	}
	Touch(b.Bytes)
	return b, nil
}

// account adds to the totals, and frees idle buffers while one is too high.
// The lock is held meanwhile, so that nobody maps before the room is there.
func (c *Cache) account(mapped, pinned int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mapped += mapped
	c.pinned += pinned
	var errs []error
	c.idle = slices.DeleteFunc(c.idle, func(b *Buffer) bool {
		drop := c.mapped > c.limit || b.pinned && c.pinned > c.pinnedLimit
		if drop {
			errs = append(errs, c.free(b))
		}
		return drop
	})
	return errors.Join(errs...)
}

func (c *Cache) free(b *Buffer) error {
	var err error
	c.mapped -= int64(len(b.Bytes))
	if b.pinned {
		c.pinned -= int64(len(b.Bytes))
		err = c.pinner.Unregister(b.Bytes)
	}
	return errors.Join(err, Unmap(b.Bytes))
}

// Close frees the idle buffers.
func (c *Cache) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var errs []error
	for _, b := range c.idle {
		errs = append(errs, c.free(b))
	}
	c.idle = nil
	return errors.Join(errs...)
}

// Pin page-locks the buffer, unless it already is or there is no card.
func (b *Buffer) Pin() error {
	c, size := b.cache, int64(len(b.Bytes))
	if b.pinned || c.pinner == nil || size == 0 {
		return nil
	}
	err := c.account(0, size)
	if err == nil {
		err = c.pinner.Register(b.Bytes)
	}
	if err != nil {
		return errors.Join(err, c.account(0, -size))
	}
	b.pinned = true
	return nil
}

// Put hands the buffer back for reuse. It does not block for long.
func (b *Buffer) Put() {
	b.cache.mu.Lock()
	defer b.cache.mu.Unlock()
	b.cache.idle = append(b.cache.idle, b)
}

// Free unpins and unmaps the buffer.
func (b *Buffer) Free() error {
	b.cache.mu.Lock()
	defer b.cache.mu.Unlock()
	return b.cache.free(b)
}
