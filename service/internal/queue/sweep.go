package queue

import (
	"context"
	"errors"
	"math"
	"strings"
	"time"
)

// MaxUploadTime is the longest that a front end may take over a job's inputs.
const MaxUploadTime = time.Hour

// Sweep mends what crashes have left, and ends the jobs that are past their
// deadline. Any number of processes may sweep at once. It returns the jobs that it saw.
func (q *Queue) Sweep(ctx context.Context) ([]*Record, error) { return q.sweep(ctx, false) }

// sweep spares what a live process may still be busy with, unless there is none.
func (q *Queue) sweep(ctx context.Context, alone bool) ([]*Record, error) {
	const settling = 5 * time.Second
	start := time.Now()
	// These are listed before the jobs, so that each one's job is listed if it has one.
	uploads, err := q.Inputs.List(ctx)
	if err != nil {
		return nil, err
	}
	progress, err := subjects(ctx, q.progress, progressSubject+">")
	if err != nil {
		return nil, err
	}
	tasks, err := subjects(ctx, q.tasks, taskSubject+">")
	if err != nil {
		return nil, err
	}
	records, _, err := q.submitted(ctx, 0, math.MaxInt)
	if err != nil {
		return nil, err
	}

	errs := []error{q.results.expire()}
	inUse := map[string]bool{} // ids and uploads
	for _, r := range records {
		inUse[r.Job.Id], inUse[r.Upload] = true, true
		if alone || r.overdue() || start.Sub(r.Job.Submitted.AsTime()) > settling {
			if err := q.mend(ctx, r, tasks, alone && q.stoppedCleanly); errors.Is(err, ErrUnavailable) || ctx.Err() != nil {
				return nil, err
			} else if err != nil {
				errs = append(errs, err)
			}
		}
	}
	for subject := range progress {
		if id, _, _ := strings.Cut(strings.TrimPrefix(subject, progressSubject), "."); !inUse[id] {
			errs = append(errs, purge(ctx, q.progress, subject))
		}
	}
	for upload, partitions := range uploads {
		if !inUse[upload] && (alone || start.Sub(uploadStart(upload)) > MaxUploadTime+5*time.Minute) {
			errs = append(errs, q.Inputs.Remove(ctx, upload, partitions))
		}
	}
	return records, errors.Join(errs...)
}

// mend finishes the removal of a job that has ended, or queues the tasks that
// one lacks. A task too many does no harm: its worker finds it done. With untried, no
// worker has died with a task of it.
func (q *Queue) mend(ctx context.Context, r *Record, tasks map[string]uint64, untried bool) error {
	switch now, err := q.Get(ctx, r.Job.Id); {
	case errors.Is(err, ErrNotFound):
		return nil
	case err != nil:
		return err
	case now.Ended():
		return q.remove(ctx, r, now.Job.State)
	}
	proved := 0
	for partition := range r.Sizes {
		if tasks[r.taskSubject(partition)] > 0 {
			continue
		}
		if p, err := q.progressOf(ctx, r.Job.Id, partition); err == nil && p.Proof != nil {
			proved++
		} else if err := q.addTask(ctx, r, partition, !untried || p != nil); err != nil {
			return err
		}
	}
	if proved == len(r.Sizes) {
		return q.gather(ctx, r)
	}
	return nil
}
