package stage

import "sync"

// Shared counts the references to a buffer that several branches read.
type Shared[T any] struct {
	value T
	free  func()

	mu   sync.Mutex
	refs int
}

// Share returns a holder of value with refs references, usually [Item.Fanout].
// free runs exactly once: when the last reference is dropped, or else when
// lease is released, so a branch that fails or never runs leaks nothing. It
// should also return the buffer's part of the lease.
func Share[T any](lease Lease, value T, refs int, free func(T)) *Shared[T] {
	s := &Shared[T]{value: value, refs: refs}
	s.free = func() {
		if free != nil {
			free(value)
		}
	}
	lease.OnRelease(func() { s.drop(true) })
	return s
}

// Value returns the buffer, which is valid while the caller holds a reference.
func (s *Shared[T]) Value() T { return s.value }

// Release drops a reference, and frees the buffer if that was the last.
func (s *Shared[T]) Release() { s.drop(false) }

func (s *Shared[T]) drop(all bool) {
	var free func()
	s.mu.Lock()
	s.refs--
	if all || s.refs <= 0 {
		free, s.free = s.free, nil
	}
	s.mu.Unlock()
	if free != nil {
		free()
	}
}
