package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/service/internal/queue"
	"github.com/provegraph/provegraph/service/internal/wait"
	"github.com/provegraph/provegraph/stage"
)

const scanEvery = 2 * time.Second

var priorities = map[api.Priority]stage.Priority{
	api.Priority_PRIORITY_LOW: stage.Low, api.Priority_PRIORITY_NORMAL: stage.Normal, api.Priority_PRIORITY_URGENT: stage.Urgent,
}

// A lane is one of the queue's, for a key that this worker has.
type lane struct {
	queue.Lane

	// Guarded by the worker's lock.
	tap    *queue.Tap
	broken bool // the tap is to be opened again
	key    keys.Key
	woken  time.Time // when a task was last added
	due    time.Time // when it is next worth asking
	tried  time.Time // when it was last asked
	since  time.Time // from when a task may have been waiting in it
	faults int       // in a row
	paused time.Time // until when they keep the worker off it
}

func (w *Worker) rescan() {
	for wait.Sleep(w.pulling, scanEvery) {
		if err := w.scan(w.pulling); err != nil && w.pulling.Err() == nil {
			w.Log.Warn("cannot join the queue of a key", "error", err)
		}
	}
}

// scan makes the lanes follow the key directory.
func (w *Worker) scan(ctx context.Context) error {
	found, problem := w.Catalog.List(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if complaint := fmt.Sprint(problem); complaint != w.complaint {
		if w.complaint = complaint; problem != nil {
			w.Log.Warn("a key is left out", "error", problem)
		}
	}
	wanted := map[queue.Lane]keys.Key{}
	for _, key := range found {
		for priority := range priorities {
			wanted[queue.Lane{Digest: key.Digest, Priority: priority}] = key
			if key.Calculator.Exists() {
				wanted[queue.Lane{Digest: key.Digest, Priority: priority, JSON: true}] = key
			}
		}
	}
	var errs []error
	for id, key := range wanted {
		errs = append(errs, w.join(ctx, id, key))
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	for id, l := range w.lanes {
		if _, ok := wanted[id]; !ok {
			l.tap.Close()
			delete(w.lanes, id)
		}
	}
	for _, old := range w.keys {
		if !slices.ContainsFunc(found, func(k keys.Key) bool { return k.Digest == old.Digest }) {
			w.Log.Info("a key is gone or has changed", "key", old.Name)
			w.loops.Go(func() { _ = w.Engine.Evict(w.proving, old.Digest) })
		}
	}
	w.keys = found
	return errors.Join(errs...)
}

func (w *Worker) join(ctx context.Context, id queue.Lane, key keys.Key) error {
	w.mu.Lock()
	l, joined := w.lanes[id]
	if !joined {
		l = &lane{Lane: id, since: time.Now()}
	}
	l.key, joined = key, joined && !l.broken
	w.mu.Unlock()
	if joined {
		return nil
	}
	tap, err := w.Queue.Tap(ctx, id, w.DeadAfter, func() { w.wake(l) })
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if l.tap != nil {
		l.tap.Close()
	}
	l.tap, l.broken, l.due, w.lanes[id] = tap, false, time.Time{}, l
	signal(w.poke)
	return nil
}
