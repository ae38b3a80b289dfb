package worker

import (
	"fmt"
	"slices"
	"time"

	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/service/internal/queue"
	"github.com/provegraph/provegraph/service/internal/wait"
)

const (
	scanEvery     = 2 * time.Second
	discoverEvery = 30 * time.Second
)

// rescan follows the key directory, and looks for the tasks of which there was no notice.
func (w *Worker) rescan() {
	discovered, reconnections := time.Now(), w.Queue.Reconnections()
	// A large directory is read less often, unless a task comes for a key that the worker lacks.
	for took := time.Duration(0); wait.Sleep(w.pulling, scanEvery) && wait.SleepOr(w.pulling, min(max(50*took-scanEvery, 0), discoverEvery), w.unknown); {
		start := time.Now()
		changed := w.scan(w.Catalog.ListReady(w.pulling))
		took = time.Since(start)
		if now := w.Queue.Reconnections(); changed || now != reconnections || time.Since(discovered) > discoverEvery {
			if err := w.discover(w.pulling); err == nil {
				discovered, reconnections = time.Now(), now
			} else if discovered = (time.Time{}); w.pulling.Err() == nil {
				w.Log.Warn("cannot look for queued jobs", "error", err)
			}
		}
	}
}

// scan takes in a listing of the key directory, and reports whether the worker serves a new route.
func (w *Worker) scan(found []keys.Key, problem error) (changed bool) {
	if w.pulling.Err() != nil {
		return false
	}
	if complaint := fmt.Sprint(problem); complaint != w.complaint {
		w.complaint = complaint
		if problem != nil {
			w.Log.Warn("a key is left out", "error", problem)
		}
	}
	if inputfile.IsShortage(problem) {
		return false // the keys are still there
	}
	routes := map[queue.Route]keys.Key{}
	for _, key := range found {
		for _, route := range queue.RoutesOf(key.Describe()) {
			routes[route] = key
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for route := range routes {
		_, had := w.routes[route]
		changed = changed || !had
	}
	for id, l := range w.lanes {
		if key, has := routes[id.Route]; has {
			l.key = key
		} else {
			l.gone = true
			delete(w.lanes, id)
		}
	}
	for _, old := range w.keys {
		if _, has := routes[queue.Route{Digest: old.Digest}]; !has {
			w.Log.Info("a key is gone or has changed", "key", old.Name)
			w.loops.Go(func() { _ = w.Engine.Evict(w.proving, old.Digest) })
		}
	}
	w.keys, w.routes = found, routes
	if changed {
		wait.Signal(w.news)
	}
	return changed
}

// keyOf returns the key for a job that came through a lane with the given one. Several names may share
// a lane, and a job gets the calculator of the one that it asked for.
func (w *Worker) keyOf(record *queue.Record, key keys.Key) keys.Key {
	if !record.Json || key.Name == record.Job.Key {
		return key
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, other := range w.keys {
		if other.Name == record.Job.Key && slices.Contains(queue.RoutesOf(other.Describe()), record.Route()) {
			return other
		}
	}
	return key
}
