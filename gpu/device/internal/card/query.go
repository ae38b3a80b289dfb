package card

import (
	"math/bits"
	"sort"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
)

// Mask says which variables have a point, and where that point is.
type Mask struct {
	// Words is what the card reads: for every 32 variables their bits, then the
	// number of points before them.
	Words []uint32
	count int
}

// NewMask indexes the mask of a point set, in which variable v has bit v%64 of mask[v/64].
func NewMask(mask []uint64) *Mask {
	m := &Mask{Words: make([]uint32, 0, 4*len(mask))}
	for _, word := range mask {
		for _, half := range []uint32{uint32(word), uint32(word >> 32)} {
			m.Words = append(m.Words, half, uint32(m.count))
			m.count += bits.OnesCount32(half)
		}
	}
	return m
}

// Before returns how many points belong to earlier variables.
func (m *Mask) Before(variable int) int {
	i := 2 * (variable / 32)
	if i >= len(m.Words) {
		return m.count
	}
	return int(m.Words[i+1]) + bits.OnesCount32(m.Words[i]&(1<<(variable%32)-1))
}

// Query is a list of points as an MSM finds them. A point's slot is its index
// under a mask, and otherwise its variable.
type Query struct {
	Name   string
	Group  curve.Group
	Copies int // of each point; 1 unless all are resident

	Mask    *Mask
	MaskPtr cuda.Ptr

	// The points of variables From to Cut are on the card, at Resident. Those
	// from Cut to To are in host memory. The card sees that at HostPtr, which is
	// null if the memory could not be pinned.
	From, Cut, To int
	Resident      cuda.Ptr
	Host          []byte
	HostPtr       cuda.Ptr
}

// Slot returns the slot of the first point whose variable is at least v.
func (q *Query) Slot(v int) int {
	if q.Mask != nil {
		return q.Mask.Before(v)
	}
	return v
}

// Points returns how many points the variables from `from` up to `to` have.
func (q *Query) Points(from, to int) int { return q.Slot(to) - q.Slot(from) }

// batch is a range of variables that is sorted and accumulated in one go.
type batch struct {
	from, to int
	bound    int // on its number of terms
	streamed bool
}

// bound returns at most how many terms with a point the variables from `from`
// up to `to` have. Points that the card cannot fetch for itself all count,
// because they are all copied.
func (q *Query) bound(t Terms, from, to int) int {
	if t.chosen == 0 || from == to || from >= q.Cut && q.HostPtr == 0 {
		return q.Points(from, to)
	}
	return min(q.Points(from, to), int(t.before[chunks(to)]-t.before[from/Chunk]))
}

// batches cuts the terms into ranges with at most `size` each, which is at
// least a Chunk. It leaves out ranges with none. The card waits for it, so it
// searches for each cut instead of walking the chunks.
func (q *Query) batches(t Terms, size int) []batch {
	var all []batch
	for i, part := range [][2]int{{q.From, q.Cut}, {q.Cut, q.To}} {
		for from, last := part[0], part[1]; from < last; {
			end := func(n int) int { return min((from/Chunk+n)*Chunk, last) }
			to := end(1 + sort.Search(chunks(last)-from/Chunk-1, func(n int) bool { return q.bound(t, from, end(n+2)) > size }))
			if bound := q.bound(t, from, to); bound > 0 {
				all = append(all, batch{from, to, bound, i == 1})
			}
			from = to
		}
	}
	return all
}
