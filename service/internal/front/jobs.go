package front

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/queue"
)

var errBadID = invalid(errors.New("a job's id is 32 hexadecimal digits"))

// view adds what only the workers know: that a job is running.
func view(r *queue.Record, workers []*api.Worker) *api.Job {
	if !r.Ended() && slices.ContainsFunc(workers, func(w *api.Worker) bool { return slices.Contains(w.Running, r.Job.Id) }) {
		r.Job.State = api.State_STATE_RUNNING
	}
	return r.Job
}

func (f *Front) answer(r *queue.Record, err error) (*api.JobResponse, error) {
	if err != nil {
		return nil, err
	}
	return &api.JobResponse{Job: view(r, f.Roster.Workers())}, nil
}

func (f *Front) GetJob(ctx context.Context, request *api.JobRequest) (*api.JobResponse, error) {
	if !queue.ValidID(request.Id) {
		return nil, errBadID
	}
	return f.answer(f.Queue.Get(ctx, request.Id))
}

func (f *Front) Await(ctx context.Context, request *api.JobRequest) (*api.JobResponse, error) {
	if !queue.ValidID(request.Id) {
		return nil, errBadID
	}
	wait, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(f.waiting, cancel)()
	r, err := f.Queue.Await(wait, request.Id)
	if err != nil && f.waiting.Err() != nil {
		// The worker's last proofs end just before this.
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if r, err = f.Queue.Get(ctx, request.Id); err != nil || !r.Ended() {
			return nil, errDraining
		}
	}
	return f.answer(r, err)
}

func (f *Front) Cancel(ctx context.Context, request *api.JobRequest) (*api.JobResponse, error) {
	if !queue.ValidID(request.Id) {
		return nil, errBadID
	}
	r, err := f.Queue.Get(ctx, request.Id)
	if err == nil && !r.Ended() {
		r, err = f.Queue.End(context.WithoutCancel(ctx), r, queue.Cancellation())
	}
	return f.answer(r, err)
}

func (f *Front) ListJobs(ctx context.Context, request *api.ListJobsRequest) (*api.ListJobsResponse, error) {
	const usualPage, largestPage = 50, 500
	from, err := strconv.ParseUint(cmp.Or(request.PageToken, "0"), 10, 63)
	if err != nil {
		return nil, invalid(errors.New("the page token is not one that ListJobs gave"))
	}
	list := f.Queue.Unfinished
	if request.Ended {
		list = f.Queue.Results
	}
	records, next, err := list(ctx, from, int(min(cmp.Or(request.PageSize, usualPage), largestPage)))
	if err != nil {
		return nil, err
	}
	response, workers := new(api.ListJobsResponse), f.Roster.Workers()
	for _, r := range records {
		response.Jobs = append(response.Jobs, view(r, workers))
	}
	if next != 0 {
		response.NextPageToken = strconv.FormatUint(next, 10)
	}
	return response, nil
}

func (f *Front) Status(ctx context.Context, _ *api.StatusRequest) (*api.StatusResponse, error) {
	depth, err := f.Queue.Depth(ctx)
	if err != nil {
		return nil, err
	}
	return &api.StatusResponse{
		Unfinished: uint32(depth.Jobs), Limit: uint32(f.MaxJobs), Results: uint32(depth.Results),
		Workers: f.Roster.Workers(), Draining: f.draining.Load(),
	}, nil
}
