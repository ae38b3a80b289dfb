package tasks

import (
	"context"
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc"
)

// A Worker has the scratch memory of one goroutine.
type Worker interface {
	// Do runs the operations Order[first:end]. It returns how many results the worker owes in all.
	Do(first, end int) (owed int, _ error)
	// Settle gives those results.
	Settle()
}

const (
	// Most tasks take less time than a sleeping thread needs to wake, so a worker polls for this long before it leaves.
	patience = 400 * time.Microsecond
	// Settling costs little for each result once this many are owed.
	enoughOwed = 48
)

// busy counts the workers of all teams, which share the process's cores.
var busy atomic.Int64

// A Team runs one plan, once. It has a single worker while other teams keep the cores busy.
type Team[W Worker] struct {
	ctx     context.Context
	plan    *Plan
	procs   int64
	helpers conc.WaitGroup

	// Workers poll these without the lock.
	ready   atomic.Int64 // tasks
	polling atomic.Int64 // workers
	loop    atomic.Pointer[loop[W]]
	ended   atomic.Bool

	mu      sync.Mutex
	spare   []W
	working int
	waits   []uint32
	isReady []uint64 // a bit for each task
	lowest  int      // no word before it has a bit
	left    int
	err     error
}

// Run runs a plan with up to all of the workers, starting with the first on the caller's goroutine. It returns
// when none is at work, with the first error of any or the cause of ctx.
func (t *Team[W]) Run(ctx context.Context, plan *Plan, workers []W) error {
	t.ctx, t.plan, t.procs = ctx, plan, int64(runtime.GOMAXPROCS(0))
	t.spare, t.working, t.left = append(t.spare, workers[1:]...), 1, len(plan.Tasks)
	t.waits, t.isReady = make([]uint32, t.left), make([]uint64, (t.left+63)/64)
	for i := range plan.Tasks {
		t.waits[i] = plan.Tasks[i].Waits
		if t.waits[i] == 0 {
			t.push(uint32(i))
		}
	}
	busy.Add(1)
	func() {
		defer t.helpers.Wait()
		t.work(workers[0])
	}()
	return t.err
}

// A turn is a task in a worker's hand, with its next step.
type turn struct{ task, step uint32 }

func (t *Team[W]) work(w W) {
	defer busy.Add(-1)
	var hand []turn
	var done []uint32
	for {
		// Several tasks in hand need no lock between their steps.
		if len(done) > 0 || len(hand) == 0 {
			hand, done = t.exchange(done, hand), done[:0]
		}
		if len(hand) > 0 {
			hand, done = t.advance(w, hand, done)
		} else if !t.share(w, t.loop.Load()) && !t.await(w) {
			return
		}
	}
}

// advance takes a step of each task in hand, and settles. A task that is all short steps, as a chain of
// divisions is, would pay for an inversion at each. It is joined by others that are about as urgent.
func (t *Team[W]) advance(w W, hand []turn, done []uint32) ([]turn, []uint32) {
	tasks, steps := t.plan.Tasks, t.plan.Steps
	for i := 0; i < len(hand); i++ {
		h, task := &hand[i], &tasks[hand[i].task]
		owed, err := w.Do(int(steps[h.step]), int(steps[h.step+1]))
		if err != nil {
			t.fail(err)
			return nil, nil
		}
		h.step++
		isChoppy := int64(task.Cost) < int64(task.EndStep-task.FirstStep)*leastGrain
		if i == len(hand)-1 && owed > 0 && owed < enoughOwed && isChoppy && t.ready.Load() > t.polling.Load() {
			t.mu.Lock()
			if next, ok := t.first(); ok && (t.working == 1 && len(t.spare) == 0 || tasks[next].Path > tasks[hand[0].task].Path/2) {
				hand = t.pop(next, hand)
			}
			t.mu.Unlock()
		}
	}
	w.Settle()
	rest := hand[:0]
	for _, h := range hand {
		if h.step == tasks[h.task].EndStep {
			done = append(done, h.task)
		} else {
			rest = append(rest, h)
		}
	}
	return rest, done
}

// exchange records the tasks that are done, and gives an empty hand the most urgent one that is ready.
func (t *Team[W]) exchange(done []uint32, hand []turn) []turn {
	if t.ctx.Err() != nil {
		t.fail(context.Cause(t.ctx))
	}
	t.mu.Lock()
	for _, task := range done {
		for _, reader := range t.plan.Readers[t.plan.Tasks[task].FirstReader:t.plan.Tasks[task].EndReader] {
			t.waits[reader]--
			if t.waits[reader] == 0 {
				t.push(reader)
			}
		}
	}
	t.left -= len(done)
	if t.left == 0 {
		t.ended.Store(true)
	}
	if next, ok := t.first(); ok && len(hand) == 0 && !t.givesWay() && !t.loop.Load().hasShare() {
		hand = t.pop(next, hand)
	}
	t.mu.Unlock()
	if t.ready.Load() > t.polling.Load() {
		t.hire()
	}
	return hand
}

func (t *Team[W]) push(task uint32) {
	t.isReady[task/64] |= 1 << (task % 64)
	t.lowest = min(t.lowest, int(task/64))
	t.ready.Add(1)
}

// first returns the most urgent task that is ready.
func (t *Team[W]) first() (task uint32, ok bool) {
	if t.ready.Load() == 0 || t.ended.Load() {
		return 0, false
	}
	for t.isReady[t.lowest] == 0 {
		t.lowest++
	}
	return uint32(64*t.lowest + bits.TrailingZeros64(t.isReady[t.lowest])), true
}

func (t *Team[W]) pop(task uint32, hand []turn) []turn {
	t.isReady[task/64] &^= 1 << (task % 64)
	t.ready.Add(-1)
	return append(hand, turn{task, t.plan.Tasks[task].FirstStep})
}

func (t *Team[W]) givesWay() bool { return t.working > 1 && busy.Load() > t.procs }

func (t *Team[W]) fail(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.ended.Swap(true) {
		t.err = err
	}
}

// hire starts one more worker if a core is idle. That one hires the next.
func (t *Team[W]) hire() {
	if busy.Load() >= t.procs || t.ended.Load() {
		return
	}
	t.mu.Lock()
	if len(t.spare) == 0 {
		t.mu.Unlock()
		return
	}
	w := t.spare[len(t.spare)-1]
	t.spare, t.working = t.spare[:len(t.spare)-1], t.working+1
	t.mu.Unlock()
	busy.Add(1)
	t.helpers.Go(func() { t.work(w) })
}

// await polls for work, and reports false if the worker has left the team instead.
func (t *Team[W]) await(w W) bool {
	const pollsInARow = 256
	hasWork := func() bool { return t.ready.Load() > 0 || t.loop.Load().hasShare() }
	t.polling.Add(1)
	defer t.polling.Add(-1)
	for start := time.Now(); !t.ended.Load() && busy.Load() <= t.procs && time.Since(start) < patience; runtime.Gosched() {
		for range pollsInARow {
			if hasWork() {
				return true
			}
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if hasWork() && !t.ended.Load() && !t.givesWay() {
		return true
	}
	t.spare, t.working = append(t.spare, w), t.working-1
	return false
}
