package journal

import "sync"

// A Group lets callers share a slow step, such as syncing a disk. While one call of
// Flush runs, the items that arrive are collected for the next.
type Group[T any] struct {
	// Flush is never called twice at once.
	Flush func([]T) error

	flushing sync.Mutex
	mu       sync.Mutex
	next     *round[T]
}

type round[T any] struct {
	items []T
	done  chan struct{}
	err   error
}

// Do returns the result of a Flush that began after this call, and had its items.
func (g *Group[T]) Do(items ...T) error {
	g.mu.Lock()
	leads := g.next == nil
	if leads {
		g.next = &round[T]{done: make(chan struct{})}
	}
	r := g.next
	r.items = append(r.items, items...)
	g.mu.Unlock()

	if leads {
		g.flushing.Lock()
		g.mu.Lock()
		g.next = nil
		g.mu.Unlock()
		r.err = g.Flush(r.items)
		g.flushing.Unlock()
		close(r.done)
	}
	<-r.done
	return r.err
}
