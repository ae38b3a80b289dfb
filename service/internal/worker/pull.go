package worker

import (
	"runtime"
	"slices"
	"time"

	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/queue"
	"github.com/provegraph/provegraph/service/internal/wait"
)

const (
	// pollEvery finds the tasks that come back, of which there is no notice.
	pollEvery = 2 * time.Second
	// ageing is the wait that is worth one level of priority.
	ageing = 30 * time.Second
	// roomEvery notices memory that a running partition has returned early.
	roomEvery = 20 * time.Millisecond
	// mostPulled bounds the bytes of one pull, since a task may carry its input.
	mostPulled = 256
	// quickProof is a time below which it does not matter which worker has a task. It grows by quickTurn for each
	// task that the proof may have waited for.
	quickProof, quickTurn = time.Second / 4, time.Second / 40
)

// running is a task that the worker has taken.
type running struct {
	*queue.Task
	lane *lane
	// These last while it waits for the machine.
	progress *queue.Progress
	proof    *api.Proof
	// Guarded by the worker's lock.
	alone   bool // it may have killed a worker, so no other runs beside it
	started bool
	proved  bool // it waits only for the queue, and so takes no slot
}

// pull takes tasks only when there is room for them.
func (w *Worker) pull() {
	for w.pulling.Err() == nil {
		w.tidy()
		l, delay := w.choose()
		if l == nil {
			wait.SleepOr(w.pulling, delay, w.poke)
			continue
		}
		most, pause := w.appetite(l)
		time.Sleep(pause)
		asked := time.Now()
		tasks, err := w.ask(l, most)
		w.pulled(l, asked, tasks, len(tasks) < most, err)
		if len(tasks) > 0 && most > 1 {
			time.Sleep(w.gathering() - time.Since(asked))
		}
	}
}

// appetite returns how many of a lane's tasks to ask for, and after what pause. Of small tasks the worker takes all
// that it has room for. It takes others one at a time, and lets a worker with less to do get there first, which spreads them.
func (w *Worker) appetite(l *lane) (most int, pause time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	room, need, loaded := w.cost(l)
	if room >= slot/4 && !l.quick || !loaded {
		if w.Queue.Shared() {
			pause = time.Duration(min(len(w.running), 4)) * 2 * time.Millisecond
		}
		return 1, pause
	}
	taken, promised := w.taken()
	most = (w.Slots*slot - taken) / room
	if need > 0 {
		most = int(min(int64(most), w.Engine.HostRoom(priorities[l.Priority], promised)/need))
	}
	return min(max(most, 1), mostPulled), 0
}

// gathering is the least time between pulls, for tasks and room to gather in. It grows with the tasks that run meanwhile.
func (w *Worker) gathering() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.Queue.Gathering(len(w.running))
}

// choose returns the lane to ask, or how long there will be none.
func (w *Worker) choose() (best *lane, delay time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	delay = pollEvery
	var due []*lane
	taken, promised := w.taken()
	draining := w.takingAll.Err() != nil
	for _, l := range w.lanes {
		if draining && l.Priority != api.Priority_PRIORITY_URGENT {
			continue
		}
		if early := max(l.due.Sub(now), l.paused.Sub(now)); early > 0 {
			delay = min(delay, early)
			continue
		}
		due = append(due, l)
		if !w.hasRoom(l, taken, promised) {
			delay = min(delay, roomEvery)
		} else if best == nil || l.rank(now) > best.rank(now) {
			best = l
		}
	}
	if l := w.starved(due, now, taken, promised); l != nil {
		return l, delay
	}
	// The last key's lane has no room while that key loads, and is then worth waiting for.
	if i := slices.IndexFunc(due, func(l *lane) bool { return best != nil && w.staysWith(l, best, now) }); i >= 0 {
		best = due[i]
	}
	if best == nil || !w.hasRoom(best, taken, promised) {
		return nil, delay
	}
	return best, delay
}

// starved returns a lane to ask before the urgent ones, if those have kept the others waiting for
// the time of ageing and still take the whole worker. So the others always get one slot.
func (w *Worker) starved(due []*lane, now time.Time, taken int, promised int64) (best *lane) {
	for r := range w.running {
		if r.lane.Priority != api.Priority_PRIORITY_URGENT {
			return nil
		}
	}
	for _, l := range due {
		levels := time.Duration(api.Priority_PRIORITY_URGENT - l.Priority)
		if taken > 0 && levels > 0 && !l.oldest.IsZero() && now.Sub(l.oldest) > levels*ageing && w.fits(l, w.Slots+1, taken, promised) &&
			(best == nil || l.rank(now) > best.rank(now)) {
			best = l
		}
	}
	return best
}

func (l *lane) rank(now time.Time) time.Duration {
	return time.Duration(l.Priority)*ageing + now.Sub(l.since)
}

// staysWith reports whether to ask l, although best has waited longer. Keys as large as
// Filecoin's evict each other from a card, and take about half a second a GiB to load. So
// among lanes of one priority, the last key is used until another has waited six times that.
func (w *Worker) staysWith(l, best *lane, now time.Time) bool {
	const largeKey, leadPerGiB = 16, 3 * time.Second
	size := l.key.Size >> 30
	return l.Digest == w.lastKey && l.Priority == best.Priority && size >= largeKey && now.Sub(best.since) < time.Duration(size)*leadPerGiB
}

// slot is the room that a partition takes, unless it shares one.
const slot = 1 << 20

// cost returns what each of a lane's partitions takes of the slots and of host memory,
// if its key is loaded.
func (w *Worker) cost(l *lane) (room int, hostBytes int64, loaded bool) {
	need, loaded := w.Engine.Loaded(l.Digest)
	room, cards := slot, len(w.Engine.Backend().Devices())
	oneOf := func(partitions int) int { return (slot*w.Slots + partitions - 1) / partitions }
	switch {
	case !w.ShareSlots:
	case !w.Engine.Backend().OnCard():
		const small = 32 << 20 // a key of about 2^16 rows, up to which the CPU proves one on each core
		if loaded && l.key.Size <= small {
			room /= runtime.GOMAXPROCS(0)
		}
	case need.BatchSize > 1:
		room = oneOf(need.Window(cards))
	case need.Sharing > 0: // that many wait for the next pass, while the usual number compute
		room = oneOf(w.Slots + need.Sharing*cards)
	case l.JSON:
		room = oneOf(w.Slots + runtime.GOMAXPROCS(0))
	}
	return room, need.HostBytes, loaded
}

// taken returns what the partitions that are not yet proved take.
func (w *Worker) taken() (room int, hostBytes int64) {
	counts := map[*lane]int{}
	for r := range w.running {
		if !r.proved {
			counts[r.lane]++
		}
	}
	for l, count := range counts {
		each, bytes, _ := w.cost(l)
		room, hostBytes = room+count*each, hostBytes+int64(count)*bytes
	}
	return room, hostBytes
}

func (w *Worker) hasRoom(l *lane, taken int, promised int64) bool {
	if l.Priority == api.Priority_PRIORITY_URGENT {
		return w.fits(l, w.Slots+1, taken, promised)
	}
	return w.fits(l, w.Slots, taken, promised)
}

func (w *Worker) fits(l *lane, slots, taken int, promised int64) bool {
	_, need, loaded := w.cost(l)
	if w.loners > 0 {
		return false
	}
	if !loaded { // what it needs shows once its key has loaded
		for r := range w.running {
			if r.lane.Digest == l.Digest {
				return false
			}
		}
	}
	return taken == 0 || taken < slots*slot && need <= w.Engine.HostRoom(priorities[l.Priority], promised)
}

func (w *Worker) proved(task *running, took time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	task.proved, task.lane.quick = true, took < quickProof+time.Duration(len(w.running))*quickTurn
	wait.Signal(w.poke)
}

func (w *Worker) pulled(l *lane, asked time.Time, tasks []*queue.Task, emptied bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	l.tried = asked
	for _, task := range tasks {
		l.due, l.since, l.oldest = time.Time{}, now, task.Queued
		w.start(l, task)
	}
	if emptied {
		// A notice may come before its task can be pulled, or stand for later tasks too, so ask again, ever less often.
		l.due = now.Add(min(max(2*min(now.Sub(l.woken), pollEvery), w.Queue.ShortestPoll()), pollEvery))
		if l.woken.After(asked) {
			l.due = asked.Add(w.Queue.ShortestPoll())
		} else if err == nil {
			l.oldest = time.Time{}
		}
		l.since = l.due
	}
}

// start runs a task. The worker's lock is held.
func (w *Worker) start(l *lane, task *queue.Task) {
	if !l.key.Kept() {
		w.lastKey = l.Digest
	}
	r, key := &running{Task: task, lane: l}, l.key
	w.running[r] = struct{}{}
	wait.Signal(w.news)
	w.tasks.Go(func() {
		w.run(r, key)
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.running, r)
		if r.alone {
			w.loners--
		}
		w.changed.Broadcast()
		wait.Signal(w.poke)
		wait.Signal(w.news)
	})
}

// admit waits until a task may start. One that is to run alone waits for all that
// have started, and holds up the others.
func (w *Worker) admit(task *running, alone bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	task.alone = alone
	if alone {
		w.loners++
	}
	blocked := func() bool {
		for r := range w.running {
			if r.started && (alone || r.alone) {
				return true
			}
		}
		return false
	}
	for w.loners > 0 && blocked() {
		w.changed.Wait()
	}
	task.started = true
}

// countFault counts a lane's faults in a row, up to a pause of 16 s.
func (w *Worker) countFault(l *lane, fault bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	l.faults = min(l.faults+1, 6)
	if !fault {
		l.faults = 0
	}
}

// pause leaves a lane to the others for a while, so that a worker whose device
// fails does not use up every task's tries.
func (w *Worker) pause(l *lane) {
	w.mu.Lock()
	defer w.mu.Unlock()
	l.paused = time.Now().Add(time.Second / 4 << l.faults)
}
