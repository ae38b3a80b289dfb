package solve

import (
	"slices"
	"strings"
	"sync"

	"github.com/consensys/gnark/constraint/solver"

	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/tasks"
)

// pure has the names of the hints that have been declared so.
var pure sync.Map

// DeclarePure lets a hint run in any order, and on many cores at once.
func DeclarePure(h solver.Hint) { pure.Store(solver.GetHintName(h), true) }

// mayShareState reports whether the function with that name is the caller's own, and not declared pure.
func mayShareState(name string) bool {
	_, declared := pure.Load(name)
	return !declared && !strings.HasPrefix(name, gnarkview.Module)
}

// A hintOrder says which hints keep the order of gnark's solver among themselves. That runs the levels in turn.
// It runs the instructions of a narrow level in turn too, and those of a wide one at once unless it has a single task.
type hintOrder struct {
	kept   []bool // for each hint
	single bool
}

// usualOrder is for the hints that are registered, and for gnark's default options.
func (p *Program) usualOrder() (order hintOrder) {
	for _, h := range p.hints {
		name := h.name
		if registered := solver.GetRegisteredHint(h.id); registered != nil {
			name = solver.GetHintName(registered)
		}
		order.kept = append(order.kept, mayShareState(name))
	}
	return order
}

// A schedule is a plan that keeps an order.
type schedule struct {
	hintOrder
	plan *tasks.Plan
}

// schedules are those that runs have needed beside the usual one.
type schedules struct {
	sync.Mutex
	all []schedule
}

func (p *Program) planFor(order hintOrder) *tasks.Plan {
	order.single = order.single && slices.Contains(order.kept, true)
	suits := func(s schedule) bool { return s.single == order.single && slices.Equal(s.kept, order.kept) }
	if suits(p.usual) {
		return p.usual.plan
	}
	p.others.Lock()
	defer p.others.Unlock()
	at := slices.IndexFunc(p.others.all, suits)
	if at < 0 {
		at, p.others.all = len(p.others.all), append(p.others.all, p.schedule(order))
	}
	return p.others.all[at].plan
}

// byLevel returns some of the ops in the order of gnark's solver, and where those of each level end.
func (p *Program) byLevel(wanted func(*op) bool) (ops, ends []uint32) {
	for i := range p.ops {
		if wanted(&p.ops[i]) {
			ops = append(ops, uint32(i))
		}
	}
	return tasks.SortBy(ops, func(i uint32) int { return int(p.ops[i].level) })
}

// sequence returns, for each op, what it must follow to keep an order, counted from 1. That is another op, or else
// a meeting of the calls of a wide level. Meetings are numbered after the ops.
func (p *Program) sequence(order hintOrder) (after []uint32, meetings [][]uint32) {
	after = make([]uint32, len(p.ops))
	calls, ends := p.byLevel(func(o *op) bool { return o.kind == call && order.kept[o.which] })
	var first, last uint32
	for level, end := range ends {
		inTurn := order.single || p.isNarrow[level] || end-first <= 1
		for _, i := range calls[first:end] {
			after[i] = last
			if inTurn {
				last = i + 1
			}
		}
		if !inTurn {
			meetings = append(meetings, calls[first:end])
			last = uint32(len(p.ops) + len(meetings))
		}
		first = end
	}
	return after, meetings
}
