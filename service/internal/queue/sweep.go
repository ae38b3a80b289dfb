package queue

import (
	"context"
	"errors"
	"strings"
	"time"
)

// MaxUploadTime is the longest that a front end may take over a job's inputs.
const MaxUploadTime = time.Hour

// Sweep mends what crashes have left, and ends the jobs that are past their
// deadline. Any number of processes may sweep at once. It returns the jobs that it saw.
func (q *Queue) Sweep(ctx context.Context) ([]*Record, error) { return q.sweep(ctx, false, false) }

// sweep spares what a live process may still be busy with, unless there is none. With untried, no
// worker has died with a task.
func (q *Queue) sweep(ctx context.Context, alone, untried bool) ([]*Record, error) {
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
	var records []*Record
	var errs []error
	for _, s := range q.shards {
		jobs, err := q.jobsOf(ctx, s)
		if err != nil {
			return nil, err
		}
		records, errs = append(records, jobs...), append(errs, s.results.expire())
	}

	inUse := map[string]bool{} // ids and uploads
	for _, r := range records {
		inUse[r.Job.Id], inUse[r.Upload] = true, true
		if alone || r.overdue() || start.Sub(r.Job.Submitted.AsTime()) > settling {
			if err := q.mend(ctx, r, tasks, untried); errors.Is(err, ErrUnavailable) || ctx.Err() != nil {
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

// jobsOf returns the jobs that a shard has, apart from those that arrive meanwhile.
func (q *Queue) jobsOf(ctx context.Context, s *shard) (records []*Record, _ error) {
	i, err := info(ctx, s.work)
	if err != nil {
		return nil, err
	}
	for from := uint64(1); from <= i.State.LastSeq; {
		r, at, err := q.submitted(ctx, s, from)
		if errors.Is(err, ErrNotFound) {
			break
		} else if err != nil {
			return nil, err
		}
		records, from = append(records, r), at+1
	}
	return records, nil
}

// mend finishes the removal of a job that has ended, or queues the tasks that
// one lacks. A task too many does no harm: its worker finds it done.
func (q *Queue) mend(ctx context.Context, r *Record, tasks map[string]uint64, untried bool) error {
	if now, err := q.update(ctx, r, nil); err != nil || now.Ended() {
		return err
	}
	defer q.wake(q.laneOf(r)) // in case its front end has died before it did
	if len(r.Sizes) == 1 {
		return nil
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
