// Package arena hands out extents of one block of memory.
package arena

import (
	"cmp"
	"slices"
)

// Alignment is what every extent's offset and size are a multiple of.
const Alignment = 256

// Align rounds a size up to what it takes in an arena.
func Align(size int64) int64 { return (size + Alignment - 1) / Alignment * Alignment }

// Extent is a part of an arena.
type Extent struct{ Offset, Size int64 }

func (e Extent) end() int64 { return e.Offset + e.Size }

// Arena is the free list. It is not safe for concurrent use.
type Arena struct {
	free []Extent // in order, and never adjacent
}

// New returns an arena that is all free.
func New(size int64) *Arena { return &Arena{free: []Extent{{0, size / Alignment * Alignment}}} }

// Clone returns a copy, on which a series of steps can be tried.
func (a *Arena) Clone() *Arena { return &Arena{free: slices.Clone(a.free)} }

// Available returns the free bytes, in however many pieces.
func (a *Arena) Available() int64 {
	var sum int64
	for _, e := range a.free {
		sum += e.Size
	}
	return sum
}

// Take returns the lowest extent of that size. A size of zero always succeeds.
func (a *Arena) Take(size int64) (Extent, bool) {
	size = Align(size)
	for i, e := range a.free {
		if e.Size >= size {
			a.replace(i, Extent{e.Offset + size, e.Size - size})
			return Extent{e.Offset, size}, true
		}
	}
	return Extent{}, size == 0
}

// TakeHigh returns the highest extent of that size. Taking long-lived extents
// from this end keeps them from splitting the space of short-lived ones.
func (a *Arena) TakeHigh(size int64) (Extent, bool) {
	size = Align(size)
	for i, e := range slices.Backward(a.free) {
		if e.Size >= size {
			a.replace(i, Extent{e.Offset, e.Size - size})
			return Extent{e.end() - size, size}, true
		}
	}
	return Extent{}, size == 0
}

func (a *Arena) replace(i int, rest Extent) {
	a.free[i] = rest
	if rest.Size == 0 {
		a.free = slices.Delete(a.free, i, i+1)
	}
}

// Give returns an extent that was taken.
func (a *Arena) Give(e Extent) {
	if e.Size == 0 {
		return
	}
	from, _ := slices.BinarySearchFunc(a.free, e, func(x, y Extent) int { return cmp.Compare(x.Offset, y.Offset) })
	to := from
	if to < len(a.free) && a.free[to].Offset == e.end() {
		e.Size += a.free[to].Size
		to++
	}
	if from > 0 && a.free[from-1].end() == e.Offset {
		from--
		e = Extent{a.free[from].Offset, a.free[from].Size + e.Size}
	}
	a.free = slices.Replace(a.free, from, to, e)
}
