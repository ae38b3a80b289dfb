package tasks

import "math"

// These are in nanoseconds.
const (
	handOver              = 2_000 // from one core to another
	leastGrain, mostGrain = 20_000, 200_000
	leastMean             = 4_000 // of the tasks' costs, so that a lone worker spends next to nothing on them
)

// cores is how many the tasks are cut for. A plan suits any number, but gains little from more.
const cores = 32

// Grain, if it is not 0, is the most that a task of several operations costs. Tests set it to force tiny tasks.
var Grain int64

// A cutter divides the operations, in one order, into runs.
type cutter struct {
	*Graph
	order         []uint32
	heights       []int64
	work, longest int64
	grain         int64
}

// A cutting is one way to do so.
type cutting struct {
	ends   []uint32 // in the order
	taskOf []uint32
	finish int64 // with a core for every task
}

// Cut makes the plan for a graph.
//
// It first sorts the operations into bands by their distance from the end. That takes checks, and all else that
// can wait, out of the chains that others wait for. Within those it sorts by the distance from the start, which
// parts a running total from the terms that it adds. Tasks are then runs of that order.
func Cut(g *Graph) *Plan {
	c := cutter{Graph: g, order: g.sorted(), grain: Grain}
	c.heights, c.work, c.longest = g.heights(c.order)
	if c.grain == 0 {
		c.grain = min(max(c.work/(16*cores), leastGrain), mostGrain)
	}
	band := max(c.grain, c.longest>>20)
	depths := g.depths(c.order)
	c.order, _ = SortBy(c.order, func(op uint32) int { return int(depths[op] / band) })
	c.order, _ = SortBy(c.order, func(op uint32) int { return int(c.longest/band - c.heights[op]/band) })

	// An early target makes many small tasks, and a late one a long chain of them.
	target := max(c.work/(4*cores), c.longest*5/4, 1)
	best := c.cut(target)
	for Grain == 0 && target < 2*c.work {
		target *= 2
		next := c.cut(target)
		if c.time(next) >= c.time(best) && c.time(best) < math.MaxInt64 {
			break
		}
		best = next
	}
	return c.plan(best)
}

// time bounds that of a cutting on all the cores.
func (c *cutter) time(by cutting) int64 {
	tasks := int64(len(by.ends))
	if tasks > 1+c.work/leastMean {
		return math.MaxInt64
	}
	return (c.work+tasks*handOver)/cores + by.finish
}

// cut makes runs that would all end by about a target time, with a core for each.
//
// Runs of equal cost would not do. Each would hold the end of one independent piece of work, such as a
// Merkle path, and the start of the next, and that chains them all. So an operation is due when the path
// after it, stretched to the target, must start, and a run also ends where going on would make one late.
func (c *cutter) cut(target int64) cutting {
	by := cutting{taskOf: make([]uint32, len(c.order))}
	stretch, worthwhile := float64(target)/float64(max(c.longest, 1)), min(2*handOver, c.grain)
	var finishes []int64
	var start, cost, due int64 // of the run in hand
	end := func(at int) {
		by.ends, finishes = append(by.ends, uint32(at)), append(finishes, start+cost+handOver)
		by.finish = max(by.finish, start+cost+handOver)
	}
	for at, op := range c.order {
		var ready int64
		follows := false
		for _, read := range c.reads(op) {
			if task := by.taskOf[read]; int(task) < len(finishes) {
				ready = max(ready, finishes[task])
			} else {
				follows = true
			}
		}
		own, ownDue := int64(c.Costs[op]), target-int64(stretch*float64(c.heights[op]))+c.grain
		finish := max(start, ready) + cost + own
		isFull := cost+own > c.grain || !follows && cost > c.grain/2
		holdsUp := finish > due && ready+own > start+worthwhile
		isHeldUp := finish > ownDue && !follows && finish > ready+own+worthwhile
		if at > 0 && (isFull || holdsUp || isHeldUp) {
			end(at)
			if follows {
				ready = max(ready, finishes[len(finishes)-1])
			}
			start, cost = 0, 0
		}
		if cost == 0 {
			due = ownDue
		}
		start, cost, due = max(start, ready), cost+own, min(due, ownDue)
		by.taskOf[op] = uint32(len(finishes))
	}
	if len(c.order) > 0 {
		end(len(c.order))
	}
	return by
}
