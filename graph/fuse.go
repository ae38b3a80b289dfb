package graph

import (
	"slices"
	"strings"

	"github.com/provegraph/provegraph/graph/internal/dag"
	"github.com/provegraph/provegraph/internal/suggest"
)

// A unit is what one worker runs in one go: a node or a fused group.
type unit struct {
	index        int
	name         string
	nodes        []*node // sorted
	preds, succs []*unit
	workers      int
	capacity     int      // items of one priority that may wait or be on their way
	memory       []*claim // PerItem claims taken ahead of the unit, in order
	lock         *claim   // the PerStage claim, if any
}

// fuse contracts the groups, leaving a sorted graph of units.
func (l *layout) fuse(groups []Group) error {
	if err := l.assignGroups(groups); err != nil {
		return err
	}
	byGroup := map[string]*unit{}
	for _, n := range l.nodes {
		n.unit = byGroup[n.group]
		if n.unit == nil {
			n.unit = &unit{index: len(l.units), name: n.Name}
			l.units = append(l.units, n.unit)
			if n.group != "" {
				n.unit.name, byGroup[n.group] = n.group, n.unit
			}
		}
		u := n.unit
		u.nodes = append(u.nodes, n)
		u.workers, u.capacity = max(u.workers, n.Workers), max(u.capacity, n.Queue)
		for _, from := range n.inputs {
			if p := from.unit; p != u && !slices.Contains(u.preds, p) {
				u.preds, p.succs = append(u.preds, p), append(p.succs, u)
			}
		}
	}
	order, cycle := dag.Sort(l.unitEdges())
	if cycle != nil {
		var path []string
		var group string
		for _, u := range pick(l.units, cycle) {
			path = append(path, u.name)
			group = max(group, u.nodes[0].group)
		}
		return groupError(group, "nodes", "a path leaves the group and comes back: %s", strings.Join(path, " → "))
	}
	l.units = pick(l.units, order)
	for i, u := range l.units {
		u.index = i
		for _, p := range u.preds {
			u.capacity += p.workers
		}
	}
	// The input needs a turn of its own only to fork.
	l.entry = l.units[0]
	if len(l.entry.succs) == 1 {
		l.entry = l.entry.succs[0]
	} else {
		l.entry.capacity = 1
	}
	return l.checkForks()
}

func (l *layout) assignGroups(groups []Group) error {
	for g, group := range groups {
		switch {
		case group.Name == "":
			return groupError("", "", "the group of %v has no name", group.Nodes)
		case slices.ContainsFunc(groups[:g], func(o Group) bool { return o.Name == group.Name }):
			return groupError(group.Name, "", "two groups have this name")
		case l.find(group.Name) != nil && !slices.Contains(group.Nodes, group.Name):
			return groupError(group.Name, "", "a stage outside the group has this name")
		case len(group.Nodes) == 0:
			return groupError(group.Name, "nodes", "the group is empty")
		}
		for i, name := range group.Nodes {
			n := l.find(name)
			if n == nil || n.index == 0 {
				return groupError(group.Name, indexed("nodes", i), "unknown stage %q%s", name, suggest.Hint(name, names(l.nodes[1:])))
			}
			if n.group != "" {
				return groupError(group.Name, indexed("nodes", i), "%s is already in group %q", name, n.group)
			}
			n.group = group.Name
		}
	}
	return nil
}

// checkForks refuses a group that holds a fork but not all of its branches: the
// outside branch could not start until the whole group had finished. A stage on an edge out of the group is no branch.
func (l *layout) checkForks() error {
	for _, fork := range l.nodes {
		if fork.group == "" || len(fork.readers) < 2 {
			continue
		}
		// Follow the branches in order until they have all met.
		open := slices.Clone(fork.readers)
		for _, n := range l.nodes[fork.index+1:] {
			i := slices.Index(open, n)
			if i < 0 || len(open) == 1 {
				continue
			}
			if n.group != fork.group && (!n.unit.passes() || n.inputs[0] == fork) {
				return groupError(fork.group, "nodes", "it has the fork at %s but not %s: add every stage up to the join, or leave %s out", fork.Name, n.Name, fork.Name)
			}
			open = slices.Delete(open, i, i+1)
			for _, r := range n.readers {
				if !slices.Contains(open, r) {
					open = append(open, r)
				}
			}
		}
	}
	return nil
}

func (l *layout) unitEdges() [][]int {
	preds := make([][]int, len(l.units))
	for i, u := range l.units {
		for _, p := range u.preds {
			preds[i] = append(preds[i], p.index)
		}
	}
	return preds
}
