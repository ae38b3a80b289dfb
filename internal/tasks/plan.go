package tasks

import (
	"cmp"
	"slices"

	"github.com/sourcegraph/conc/iter"
)

// A Plan is a graph's operations in tasks. It is made of arrays without pointers, so that the cache can read it into place.
// Only Order is of use to a caller.
type Plan struct {
	// Order lists the operations, each after all that it reads. A worker is given ranges of it.
	Order []uint32
	// Step i is Order[Steps[i]:Steps[i+1]]. No operation reads a lazy one of its own step.
	Steps []uint32
	// Tasks are sorted by their Path, the longest first.
	Tasks []Task
	// Readers has, for each task, those that wait for it.
	Readers []uint32
}

// A Task is some steps that one worker takes in turn.
type Task struct {
	Path                   int64 // the cost of the longest chain of tasks that starts with it
	FirstStep, EndStep     uint32
	FirstReader, EndReader uint32
	Waits                  uint32 // how many tasks it reads
	Cost                   uint32
}

// A draft is a task before it has its number.
type draft struct {
	Task
	ops      []uint32 // within the order
	first    uint32
	stepEnds []uint32 // in ops
	reads    []uint32 // other drafts
}

func (c *cutter) plan(by cutting) *Plan {
	drafts, first := make([]draft, len(by.ends)), uint32(0)
	for i, end := range by.ends {
		drafts[i].ops, drafts[i].first, first = c.order[first:end], first, end
	}
	depths := make([]uint32, len(c.order))
	iter.ForEachIdx(drafts, func(i int, d *draft) { c.describe(d, uint32(i), by.taskOf, depths) })

	p := &Plan{Order: c.order, Steps: []uint32{0}, Tasks: make([]Task, len(drafts))}
	byPath := make([]uint32, len(drafts))
	for i := range slices.Backward(drafts) {
		d := &drafts[i]
		d.Path, byPath[i] = d.Path+int64(d.Cost)+handOver, uint32(i)
		for _, read := range d.reads {
			drafts[read].Path = max(drafts[read].Path, d.Path)
		}
	}
	slices.SortStableFunc(byPath, func(i, j uint32) int { return cmp.Compare(drafts[j].Path, drafts[i].Path) })
	readers := make([][]uint32, len(drafts))
	for number, i := range byPath {
		for _, read := range drafts[i].reads {
			readers[read] = append(readers[read], uint32(number))
		}
	}
	for i := range drafts {
		d := &drafts[i]
		d.FirstStep, d.FirstReader = uint32(len(p.Steps)-1), uint32(len(p.Readers))
		for _, end := range d.stepEnds {
			p.Steps = append(p.Steps, d.first+end)
		}
		p.Readers = append(p.Readers, readers[i]...)
		d.EndStep, d.EndReader = uint32(len(p.Steps)-1), uint32(len(p.Readers))
	}
	for number, i := range byPath {
		p.Tasks[number] = drafts[i].Task
	}
	return p
}

// describe finds what a task reads, and sorts its operations into as few steps as its lazy ones allow.
func (c *cutter) describe(d *draft, own uint32, taskOf, depths []uint32) {
	var cost int64
	for _, op := range d.ops {
		cost += int64(c.Costs[op])
		for _, read := range c.reads(op) {
			switch task := taskOf[read]; {
			case task != own:
				if !slices.Contains(d.reads[max(len(d.reads)-4, 0):], task) { // spares the sort most repeats
					d.reads = append(d.reads, task)
				}
			case c.isLazy(read):
				depths[op] = max(depths[op], depths[read]+1)
			default:
				depths[op] = max(depths[op], depths[read])
			}
		}
	}
	slices.Sort(d.reads)
	d.reads = slices.Compact(d.reads)
	var sorted []uint32
	sorted, d.stepEnds = SortBy(d.ops, func(op uint32) int { return int(depths[op]) })
	copy(d.ops, sorted)
	d.Waits, d.Cost = uint32(len(d.reads)), uint32(min(cost, 1<<31))
}
