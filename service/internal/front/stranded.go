package front

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/queue"
)

// servedBy gives the routes for which some worker has the files. It lists them at the first call,
// since there may be thousands, and most requests concern no job that has waited.
func servedBy(workers []*api.Worker) func() map[queue.Route]bool {
	return sync.OnceValue(func() map[queue.Route]bool {
		served := map[queue.Route]bool{}
		for _, w := range workers {
			for _, key := range w.Keys {
				for _, route := range queue.RoutesOf(key) {
					served[route] = true
				}
			}
		}
		return served
	})
}

// explainWait gives a queued job a message if no worker can take it, and reports whether it did.
func explainWait(r *queue.Record, served func() map[queue.Route]bool) bool {
	const settling = 5 * time.Second // in which a worker finds a new key
	if r.Ended() || time.Since(r.Job.Submitted.AsTime()) < settling || served()[r.Route()] {
		return false
	}
	missing := "key"
	if served()[queue.Route{Digest: r.Job.KeyDigest}] {
		missing = "calculator"
	}
	r.Job.Message = fmt.Sprintf("no worker has the %s that %q was when the job came: if it was replaced, put it back, or cancel the job", missing, r.Job.Key)
	return true
}

// NoteStranded counts the jobs that no worker can take, and logs them when their number has risen.
func (f *Front) NoteStranded(ctx context.Context, unfinished []*queue.Record) {
	workers := f.Roster.Workers()
	served := servedBy(workers)
	stranded := slices.DeleteFunc(unfinished, func(r *queue.Record) bool { return !explainWait(r, served) })
	if count := int64(len(stranded)); f.stranded.Swap(count) < count {
		f.Log.Warn("jobs are waiting for files that no worker has", "jobs", count, "job", stranded[count-1].Job.Id, "cause", stranded[count-1].Job.Message)
	}
	if len(workers) == 0 { // nothing shows which files they will have
		stranded = nil
	}
	f.endOrphans(ctx, stranded)
}

// endOrphans fails the stranded jobs whose files this front end has lacked too, for the time of its patience.
func (f *Front) endOrphans(ctx context.Context, stranded []*queue.Record) {
	orphaned, count := map[queue.Route]time.Time{}, int64(0)
	for _, r := range stranded {
		if own, err := f.Catalog.Lookup(ctx, r.Job.Key); inputfile.IsShortage(err) || err == nil && slices.Contains(queue.RoutesOf(own.Describe()), r.Route()) {
			continue
		}
		since := cmp.Or(f.orphaned[r.Route()], time.Now())
		orphaned[r.Route()] = since
		if time.Since(since) < f.Patience {
			count++
			continue
		}
		message := fmt.Sprintf("for %v no worker has had the files that %q was when the job came", f.Patience, r.Job.Key)
		_, _ = f.Queue.End(ctx, r, queue.Failure(api.Reason_REASON_BAD_KEY, message)) // or the next call does
	}
	f.orphaned = orphaned
	f.orphans.Store(count)
}

// Stranded returns the last count of [Front.NoteStranded].
func (f *Front) Stranded() int64 { return f.stranded.Load() }
