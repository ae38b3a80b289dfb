// Package plan chooses the shape of an MSM: its windows, its batches and how
// many shifted copies of the points are worth keeping.
package plan

import "math"

// The limits of the sort, as in windows.cuh.
const (
	maxBins  = 8192
	maxFine  = 11 // the bits of MAX_KEYS
	maxWidth = 2*maxFine + 1
)

// minWidth keeps tiny MSMs from having hundreds of sets, each with blocks of its own.
const minWidth = 5

// Windows says how scalars are cut into signed digits. Each of the Copies of a
// point takes Spacing bits, cut into Sets windows whose widths differ by at
// most one. It mirrors windows.cuh.
type Windows struct{ Copies, Spacing, Sets int }

// Unit is the single bucket in which points are simply added up.
var Unit = Windows{1, 1, 1}

// Digits returns how many digits a scalar has.
func (w Windows) Digits() int { return w.Copies * w.Sets }

// Widest returns the bits of the widest window.
func (w Windows) Widest() int { return (w.Spacing + w.Sets - 1) / w.Sets }

// Buckets returns the number of buckets over all sets.
func (w Windows) Buckets() int { return (w.Sets + w.Spacing%w.Sets) << (w.Spacing/w.Sets - 1) }

// Fine returns how many bits of a bucket's number the sort's second pass
// takes: about half, so that both passes write in long runs.
func (w Windows) Fine() int {
	narrow := w.Spacing/w.Sets - 1
	fine := min(max(w.Widest()/2-1, w.Widest()-1-maxFine, 7), narrow, maxFine)
	for w.Buckets()>>fine > maxBins && fine < min(narrow, maxFine) {
		fine++
	}
	return fine
}

// Bins returns how many groups the sort's first pass makes.
func (w Windows) Bins() int { return w.Buckets() >> w.Fine() }

// Shifts returns the power of two that weighs each of the Spacing sums which
// the reduction leaves: for each set its total, then one sum for each bit.
func (w Windows) Shifts() []int {
	shifts := make([]int, 0, w.Spacing)
	for set := range w.Sets {
		first, width := len(shifts), w.Spacing/w.Sets
		if set < w.Spacing%w.Sets {
			width++
		}
		shifts = append(shifts, first)
		for bit := range width - 1 {
			shifts = append(shifts, first+bit)
		}
	}
	return shifts
}

func (w Windows) valid() bool { return w.Widest() <= maxWidth && w.Bins() <= maxBins }

// Costs, in products of the base field. They are the same for every group, so
// that queries over one witness choose alike and can share a sort.
const (
	digitCost  = 10.3  // one mixed addition and its share of the sort
	bucketCost = 34    // two full additions in the reduction
	visitCost  = 2     // loading and storing a bucket, in each batch
	levelCost  = 400e3 // the latency of one level of the reduction
	batchCost  = 8e6   // the launches and the merge of one batch
)

func (w Windows) cost(vectors, terms, batches int) float64 {
	each := float64(terms)*float64(w.Digits())*digitCost + float64(w.Buckets())*(bucketCost+visitCost*float64(batches))
	return float64(vectors)*each + float64(w.Widest())*levelCost + float64(batches)*batchCost
}

// Choose returns the cheapest windows for so many terms. batch says how many
// terms fit in one batch with given windows, or 0 if they do not fit at all.
// The result is false if none fit.
func Choose(terms, copies, spacing int, batch func(Windows) int) (Windows, bool) {
	return ChooseStacked(1, terms, copies, spacing, batch)
}

// ChooseStacked is [Choose] for the MSMs of several vectors that share their launches.
func ChooseStacked(vectors, terms, copies, spacing int, batch func(Windows) int) (Windows, bool) {
	best, lowest := Windows{}, math.Inf(1)
	for sets := 1; sets <= max(spacing/minWidth, 1); sets++ {
		w := Windows{copies, spacing, sets}
		if !w.valid() || w.cost(vectors, terms, 1) >= lowest {
			continue
		}
		if size := batch(w); size > 0 {
			if cost := w.cost(vectors, terms, max((terms+size-1)/size, 1)); cost < lowest {
				best, lowest = w, cost
			}
		}
	}
	return best, best.Sets > 0
}

// Spacing returns the bits that each copy takes of a scalar of so many.
func Spacing(bits, copies int) int { return (bits + copies - 1) / copies }

// Copies returns how many copies of each of so many points to keep, at most
// limit, for stacks of so many vectors. More copies must save a hundredth of the work to be worth their memory.
func Copies(vectors, points, bits, limit int) int {
	const most = 32
	best, lowest := 1, math.Inf(1)
	for copies := 1; copies <= min(limit, most); copies++ {
		w, _ := ChooseStacked(vectors, points, copies, Spacing(bits, copies), func(Windows) int { return max(points, 1) })
		if cost := w.cost(vectors, points, 1); cost < 0.99*lowest {
			best, lowest = copies, cost
		}
	}
	return best
}
