package graph

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/stage"
)

const (
	lanes      = int(stage.Urgent-stage.Low) + 1
	urgentLane = lanes - 1
	// ageing is how long a priority goes unserved behind a higher one before it counts as one higher, until its next turn.
	ageing = 30 * time.Second
)

type lineKind int

const (
	forAdmission lineKind = iota // into the graph
	forMemory                    // a PerItem grant
	forWorker                    // a worker and room, and the PerStage grant if there is a pool
)

// A line is a queue of tasks with a lane for each priority. Every wait in a
// graph is in one. It is guarded by the domain's lock.
type line struct {
	kind lineKind
	pool *Pool

	lanes  [lanes][]*task // in the order of compareTasks
	length int
	// outranked is since when a lane has been behind a higher one and not been
	// served. Lanes age rather than tasks, so that a long backlog gets a turn now
	// and then, and does not all become urgent.
	outranked [lanes]time.Time
	scan      uint64 // counts passes, to date station.stalled
	dirty     bool
	contended bool // some holder of the pool has been told to yield
}

// jobSerial orders jobs by age across all graphs.
var jobSerial atomic.Int64

func compareTasks(a, b *task) int {
	return cmp.Or(
		cmp.Compare(a.item.job.serial, b.item.job.serial),
		cmp.Compare(a.item.index, b.item.index),
		cmp.Compare(a.station.index, b.station.index),
	)
}

func (q *line) push(d *domain, t *task) {
	lane := &q.lanes[t.item.lane]
	i, _ := slices.BinarySearchFunc(*lane, t, compareTasks)
	*lane = slices.Insert(*lane, i, t)
	q.length++
	t.line = q
	d.mark(q)
}

func (q *line) remove(t *task) {
	lane := &q.lanes[t.item.lane]
	if i, _ := slices.BinarySearchFunc(*lane, t, compareTasks); i == 0 && len(*lane) > 32 {
		// Do not shift a long backlog.
		(*lane)[0] = nil
		*lane = (*lane)[1:]
	} else {
		*lane = slices.Delete(*lane, i, i+1)
	}
	if len(*lane) == 0 {
		q.outranked[t.item.lane] = time.Time{}
	}
	q.length--
	t.line = nil
}

// order appends the lanes that are not empty, the one to serve first first.
func (q *line) order(d *domain, order []int) []int {
	for lane := urgentLane; lane >= 0; lane-- {
		if len(q.lanes[lane]) > 0 {
			order = append(order, lane)
		}
	}
	if len(order) < 2 {
		return order
	}
	var class [lanes]int
	for i, lane := range order {
		class[lane] = lane
		if since := q.outranked[lane]; !since.IsZero() {
			class[lane] += int(min(d.clock().Sub(since)/ageing, time.Duration(urgentLane-lane)))
		} else if i > 0 {
			q.outranked[lane] = d.clock()
		}
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(class[b], class[a]), compareTasks(q.lanes[a][0], q.lanes[b][0]))
	})
	return order
}

// serve moves on every task that can.
func (q *line) serve(d *domain) {
	for q.length > 0 {
		t, err := q.next(d)
		if t == nil {
			break
		}
		if err != nil {
			t.item.job.fail(d, t.item.errorAt(t.name(), err))
			continue
		}
		q.remove(t)
		q.outranked[t.item.lane] = time.Time{}
		switch q.kind {
		case forAdmission:
			t.admit(d)
		case forMemory:
			t.advance(d)
		case forWorker:
			t.start(d)
		}
	}
	if q.kind == forWorker && q.pool != nil {
		q.pool.flagContention()
	}
}

// next finds the first task that can move on, and grants it its tokens; or the
// first whose request fails.
func (q *line) next(d *domain) (*task, error) {
	q.scan++
	var order [lanes]int
	var blockers []*task // for each shard, the first waiter that does not fit
	for _, lane := range q.order(d, order[:0]) {
		for _, t := range q.lanes[lane] {
			if q.kind == forAdmission {
				if t.admissible() {
					return t, nil
				}
				break
			}
			if q.kind == forWorker {
				if why := t.obstacle(d, q.scan); why != "" {
					t.waitFor(d, why, 0)
					continue
				}
			}
			if t.want == 0 {
				return t, nil
			}
			// Nobody overtakes a waiter, or a large need would starve.
			if !slices.ContainsFunc(blockers, func(b *task) bool { return q.pool.holdsUp(b, t) }) {
				if granted, err := q.pool.try(d, t); granted || err != nil {
					return t, err
				}
				blockers = append(blockers, t)
			}
			t.waitFor(d, q.pool.resource.Name, t.want)
		}
	}
	return nil, nil
}

// obstacle says what keeps the task from starting, other than tokens.
func (t *task) obstacle(d *domain, scan uint64) string {
	s := t.station
	switch {
	case t.lacksWorker():
		return schema.WaitQueue
	case t.resume != nil: // it has yielded, and kept its room
		return ""
	case s.stalled[t.item.lane] == scan || !t.hasRoomAhead():
		s.stalled[t.item.lane] = scan // keeps the lane in order
		return schema.WaitRoom
	case t.awaitsWorker() || t.awaitsBatch(d):
		return schema.WaitBatch
	}
	return ""
}
