package graph

import (
	"slices"

	"github.com/provegraph/provegraph/stage"
)

// Stats is the state of a graph at one moment.
type Stats struct {
	Backlog int // items not yet let into the graph
	Stages  []StageStats
	Pools   []PoolStats
}

// StageStats is the state of a node, or of a fused group as a whole.
type StageStats struct {
	Name          string
	Workers, Busy int
	// Waiting counts the items that have their inputs and wait for tokens, room
	// or a worker.
	Waiting int
	// Done and Failed count the runs so far. A cancelled run has failed.
	Done, Failed int64
}

// PoolStats is the state of a pool, over all graphs that share it.
type PoolStats struct {
	Resource                  stage.Resource
	Size, Reserve, Used, Peak int64
	Waiters                   int
}

// Stats returns a consistent snapshot.
func (g *Graph[In, Out]) Stats() Stats {
	e := g.engine
	d := e.domain.lock()
	defer d.unlock()
	stats := Stats{Backlog: e.admission.length}
	for _, s := range e.stations[1:] {
		stats.Stages = append(stats.Stages, StageStats{
			Name: s.name, Workers: s.workers, Busy: s.busy,
			Waiting: s.waiting, Done: s.done, Failed: s.failed,
		})
	}
	for _, p := range slices.Compact(slices.Clone(e.pools)) {
		stats.Pools = append(stats.Pools, p.stats())
	}
	return stats
}

// Stats returns a snapshot.
func (p *Pool) Stats() PoolStats {
	d := p.domain.lock()
	defer d.unlock()
	return p.stats()
}

func (p *Pool) stats() PoolStats {
	stats := PoolStats{Resource: p.resource, Size: p.allocator.Size(), Reserve: p.reserve, Used: p.used.Load(), Peak: p.peak}
	for _, lane := range p.line.lanes {
		for _, t := range lane {
			if t.want > 0 {
				stats.Waiters++
			}
		}
	}
	return stats
}
