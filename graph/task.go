package graph

import (
	"time"

	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/stage"
)

// A task is one item's visit to one unit, and the [stage.Item] that the unit's
// stages see. It waits for its inputs, then for each PerItem grant, then for a
// worker, room ahead and its PerStage grant together, and then runs.
type task struct {
	item    *item
	station *station
	leases  leaseSet // PerStage
	batch   stage.Batch

	// Owned by the worker.
	node *node      // the stage that is running
	lost error      // why a Yield did not get the tokens back
	err  error      // of its stages
	held []*holding // the PerStage grants that it gives back as it finishes

	// Guarded by the domain's lock.
	unstarted, unfinished int // of the units that feed it
	claimed               int // how many of the unit's memory claims are settled
	line                  *line
	want                  int64 // tokens, of that line's pool
	shard                 int
	queued                bool // counted in station.waiting
	hasRoom, hasWorker    bool
	followers             []*task       // the rest of its batch
	coming                bool          // counted in station.coming
	deadline              time.Time     // of its wait for a batch
	timer                 *time.Timer   // for that
	resume                chan struct{} // set while it has yielded
	waits                 []interval    // the worker's own while the task is in no line
}

func (t *task) Priority() stage.Priority           { return t.item.job.priority }
func (t *task) Input() any                         { return t.item.input }
func (t *task) Lease(r stage.Resource) stage.Lease { return t.lease(r) }

func (t *task) Fanout() int {
	if t.node == nil {
		return 0
	}
	return len(t.node.readers)
}

func (t *task) lease(r stage.Resource) *lease {
	if r.Scope == stage.PerStage {
		return t.leases.get(t, r)
	}
	return t.item.leases.get(t, r)
}

// name is the node that waits and leases are put down to.
func (t *task) name() string {
	if t.node != nil {
		return t.node.Name
	}
	return t.station.nodes[0].Name
}

// wait puts the task in a line, to ask for want tokens of the line's pool.
func (t *task) wait(d *domain, q *line, want int64) {
	t.want, t.shard = want, 0
	if want > 0 {
		var err error
		if t.shard, err = q.pool.shard(t); err != nil {
			t.item.job.fail(d, t.item.errorAt(t.name(), err))
			return
		}
	}
	t.waitFor(d, schema.WaitQueue, 0)
	q.push(d, t)
}

func (t *task) admissible() bool {
	e := t.item.job.engine
	return t.fits() && (e.maxInFlight == 0 || e.inFlight < e.maxInFlight)
}

func (t *task) admit(d *domain) {
	t.item.admitted = true
	t.item.job.engine.inFlight++
	t.takeRoom()
	for i := range t.item.tasks {
		if next := &t.item.tasks[i]; next.station.nodes[0].BatchWait > 0 {
			next.setComing(d, true)
		}
	}
	t.advance(d)
}

// advance puts a task whose inputs are there in the next line that it needs.
func (t *task) advance(d *domain) {
	s, it := t.station, t.item
	t.setQueued(true)
	for t.claimed < len(s.memory) {
		c := s.memory[t.claimed]
		t.claimed++
		if amount := it.amounts[c.index]; amount > 0 {
			t.wait(d, &it.job.engine.pools[c.index].line, amount)
			return
		}
	}
	var want int64
	if s.lock != nil {
		want = it.amounts[s.lock.index]
	}
	t.setComing(d, false)
	t.wait(d, s.line, want)
}

// hasRoomAhead reports whether the task's outputs will have somewhere to go.
//
// Room at a join is taken by the last branch to start. So whoever has room is
// sure to become ready, and branches cannot fill a join with halves of different
// items. The halves that wait there are bounded by the other branch's queues.
func (t *task) hasRoomAhead() bool {
	for _, u := range t.station.succs {
		if next := &t.item.tasks[u.index]; next.unstarted == 1 && !next.fits() {
			return false
		}
	}
	return true
}

// fits reports whether the task's queue has room for it.
func (t *task) fits() bool {
	return t.station.room[t.item.lane]+t.item.room <= t.station.capacity*place
}

func (t *task) takeRoom() {
	t.hasRoom = true
	t.station.room[t.item.lane] += t.item.room
}

func (t *task) freeRoom(d *domain) {
	if !t.hasRoom {
		return
	}
	t.hasRoom = false
	t.station.room[t.item.lane] -= t.item.room
	e := t.item.job.engine
	if t.station.unit == e.entry {
		d.mark(&e.admission)
	}
	for _, u := range t.station.preds {
		d.mark(e.stations[u.index].line)
	}
}

func (t *task) setQueued(queued bool) {
	if queued && !t.queued {
		t.station.waiting++
	} else if !queued && t.queued {
		t.station.waiting--
	}
	t.queued = queued
}

// start gives the task a worker, for the first time or after it has yielded.
func (t *task) start(d *domain) {
	t.setQueued(false)
	t.hasWorker = true
	t.countBusy(1)
	if t.resume != nil {
		t.waitFor(d, "", 0)
		close(t.resume)
		t.resume = nil
		return
	}
	t.begin(d)
	t.gather(d, t.station.line)
	d.started = append(d.started, t)
}

// begin moves a task from its own queue's room to that of the stages after it.
func (t *task) begin(d *domain) {
	t.waitFor(d, schema.WaitQueue, 0) // until the goroutine runs
	t.item.running++
	t.freeRoom(d)
	for _, u := range t.station.succs {
		next := &t.item.tasks[u.index]
		next.unstarted--
		if next.unstarted == 0 {
			next.takeRoom()
		}
	}
}

// lacksWorker reports whether all the workers that could take the task are busy.
func (t *task) lacksWorker() bool {
	s := t.station
	return s.busy >= max(s.workers, s.nodes[0].SmallWorkers) || !t.item.isSmall() && s.busy-s.busySmall >= s.workers
}

// workers is how many items of the task's size its stage works on at once.
func (t *task) workers() int {
	if t.item.isSmall() {
		return max(t.station.workers, t.station.nodes[0].SmallWorkers)
	}
	return t.station.workers
}

func (t *task) countBusy(change int) {
	t.station.busy += change
	if t.item.isSmall() {
		t.station.busySmall += change
	}
	if t.batch.Size > 1 {
		t.station.busyGathered += change
	}
}

func (t *task) freeWorker(d *domain) {
	if t.hasWorker {
		t.hasWorker = false
		t.countBusy(-1)
		d.mark(t.station.line)
	}
}

// withdraw takes the task out of whatever it waits in.
func (t *task) withdraw(d *domain) {
	if q := t.line; q != nil {
		q.remove(t)
		d.mark(q)
		t.waitFor(d, "", 0)
	}
	t.setQueued(false)
	t.setComing(d, false)
	t.freeRoom(d)
}

// passOn drops the inputs that nobody else will read and readies the tasks that
// now have all of theirs.
func (t *task) passOn(d *domain) {
	it := t.item
	for _, n := range t.station.nodes {
		for i, from := range n.inputs {
			if i > 0 && from == n.inputs[0] {
				continue
			}
			v := &it.values[from.index]
			v.reads++
			if v.reads == len(from.readers) {
				v.value = nil
			}
		}
	}
	for _, u := range t.station.succs {
		next := &it.tasks[u.index]
		next.unfinished--
		if next.unfinished == 0 && it.job.err == nil {
			next.advance(d)
		}
	}
}
