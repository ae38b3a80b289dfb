package device

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/provegraph/provegraph/internal/hostmem"
)

// registrations is the callers' memory that is pinned in place. Several items
// may be given the same memory, or overlapping parts of it, so a registration
// lasts until no item uses any of it.
type registrations struct {
	isPinned func([]byte) bool
	pinner   hostmem.Pinner

	mu         sync.Mutex
	registered [][]byte // disjoint
	used       []*[]byte
}

// overlap returns the range of x that y shares, and whether there is one.
func overlap(x, y []byte) (from, to int, ok bool) {
	offset := int(uintptr(unsafe.Pointer(unsafe.SliceData(y))) - uintptr(unsafe.Pointer(unsafe.SliceData(x))))
	from, to = max(offset, 0), min(offset+len(y), len(x))
	return from, to, from < to
}

func overlaps(x, y []byte) bool {
	_, _, ok := overlap(x, y)
	return ok
}

// use keeps every registration within memory, present or future, until release.
func (r *registrations) use(memory []byte) (release func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.used = append(r.used, &memory)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.used = slices.DeleteFunc(r.used, func(other *[]byte) bool { return other == &memory })
		r.registered = slices.DeleteFunc(r.registered, func(held []byte) bool {
			if slices.ContainsFunc(r.used, func(other *[]byte) bool { return overlaps(held, *other) }) {
				return false
			}
			// This fails only with a broken context, which the next call reports.
			_ = r.pinner.Unregister(held)
			return true
		})
	}
}

// register pins memory that is in use, unless any of it is pinned already.
func (r *registrations) register(memory []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(memory) == 0 || slices.ContainsFunc(r.registered, func(held []byte) bool { return overlaps(held, memory) }) {
		return nil
	}
	if r.isPinned(memory) {
		return nil
	}
	if err := r.pinner.Register(memory); err != nil {
		return err
	}
	r.registered = append(r.registered, memory)
	return nil
}

// cut divides memory at the ends of the registrations, which no copy may cross.
func (r *registrations) cut(memory []byte) [][]byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	ends := []int{0, len(memory)}
	for _, held := range r.registered {
		if from, to, ok := overlap(memory, held); ok {
			ends = append(ends, from, to)
		}
	}
	slices.Sort(ends)
	ends = slices.Compact(ends)
	var pieces [][]byte
	for i, end := range ends[1:] {
		pieces = append(pieces, memory[ends[i]:end])
	}
	return pieces
}
