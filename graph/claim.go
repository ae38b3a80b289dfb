package graph

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/provegraph/provegraph/graph/internal/dag"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/stage"
)

// maxMoments bounds the work of finding a peak. Beyond it all needs are summed.
const maxMoments = 1024

// A claim is one grant that every item takes: of a PerItem resource for the
// whole graph, or of a PerStage resource for one unit.
type claim struct {
	index    int
	resource stage.Resource
	at       *unit
	needs    []nodeNeed
	moments  [][]int // sets of needs that can be in use at the same time
}

type nodeNeed struct {
	stage.Need
	node *node
}

func compareResources(a, b stage.Resource) int {
	return cmp.Or(cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Name, b.Name))
}

func checkResource(r stage.Resource) error {
	switch {
	case r.Name == "" || r.Name == schema.WaitQueue || r.Name == schema.WaitRoom:
		return fmt.Errorf("a resource cannot be named %q", r.Name)
	case r.Scope != stage.PerItem && r.Scope != stage.PerStage:
		return fmt.Errorf("resource %s has the unknown scope %d", r.Name, r.Scope)
	}
	return nil
}

// planClaims decides where each resource is taken.
//
// A PerItem resource is taken at one unit on the trunk, where the item has no
// other branch running, and resources are taken in one order along the trunk.
// Whoever holds one is therefore past everybody who waits for it, and waits
// only for later resources and for room further down. That rules out deadlock,
// also between graphs that share pools.
func (l *layout) planClaims() error {
	for _, n := range l.nodes {
		for _, need := range n.needs {
			if err := l.addNeed(n, need); err != nil {
				return &ValidationError{Node: n.Name, Field: "use", Err: err}
			}
		}
	}
	slices.SortStableFunc(l.claims, func(a, b *claim) int { return compareResources(a.resource, b.resource) })
	units, nodes := dag.NewOrder(l.unitEdges()), dag.NewOrder(l.edges())
	for i, c := range l.claims {
		c.index = i
		if c.resource.Scope == stage.PerStage {
			c.planInTurn()
			continue
		}
		c.planPeak(nodes)
		for _, u := range l.units {
			late := slices.ContainsFunc(c.needs, func(n nodeNeed) bool { return !units.Reaches(u.index, n.node.unit.index) })
			if !late && units.Trunk(u.index) {
				c.at = u
			}
		}
		c.at.memory = append(c.at.memory, c)
		if i > 0 && l.claims[i-1].at.index > c.at.index {
			first := l.claims[i-1]
			return nodeError(first.needs[0].node.Name, "after",
				"token order could deadlock: it would wait for %s while holding %s, taken at %s; let a stage no later than %s need %s",
				first.resource.Name, c.resource.Name, c.at.name, c.at.name, first.resource.Name)
		}
	}
	return nil
}

func (l *layout) addNeed(n *node, need stage.Need) error {
	r, input := need.Resource, l.nodes[0].factory.Output
	if err := checkResource(r); err != nil {
		return err
	}
	switch {
	case need.Amount == nil:
		return fmt.Errorf("its need of %s has no amount", r.Name)
	case need.Keep && r.Scope == stage.PerStage:
		return fmt.Errorf("%s is held for one stage and cannot be kept; fuse the stages instead", r.Name)
	case need.Input != nil && input.Kind() != reflect.Interface && !fits(input, need.Input):
		return fmt.Errorf("type mismatch: its need of %s is sized from %v, but the graph's input is %v", r.Name, need.Input, input)
	case r.Scope == stage.PerStage && n.unit.lock != nil && n.unit.lock.resource.Name != r.Name:
		return fmt.Errorf("%s would hold both %s and %s, but can hold only one per-stage resource", n.unit.name, n.unit.lock.resource.Name, r.Name)
	}
	var c *claim
	for _, other := range l.claims {
		if other.resource.Name == r.Name && other.resource != r {
			return fmt.Errorf("it defines resource %s differently from %s", r.Name, other.needs[0].node.Name)
		}
		if other.resource == r && (r.Scope == stage.PerItem || other.at == n.unit) {
			c = other
		}
	}
	if c == nil {
		c = &claim{resource: r}
		l.claims = append(l.claims, c)
		if r.Scope == stage.PerStage {
			c.at, n.unit.lock = n.unit, c
		}
	}
	c.needs = append(c.needs, nodeNeed{need, n})
	return nil
}

func (c *claim) users() []int {
	var users []int
	for _, n := range c.needs {
		users = append(users, n.node.index)
	}
	return slices.Compact(users)
}

func (c *claim) addMoment(inUse func(nodeNeed) bool) {
	var moment []int
	for i, n := range c.needs {
		if inUse(n) {
			moment = append(moment, i)
		}
	}
	c.moments = append(c.moments, moment)
}

// planInTurn is for nodes that one worker runs one at a time.
func (c *claim) planInTurn() {
	for _, user := range c.users() {
		c.addMoment(func(n nodeNeed) bool { return n.node.index == user })
	}
}

// planPeak has a moment for each set of nodes that can run side by side: their
// own needs, and what the nodes before them keep.
func (c *claim) planPeak(order dag.Order) {
	sets, ok := order.Antichains(c.users(), maxMoments)
	if !ok {
		sets = [][]int{c.users()}
	}
	for _, running := range sets {
		c.addMoment(func(n nodeNeed) bool {
			return slices.ContainsFunc(running, func(r int) bool {
				return n.node.index == r || n.Keep && order.Reaches(n.node.index, r)
			})
		})
	}
}

// peak is how much the item takes.
func (c *claim) peak(t *task) (int64, error) {
	amounts := make([]int64, len(c.needs))
	var total int64
	for i, n := range c.needs {
		amount, err := n.amount(t)
		if err == nil && (amount < 0 || amount > math.MaxInt64-total) {
			err = fmt.Errorf("the amount %d is out of range", amount)
		}
		if err != nil {
			return 0, t.item.errorAt(n.node.Name, fmt.Errorf("sizing its need of %s: %w", c.resource.Name, err))
		}
		amounts[i] = amount
		total += amount
	}
	var peak int64
	for _, moment := range c.moments {
		var sum int64
		for _, i := range moment {
			sum += amounts[i]
		}
		peak = max(peak, sum)
	}
	return peak, nil
}

func (n nodeNeed) amount(item stage.Item) (_ int64, err error) {
	defer catch(&err)
	return n.Amount(item)
}
