// Package tasks runs one large computation on all idle cores. gnark's solver and circom's calculators share it.
//
// [Cut] groups the operations of a [Graph] into tasks, once. A [Team] then runs each task when those that it reads
// have ended, the one with the longest path to the end first. There are no barriers.
package tasks

import "slices"

// A Graph is some operations, numbered from 0, and what each reads. It must have no cycle. Operations that belong
// together should be neighbours, as they are in the order in which a compiler emits them.
type Graph struct {
	// Costs has each operation's time, in rough nanoseconds.
	Costs []uint32
	// Operation i reads the results of Reads[Starts[i]:Starts[i+1]]. Repeats are harmless.
	Starts, Reads []uint32
	// Lazy, unless it is nil, marks the operations that may leave their results to [Worker.Settle]. Divisions
	// do so, to share one inversion.
	Lazy []bool
}

// Add appends an operation, and returns its number.
func (g *Graph) Add(cost uint32, reads ...uint32) uint32 {
	if len(g.Starts) == 0 {
		g.Starts = []uint32{0}
	}
	g.Costs, g.Reads = append(g.Costs, cost), append(g.Reads, reads...)
	g.Starts = append(g.Starts, uint32(len(g.Reads)))
	return uint32(len(g.Costs) - 1)
}

func (g *Graph) reads(op uint32) []uint32 { return g.Reads[g.Starts[op]:g.Starts[op+1]] }

func (g *Graph) isLazy(op uint32) bool { return int(op) < len(g.Lazy) && g.Lazy[op] }

// sorted returns the operations in their own order, except that one is brought forward if an earlier one reads it.
func (g *Graph) sorted() []uint32 {
	type visit struct{ op, next uint32 }
	order, seen := make([]uint32, 0, len(g.Costs)), make([]bool, len(g.Costs))
	var path []visit
	enter := func(op uint32) {
		if !seen[op] {
			seen[op], path = true, append(path, visit{op, g.Starts[op]})
		}
	}
	for op := range uint32(len(g.Costs)) {
		for enter(op); len(path) > 0; {
			v := &path[len(path)-1]
			if v.next == g.Starts[v.op+1] {
				order, path = append(order, v.op), path[:len(path)-1]
				continue
			}
			v.next++
			enter(g.Reads[v.next-1])
		}
	}
	return order
}

// heights returns the cost of the longest path from the end of each operation to the end of all.
func (g *Graph) heights(order []uint32) (heights []int64, work, longest int64) {
	heights = make([]int64, len(order))
	for _, op := range slices.Backward(order) {
		path := heights[op] + int64(g.Costs[op])
		for _, read := range g.reads(op) {
			heights[read] = max(heights[read], path)
		}
		work, longest = work+int64(g.Costs[op]), max(longest, path)
	}
	return heights, work, longest
}

// depths returns the cost of the longest path from the start of all to that of each operation.
func (g *Graph) depths(order []uint32) []int64 {
	depths := make([]int64, len(order))
	for _, op := range order {
		for _, read := range g.reads(op) {
			depths[op] = max(depths[op], depths[read]+int64(g.Costs[read]))
		}
	}
	return depths
}

// SortBy returns the operations by rising key, with ties in their order, and where those of each key end. Keys are small numbers.
func SortBy(ops []uint32, key func(op uint32) int) (sorted, ends []uint32) {
	for _, op := range ops {
		k := key(op)
		for len(ends) <= k {
			ends = append(ends, 0)
		}
		ends[k]++
	}
	var before uint32
	for k, count := range ends {
		ends[k], before = before, before+count
	}
	sorted = make([]uint32, len(ops))
	for _, op := range ops {
		k := key(op)
		sorted[ends[k]] = op
		ends[k]++
	}
	return sorted, ends
}
