package card

import (
	"fmt"
	"sort"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/gpu/device/internal/plan"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/libcuda"
)

const (
	// maxBatch keeps a batch to about a tenth of a second, which is how long
	// an urgent job may wait, and its digits below 2^31.
	maxBatch  = 1 << 24
	maxDigits = 1 << 30
	// maxStreamedBatch is smaller, because the first upload overlaps nothing.
	maxStreamedBatch = 1 << 23

	// accumulate gives each thread at least shortRun entries. It runs more
	// than one wave of blocks only if that leaves each thread longRun.
	shortRun = 8
	longRun  = 256
	maxWaves = 4
)

// shape is what decides the scratch memory of an MSM.
type shape struct {
	windows  plan.Windows
	vectors  int // in the stack
	size     int // the most terms of each in a batch
	sides    int // 2 if a batch is prepared while another is accumulated
	sorted   bool
	listed   bool
	streamed bool
	point    int // bytes
	wave     int // blocks
	// affineRuns is how many runs the affine kernel works on, or zero for the other kernel.
	affineRuns int
}

// side holds one prepared batch.
type side struct {
	entries cuda.Ptr // first the digits, then the sorted entries
	ends    cuda.Ptr
	slots   cuda.Ptr
	listed  cuda.Ptr
	points  cuda.Ptr
	binned  cuda.Ptr
	steps   cuda.Ptr // of the affine kernel
	owners  cuda.Ptr // the bucket of each run's partial
}

type buffers struct {
	sides                           [2]side
	variables, state                cuda.Ptr
	binCursors, binStarts, tileEnds cuda.Ptr
	buckets, partials, packaged     cuda.Ptr
}

// These count over all the vectors of the stack.
func (s shape) digits() int      { return s.vectors * s.windows.Digits() }
func (s shape) bucketCount() int { return s.vectors * s.windows.Buckets() }
func (s shape) bins() int        { return s.vectors * s.windows.Bins() }

// runs returns how many runs a batch of so many terms is cut into: a whole number of blocks.
func (s shape) runs(terms int) int {
	if s.affineRuns > 0 {
		return s.affineRuns
	}
	entries := terms * s.digits()
	waves := min(max(entries/(s.wave*groupThreads*longRun), 1), maxWaves)
	return min(waves*s.wave, cuda.Cover(entries, groupThreads*shortRun).Blocks) * groupThreads
}

// carve places the buffers. Those that hold a sort's result come first and do not depend
// on the group, so that the next query finds a sort where the last one left it.
func (s shape) carve(c *Carver) buffers {
	var b buffers
	sides, entries, runs := b.sides[:s.sides], s.size*s.digits(), s.runs(s.size)
	for i := range sides {
		if s.listed {
			sides[i].slots, sides[i].listed = c.Take(s.size, 4), c.Take(1, 4)
		}
		switch {
		case i > 0 && s.affineRuns > 0: // the entries have become steps before the next sort starts
			sides[i].entries, sides[i].ends = sides[0].entries, c.Take(s.bucketCount(), 4)
		case s.sorted:
			sides[i].entries, sides[i].ends = c.Take(entries, 4), c.Take(s.bucketCount(), 4)
		}
	}
	if s.sorted {
		b.binCursors, b.binStarts, b.tileEnds = c.Take(s.bins(), 4), c.Take(s.bins()+1, 4), c.Take(s.bins(), 4)
		if s.listed {
			b.variables = c.Take(s.size, 4)
		}
	}
	for i := range sides {
		switch {
		case s.affineRuns > 0:
			sides[i].steps = c.Take(max(entries+runs, leastAffineRun*runs), 8)
			sides[i].binned = sides[i].steps
		case i > 0:
			sides[i].binned = sides[0].binned
		case s.sorted:
			sides[i].binned = c.Take(entries, 8)
		}
		sides[i].owners = c.Take(runs, 4)
		if s.streamed {
			sides[i].points = c.Take(s.size, s.point)
		}
	}
	b.buckets, b.packaged = c.Take(s.bucketCount(), 2*s.point), c.Take(s.vectors*s.windows.Spacing, 2*s.point)
	b.partials, b.state = c.Take(runs, 2*s.point), c.Take(s.affineRuns, 3*s.point/2)
	return b
}

func (s shape) fits(scratch int64) bool {
	var c Carver
	s.carve(&c)
	return c.Used <= scratch
}

// fit returns the shape with the largest batches that the scratch area holds,
// evened out over the terms. Its size is 0 if there is none.
func (s shape) fit(terms, parts int, scratch int64) shape {
	most := min(maxBatch, maxDigits/s.digits())
	if s.digits() == 1 && s.sorted { // vectors of bits, whose terms are ten times cheaper
		most *= 4
	}
	if s.streamed {
		most = min(most, maxStreamedBatch)
	}
	s.size, s.sides = terms, parts
	if terms <= most && s.fits(scratch) {
		return s
	}
	s.sides = 2
	fitting := sort.Search(most/Chunk, func(i int) bool {
		s.size = (i + 1) * Chunk
		return !s.fits(scratch)
	})
	s.size = fitting * Chunk
	if fitting > 0 {
		count := (terms + s.size - 1) / s.size
		s.size = min(s.size, (chunks(terms/count)+1)*Chunk)
	}
	return s
}

// plan chooses the windows and batches of one MSM. There are no batches if it
// has no terms.
func (k *Kernels) plan(t Terms, q *Query, scratch int64) (shape, []batch, error) {
	// A query that covers nearly every variable is sorted as if it covered all,
	// so that others can use the same sort.
	if q.Mask == nil && q.Cut == q.To && q.To-q.From >= t.Variables-t.Variables/8 {
		widened := *q
		widened.From, widened.Cut, widened.To = 0, t.Variables, t.Variables
		q = &widened
	}
	whole, terms := q.batches(t, libcuda.MaxLen), 0
	for _, b := range whole {
		terms += b.bound
	}
	if terms == 0 {
		return shape{}, nil, nil
	}
	s := shape{
		windows: plan.Unit, vectors: max(t.Stacked, 1), sorted: !t.ones, listed: t.chosen != 0 || q.Mask != nil, streamed: q.Cut < q.To,
		point: k.curve.PointSize(q.Group), wave: k.group(q.Group).wave,
	}
	// A small scratch area must not fill up with the threads' partial sums.
	s.wave = max(min(s.wave, int(scratch/4)/(groupThreads*2*s.point)), 1)
	expected := min(terms, t.Count()*q.Points(q.From, q.To)/t.Variables+1)
	fitted := func(s shape) shape {
		switch {
		case t.BitVectors > 0:
			s.windows = plan.Windows{Copies: 1, Spacing: t.BitVectors + 1, Sets: 1}
		case s.sorted:
			s.windows, _ = plan.ChooseStacked(s.vectors, expected, q.Copies, plan.Spacing(arith.ID(k.curve).ScalarBits(), q.Copies), func(w plan.Windows) int {
				s.windows = w
				return s.fit(terms, len(whole), scratch).size
			})
		}
		if s.windows.Sets == 0 {
			return s
		}
		return s.fit(terms, len(whole), scratch)
	}
	plain := fitted(s)
	s.affineRuns = k.affineRuns(q.Group, min(plain.size, expected)*plain.digits())
	if s.sorted && s.affineRuns > 0 {
		s = fitted(s)
	}
	if s.size == 0 || s.size < plain.size/4 { // the affine kernel has too little room
		s = plain
	}
	if s.size == 0 {
		return s, nil, fmt.Errorf("a scratch area of %d bytes is too small for the MSM over %s", scratch, q.Name)
	}
	if s.size < terms {
		whole = q.batches(t, s.size)
	}
	return s, whole, nil
}

// ScratchFor returns the scratch area in which an MSM of so many uniform terms
// runs at full speed on a large card.
func ScratchFor(terms, scalarBits, pointSize int) int64 {
	const wave = 600
	terms = max(terms, 1)
	w, _ := plan.Choose(terms, 1, scalarBits, func(plan.Windows) int { return maxBatch })
	var c Carver
	shape{windows: w, vectors: 1, size: min(terms, maxBatch), sides: 2, sorted: true, listed: true, point: pointSize, wave: wave}.carve(&c)
	return c.Used
}

// Windows returns the windows of an MSM over all of a query.
func (k *Kernels) Windows(q *Query, scratch int64) (plan.Windows, error) {
	s, _, err := k.plan(Terms{Variables: q.To}, q, scratch)
	return s.windows, err
}
