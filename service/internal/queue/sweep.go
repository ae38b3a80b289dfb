package queue

import (
	"context"
	"errors"
	"math"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
)

// MaxUploadTime is the longest that a front end may take over a job's inputs.
const MaxUploadTime = time.Hour

// Recover takes up the jobs of an embedded queue's last run. It must come before
// any other use.
func (q *Queue) Recover(ctx context.Context) error {
	records, err := q.link.files.records()
	if err != nil {
		return err
	}
	for _, r := range records {
		data, err := proto.Marshal(r)
		if err != nil {
			return err
		}
		if _, err := q.create(ctx, jobSubject+r.Job.Id, data); err != nil {
			return err
		}
	}
	return q.sweep(ctx, true)
}

// Sweep mends what crashes have left, and ends the jobs that are past their
// deadline. Any number of processes may sweep at once.
func (q *Queue) Sweep(ctx context.Context) error { return q.sweep(ctx, false) }

// sweep spares what a live process may still be busy with, unless there is none.
func (q *Queue) sweep(ctx context.Context, alone bool) error {
	const settling = 5 * time.Second
	start := time.Now()
	// These are listed before the jobs, so that each one's job is listed if it has one.
	uploads, err := q.Inputs.List(ctx)
	if err != nil {
		return err
	}
	progress, err := subjects(ctx, q.progress, progressSubject+">")
	if err != nil {
		return err
	}
	tasks, err := subjects(ctx, q.tasks, taskSubject+">")
	if err != nil {
		return err
	}
	records, _, err := q.Unfinished(ctx, 0, math.MaxInt)
	if err != nil {
		return err
	}

	errs := []error{q.results.expire()}
	inUse := map[string]bool{} // ids and uploads
	for _, r := range records {
		inUse[r.Job.Id], inUse[r.Upload] = true, true
		if alone || r.overdue() || start.Sub(r.Job.Submitted.AsTime()) > settling {
			if err := q.mend(ctx, r, tasks); errors.Is(err, ErrUnavailable) || ctx.Err() != nil {
				return err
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
	return errors.Join(errs...)
}

// mend finishes the removal of a job that has ended, or queues the tasks that
// one lacks. A task too many does no harm: its worker finds it done.
func (q *Queue) mend(ctx context.Context, r *Record, tasks map[string]uint64) error {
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
		} else if err := q.addTask(ctx, r, partition, true); err != nil {
			return err
		}
	}
	if proved == len(r.Sizes) {
		return q.gather(ctx, r)
	}
	return nil
}
