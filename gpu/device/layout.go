package device

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/provegraph/provegraph/gpu/device/internal/arena"
	"github.com/provegraph/provegraph/gpu/device/internal/card"
	"github.com/provegraph/provegraph/gpu/device/internal/plan"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/internal/units"
)

// layout says what of a Resident goes on one device, and what an item takes there.
type layout struct {
	*description
	sets []card.Query // with their cuts and copies, but no addresses; nil on the CPU

	residentBytes int64
	// derived counts the derived vectors that are kept.
	derived int
	// buffers has the size in the arena of each vector, then of each vector's split,
	// and last of the plug-ins' extra buffer. A vector without one is in host memory.
	buffers []int64
	// inScratch has the offsets of the temporary vectors that lie in a slot's scratch area.
	inScratch map[int]int64
	// hostBytes is the host memory that an item works in.
	hostBytes int64
	// pinnedBytes is the size of an item's vectors that a card reads from host memory.
	pinnedBytes int64
	// cost stands for the time that a job takes on the device.
	cost int64
}

// emptyLayout keeps nothing in the arena.
func emptyLayout(s *Spec) *layout {
	return &layout{
		description: &description{spec: s}, buffers: make([]int64, 2*len(s.Vectors)+1), inScratch: map[int]int64{}, cost: int64(s.longest()),
	}
}

func (l *layout) splitBuffer(vector int) int { return len(l.spec.Vectors) + vector }
func (l *layout) extraBuffer() int           { return len(l.buffers) - 1 }

func (e *cardEngine) layOut(r *Resident, room, withCopies int64) (*layout, error) {
	d, err := r.describe()
	if err != nil {
		return nil, err
	}
	return d.layOut(room, e.scratch(0).Size, withCopies)
}

// layOut plans for a card with so much room and scratch. Points that do not fit
// beside one item are streamed. Spare room goes to derived vectors, and to shifted copies as long as all
// the points stay within withCopies.
func (d *description) layOut(room, scratch, withCopies int64) (*layout, error) {
	l := emptyLayout(d.spec)
	l.description, l.sets = d, slices.Clone(d.streamedSets)
	fixed := l.measure()
	if !l.fitVectors(room-fixed, scratch) {
		return nil, fmt.Errorf("one job %w: it needs %s of VRAM beside the scratch areas, and there is %s",
			graph.ErrNeverFits, units.Bytes(fixed+l.itemBytes()), units.Bytes(room))
	}

	item, points := l.itemBytes(), d.allPointBytes()
	spare := room - room/32 - fixed - item // a little is left for small jobs and plug-ins
	if points > spare && spare >= 3*item {
		spare -= item // so that the next item can be uploaded meanwhile
	}
	left := spare
	for i := range l.sets {
		left -= l.keep(i, left)
	}
	// A derived vector saves far more time than a copy of its size, so those may take twice the room.
	derived := l.keepDerived(min(2*withCopies, spare-item) - points)
	if points <= spare && !d.spec.NoCopies {
		l.copy(min(withCopies, 2*withCopies-derived, spare-derived-2*item) - points)
	}
	l.residentBytes = l.measure()
	if streamed := l.stats().Streamed; streamed > 0 {
		const slowdown = 0.75 // of a large proof whose points are all streamed
		l.cost += int64(math.Ceil(float64(l.cost) * slowdown * float64(streamed) / float64(points)))
	}
	return l, nil
}

// fitVectors finds a place for each vector, and reports whether there is one. Those
// that are read-only get a buffer only if there is room for it.
func (l *layout) fitVectors(room, scratch int64) bool {
	var inScratch int64
	for i, v := range l.spec.Vectors {
		switch size := v.bytes(); {
		case v.Use == Temporary && inScratch+size <= scratch:
			l.inScratch[i] = inScratch
			inScratch += size
		case v.Use != ReadOnly:
			l.buffers[i] = size
		}
		if v.Split {
			l.buffers[l.splitBuffer(i)] = arena.Align(card.SplitBytes(v.Len))
		}
	}
	for i, v := range l.spec.Vectors {
		switch {
		case v.Use != ReadOnly:
		case l.itemBytes()+v.bytes() <= room:
			l.buffers[i] = v.bytes()
		default:
			l.pinnedBytes += VectorBytes(v.Len)
		}
	}
	return l.itemBytes() <= room
}

// bytes returns the size of the vector in an arena.
func (v VectorSpec) bytes() int64 { return arena.Align(int64(v.stored()) * arith.ScalarSize) }

// keep makes as much of a point set resident as fits in budget, and returns its size.
func (l *layout) keep(i int, budget int64) int64 {
	set := &l.sets[i]
	end := func(chunks int) int { return min(max(chunks*card.Chunk, set.From), set.To) }
	size := func(to int) int64 { return arena.Align(int64(set.Points(set.From, to)) * int64(l.pointSize(i))) }
	set.Cut = end(sort.Search(set.To/card.Chunk+1, func(n int) bool { return size(end(n+1)) > budget }))
	return size(set.Cut)
}

// copy spends a budget on shifted copies. The sets of one vector get the same
// number, so that they can share a sort. Vectors that are not split come first,
// because all of their elements gain.
func (l *layout) copy(budget int64) {
	for _, split := range []bool{false, true} {
		for _, v := range l.spec.Vectors {
			if v.Split == split {
				budget -= l.copySets(v, budget)
			}
		}
	}
}

// copySets gives the sets of a vector the copies that are worth their memory, and
// returns the size of those.
func (l *layout) copySets(v VectorSpec, budget int64) int64 {
	var sets []*card.Query
	var each int64
	most := 0
	for i, set := range l.spec.Points {
		if set.Vector == v.Name {
			sets, each, most = append(sets, &l.sets[i]), each+l.pointBytes(i), max(most, l.sources[i].Len())
		}
	}
	if each == 0 || budget < each {
		return 0
	}
	copies := plan.Copies(max(l.spec.Stack, 1), most, arith.ID(l.spec.Curve).ScalarBits(), min(int(budget/each)+1, libcuda.MaxLen/v.Len))
	for _, set := range sets {
		set.Copies = copies
	}
	return int64(copies-1) * each
}

// itemBytes returns the size of one item's buffers.
func (l *layout) itemBytes() (sum int64) {
	for _, size := range l.buffers {
		sum += size
	}
	return sum
}

func (l *layout) measure() int64 {
	var c card.Carver
	l.place(&c, nil)
	return c.Used
}

// residentPoints returns the size of the points that the device holds, without their copies.
func (l *layout) residentPoints() (size int64) {
	for i, set := range l.sets {
		size += int64(set.Points(set.From, set.Cut)) * int64(l.pointSize(i))
	}
	return size
}

// streamedBytes returns the size of the points of a set that the device streams.
func (l *layout) streamedBytes(i int) int64 {
	if l.sets == nil {
		return 0
	}
	return int64(l.sets[i].Points(l.sets[i].Cut, l.sets[i].To)) * int64(l.pointSize(i))
}

func (l *layout) stats() Stats {
	s := Stats{Resident: l.residentBytes, Workspace: l.itemBytes(), PinnedVectors: l.pinnedBytes}
	for _, v := range l.spec.Derived[:l.derived] {
		s.Derived += v.bytes()
	}
	for i, set := range l.sets {
		s.Precomputed += int64(set.Points(set.From, set.Cut)) * int64(l.pointSize(i)) * int64(set.Copies-1)
		s.Streamed += l.streamedBytes(i)
	}
	return s
}
