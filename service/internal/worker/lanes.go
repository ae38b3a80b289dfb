package worker

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/service/internal/queue"
	"github.com/provegraph/provegraph/service/internal/wait"
	"github.com/provegraph/provegraph/stage"
)

var priorities = map[api.Priority]stage.Priority{
	api.Priority_PRIORITY_LOW: stage.Low, api.Priority_PRIORITY_NORMAL: stage.Normal, api.Priority_PRIORITY_URGENT: stage.Urgent,
}

// A lane is one of the queue's that has had tasks lately, for a key that this worker has.
type lane struct {
	queue.Lane
	tap *queue.Tap // nil while it is closed; only the puller uses it

	// Guarded by the worker's lock.
	key    keys.Key
	woken  time.Time // when a task was last added
	due    time.Time // when it is next worth asking
	tried  time.Time // when it was last asked
	since  time.Time // from when a task may have been waiting in it
	oldest time.Time // when its first task may have been added; zero if it is empty
	left   time.Time // when its tap was last closed
	gone   bool      // the worker no longer has its key
	quick  bool      // its last proof took little time
	faults int       // in a row
	paused time.Time // until when they keep the worker off it
}

const (
	// mostTaps keeps a worker well within the consumers that the servers allow.
	mostTaps = 128
	// idleLane is how long a lane may be empty before the worker leaves it.
	idleLane = 30 * time.Second
)

// wake notes that a lane has a task, if the worker has its key.
func (w *Worker) wake(id queue.Lane) {
	w.mu.Lock()
	defer w.mu.Unlock()
	key, has := w.routes[id.Route]
	if !has {
		wait.Signal(w.unknown)
		return
	}
	now, l := time.Now(), w.lanes[id]
	if l == nil {
		l = &lane{Lane: id, key: key, since: now}
		w.lanes[id] = l
	}
	l.woken = now
	if l.oldest.IsZero() {
		l.oldest = now
	}
	if soonest := l.tried.Add(w.Queue.ShortestPoll()); l.due.After(soonest) {
		l.due, l.since = soonest, now
	}
	wait.Signal(w.poke)
}

// discover finds the lanes whose notices the worker has missed.
func (w *Worker) discover(ctx context.Context) error {
	lanes, err := w.Queue.Lanes(ctx)
	w.mu.Lock()
	maps.DeleteFunc(lanes, func(id queue.Lane, _ bool) bool {
		_, has := w.routes[id.Route]
		return !has || w.lanes[id] != nil
	})
	w.mu.Unlock()
	for id := range lanes {
		w.wake(id)
	}
	return err
}

// ask returns up to so many of a lane's next tasks.
func (w *Worker) ask(l *lane, most int) ([]*queue.Task, error) {
	if l.tap == nil {
		if len(w.tapped) >= mostTaps {
			w.leave(w.tapped[0])
		}
		tap, err := w.Queue.Tap(w.pulling, l.Lane, w.DeadAfter)
		if err != nil {
			return nil, err
		}
		l.tap = tap
	}
	w.tapped = append(slices.DeleteFunc(w.tapped, func(other *lane) bool { return other == l }), l)
	tasks, err := l.tap.Pull(most)
	if err != nil { // another worker may have closed it
		l.tap, w.tapped = nil, w.tapped[:len(w.tapped)-1]
	}
	return tasks, err
}

// leave closes a lane's tap, and forgets the lane if it is empty.
func (w *Worker) leave(l *lane) {
	const settling = time.Second // a notice may come before its task can be seen
	start := time.Now()
	empty := l.tap.Close(w.pulling)
	l.tap, w.tapped = nil, slices.DeleteFunc(w.tapped, func(other *lane) bool { return other == l })
	w.mu.Lock()
	defer w.mu.Unlock()
	if empty && start.Sub(l.woken) > settling && w.lanes[l.Lane] == l {
		delete(w.lanes, l.Lane)
	}
	l.left = time.Now()
}

// tidy leaves the lanes that have long been empty, and those whose keys are gone.
func (w *Worker) tidy() {
	w.mu.Lock()
	idle := slices.DeleteFunc(slices.Clone(w.tapped), func(l *lane) bool {
		return !l.gone && (!l.oldest.IsZero() || min(time.Since(l.woken), time.Since(l.left)) < idleLane)
	})
	w.mu.Unlock()
	for _, l := range idle[:min(len(idle), 4)] { // no task waits for many
		w.leave(l)
	}
}
