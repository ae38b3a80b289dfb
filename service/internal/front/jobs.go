package front

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/queue"
)

var errBadID = invalid(errors.New("a job's id is 32 hexadecimal digits"))

// view adds what only the workers know: that a job is running.
func view(r *queue.Record, workers []*api.Worker) *api.Job {
	if !r.Ended() && slices.ContainsFunc(workers, func(w *api.Worker) bool { return slices.Contains(w.Running, r.Job.Id) }) {
		r.Job.State, r.Job.Message = api.State_STATE_RUNNING, ""
	}
	r.Job.Proved = max(r.Job.Proved, uint32(len(r.Job.Proofs)))
	return r.Job
}

func (f *Front) answer(ctx context.Context, r *queue.Record, err error) (*api.JobResponse, error) {
	if err != nil {
		return nil, err
	}
	if guestOf(ctx) != "" {
		hideTimes(r.Job)
	}
	return &api.JobResponse{Job: view(r, f.Roster.Workers()), Now: timestamppb.Now()}, nil
}

func (f *Front) GetJob(ctx context.Context, request *api.JobRequest) (*api.JobResponse, error) {
	r, err := f.job(ctx, request.Id)
	if err == nil && !r.Ended() {
		var proved int
		proved, err = f.Queue.Proved(ctx, r)
		r.Job.Proved = uint32(proved)
		explainWait(r, servedBy(f.Roster.Workers()))
	}
	return f.answer(ctx, r, err)
}

func (f *Front) Await(ctx context.Context, request *api.JobRequest) (*api.JobResponse, error) {
	if !queue.ValidID(request.Id) {
		return nil, errBadID
	}
	wait, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(f.waiting, cancel)()
	hold := sync.OnceFunc(func() { f.holdDrain(ctx) })
	r, err := f.Queue.Await(wait, request.Id, func(r *queue.Record) error {
		if !mayFollow(ctx, r) {
			return queue.ErrNotFound
		}
		if r.Job.Priority == api.Priority_PRIORITY_URGENT {
			hold()
		}
		return nil
	})
	if err != nil && f.waiting.Err() != nil {
		// The worker's last proofs end just before this.
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if r, err = f.job(ctx, request.Id); err != nil || !r.Ended() {
			return nil, errDraining
		}
	}
	return f.answer(ctx, r, err)
}

func (f *Front) Cancel(ctx context.Context, request *api.JobRequest) (*api.JobResponse, error) {
	r, err := f.job(ctx, request.Id)
	if err == nil && !r.Ended() {
		r, err = f.Queue.End(context.WithoutCancel(ctx), r, &api.Job{State: api.State_STATE_CANCELLED})
	}
	return f.answer(ctx, r, err)
}
