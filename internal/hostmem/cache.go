package hostmem

import (
	"errors"
	"slices"
	"sync"
)

// Pinner page-locks memory. A *libcuda.Context is one.
type Pinner interface {
	Register(memory []byte) error
	Unregister(memory []byte) error
}

// Cache reuses buffers, pinned as they were, so that the steady state maps and
// pins nothing. It never waits or refuses: tokens keep the buffers in use
// within the limits, and to stay within them too the cache drops idle buffers,
// and unpins those whose user has not asked for them to be pinned.
type Cache struct {
	pinner             Pinner // nil without a card
	limit, pinnedLimit int64

	mu             sync.Mutex
	idle           []*Buffer // the longest idle first
	locked         []*Buffer // those that are pinned, idle or not
	mapped, pinned int64
}

// Buffer is memory from a [Cache]. It holds what its last user left.
type Buffer struct {
	Bytes []byte
	cache *Cache

	// Guarded by the cache's lock.
	pinned, held bool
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

// account adds to the totals, and makes room while one is too high. The lock is
// held meanwhile, so that nobody maps or pins before the room is there.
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
	for _, b := range slices.Clone(c.locked) {
		if c.pinned > c.pinnedLimit && !b.held {
			errs = append(errs, c.unpin(b))
		}
	}
	return errors.Join(errs...)
}

func (c *Cache) unpin(b *Buffer) error {
	if !b.pinned {
		return nil
	}
	b.pinned = false
	c.pinned -= int64(len(b.Bytes))
	c.locked = slices.DeleteFunc(c.locked, func(other *Buffer) bool { return other == b })
	return c.pinner.Unregister(b.Bytes)
}

func (c *Cache) free(b *Buffer) error {
	c.mapped -= int64(len(b.Bytes))
	return errors.Join(c.unpin(b), Unmap(b.Bytes))
}

// Register pins memory that is not the cache's, and counts it against the limit.
func (c *Cache) Register(memory []byte) error {
	size := int64(len(memory))
	err := c.account(0, size)
	if err == nil {
		err = c.pinner.Register(memory)
	}
	if err != nil {
		return errors.Join(err, c.account(0, -size))
	}
	return nil
}

// Unregister undoes Register.
func (c *Cache) Unregister(memory []byte) error {
	return errors.Join(c.pinner.Unregister(memory), c.account(0, -int64(len(memory))))
}

// Close frees the idle buffers. Those in use are unpinned, and stay readable
// until they are freed.
func (c *Cache) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var errs []error
	for _, b := range c.idle {
		errs = append(errs, c.free(b))
	}
	for _, b := range slices.Clone(c.locked) {
		errs = append(errs, c.unpin(b))
	}
	c.idle = nil
	return errors.Join(errs...)
}

// Hold says whether the buffer must stay pinned if it is, as while a card reads it.
func (b *Buffer) Hold(held bool) {
	b.cache.mu.Lock()
	defer b.cache.mu.Unlock()
	b.held = held
}

// Pin holds the buffer and page-locks it, unless it already is or there is no card.
func (b *Buffer) Pin() error {
	c := b.cache
	c.mu.Lock()
	b.held = true
	done := b.pinned || c.pinner == nil || len(b.Bytes) == 0
	c.mu.Unlock()
	if done {
		return nil
	}
	if err := c.Register(b.Bytes); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	b.pinned, c.locked = true, append(c.locked, b)
	return nil
}

// Put hands the buffer back for reuse.
func (b *Buffer) Put() {
	c := b.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	b.held, c.idle = false, append(c.idle, b)
}

// Free unpins and unmaps the buffer.
func (b *Buffer) Free() error {
	b.cache.mu.Lock()
	defer b.cache.mu.Unlock()
	return b.cache.free(b)
}

// UnpinIdle unpins the buffers that nobody holds, to make room under a limit of the system's.
func (c *Cache) UnpinIdle() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var errs []error
	for _, b := range slices.Clone(c.locked) {
		if !b.held {
			errs = append(errs, c.unpin(b))
		}
	}
	return errors.Join(errs...)
}
