package solve

import (
	"sync"
	"weak"
)

// spares keeps memory for the next run, since new memory is slow to touch for the first time. The
// collector may take any of it. A sync.Pool would often hide its one item from the other processors.
type spares[T any] struct {
	mu    sync.Mutex
	items []weak.Pointer[T]
}

// take returns a spare, or else a zero value.
func (s *spares[T]) take() (item *T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; item == nil && len(s.items) > 0; s.items = s.items[:len(s.items)-1] {
		item = s.items[len(s.items)-1].Value()
	}
	if item == nil {
		return new(T)
	}
	return item
}

func (s *spares[T]) put(item *T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items = append(s.items, weak.Make(item))
}
