// Package dag holds the algorithms on directed graphs that checking a topology
// needs. A graph is a list, for each vertex, of its predecessors.
package dag

import "slices"

// Sort returns the vertices with every one after its predecessors, and
// otherwise as early as its number allows. If there is a cycle it returns that
// instead, in the direction of the edges, with the first vertex repeated last.
func Sort(preds [][]int) (order, cycle []int) {
	done := make([]bool, len(preds))
	var path []int
	var visit func(v int) bool
	visit = func(v int) bool {
		if done[v] {
			return true
		}
		if i := slices.Index(path, v); i >= 0 {
			cycle = append(slices.Clone(path[i:]), v)
			slices.Reverse(cycle)
			return false
		}
		path = append(path, v)
		for _, p := range preds[v] {
			if !visit(p) {
				return false
			}
		}
		path = path[:len(path)-1]
		done[v] = true
		order = append(order, v)
		return true
	}
	for v := range preds {
		if !visit(v) {
			return nil, cycle
		}
	}
	return order, nil
}

// Order is the reachability of an acyclic graph.
type Order struct{ from [][]bool }

// NewOrder takes a graph in which every vertex is numbered above its
// predecessors.
func NewOrder(preds [][]int) Order {
	from := make([][]bool, len(preds))
	for v := range preds {
		from[v] = make([]bool, len(preds))
		from[v][v] = true
		for _, p := range preds[v] {
			for a, reaches := range from[p] {
				from[v][a] = from[v][a] || reaches
			}
		}
	}
	return Order{from}
}

// Reaches reports whether a is b or a path leads from a to b.
func (o Order) Reaches(a, b int) bool { return o.from[b][a] }

// Parallel reports whether neither vertex reaches the other.
func (o Order) Parallel(a, b int) bool { return !o.Reaches(a, b) && !o.Reaches(b, a) }

// Trunk reports whether no vertex is parallel to v.
func (o Order) Trunk(v int) bool {
	for w := range o.from {
		if o.Parallel(v, w) {
			return false
		}
	}
	return true
}

// Antichains returns the maximal sets of mutually parallel vertices among the
// given ones. It reports false if there are more than limit.
func (o Order) Antichains(among []int, limit int) ([][]int, bool) {
	var found [][]int
	beside := func(v int, set []int) []int {
		return slices.DeleteFunc(slices.Clone(set), func(w int) bool { return !o.Parallel(v, w) })
	}
	// This is Bron and Kerbosch's search for maximal cliques, with a pivot.
	var extend func(chosen, open, tried []int)
	extend = func(chosen, open, tried []int) {
		if len(open)+len(tried) == 0 {
			found = append(found, slices.Clone(chosen))
			return
		}
		pivot := slices.Concat(tried, open)[0]
		for _, v := range slices.Clone(open) {
			if o.Parallel(v, pivot) || len(found) > limit {
				continue
			}
			extend(append(chosen, v), beside(v, open), beside(v, tried))
			open = slices.DeleteFunc(open, func(w int) bool { return w == v })
			tried = append(tried, v)
		}
	}
	extend(nil, slices.Clone(among), nil)
	return found, len(found) <= limit
}
