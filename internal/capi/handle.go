package capi

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// Handle is what the caller takes for an opaque pointer. Zero is null, and no
// other value is given out twice.
type Handle uintptr

var lastHandle atomic.Uintptr

// NewHandle returns a handle that stands for nothing yet.
func NewHandle() Handle {
	const alignment = 16 // for callers that keep flags in a pointer's low bits
	return Handle(1<<20 + lastHandle.Add(alignment))
}

// table holds the objects of one kind that the caller has handles for.
type table[T comparable] struct {
	mu      sync.Mutex
	objects map[Handle]T
}

func (t *table[T]) add(object T) Handle {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.objects == nil {
		t.objects = map[Handle]T{}
	}
	h := NewHandle()
	t.objects[h] = object
	return h
}

// get returns the zero T for an unknown handle, as take does.
func (t *table[T]) get(h Handle) T {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.objects[h]
}

func (t *table[T]) take(h Handle) T {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer delete(t.objects, h)
	return t.objects[h]
}

func (t *table[T]) takeAll() []T {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer clear(t.objects)
	return slices.Collect(maps.Values(t.objects))
}
