package front

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/queue"
)

func (f *Front) ListJobs(ctx context.Context, request *api.ListJobsRequest) (*api.ListJobsResponse, error) {
	const usualPage, largestPage, mostSeen = 50, 500, 2000
	from := request.PageToken
	response, workers, size := new(api.ListJobsResponse), f.Roster.Workers(), int(min(cmp.Or(request.PageSize, usualPage), largestPage))
	list, served := f.Queue.Unfinished, servedBy(workers)
	switch {
	case request.State == api.State_STATE_RUNNING:
		list = func(ctx context.Context, _ string, _ int) ([]*queue.Record, string, error) {
			return f.running(ctx, workers)
		}
	case request.Ended && request.State != api.State_STATE_QUEUED || request.State > api.State_STATE_RUNNING:
		list = f.Queue.Results
	}
	for seen := 0; len(response.Jobs) < size && seen < mostSeen; {
		records, next, err := list(ctx, from, size-len(response.Jobs))
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			explainWait(r, served)
			if job := view(r, workers); matches(job, request) {
				response.Jobs = append(response.Jobs, job)
				if request.Brief && len(job.Proofs) > 4 {
					job.Proofs = nil
				}
			}
		}
		from, seen = next, seen+len(records)
		if next == "" {
			return response, nil
		}
	}
	response.NextPageToken = from
	return response, nil
}

func matches(job *api.Job, request *api.ListJobsRequest) bool {
	return cmp.Or(request.State, job.State) == job.State && cmp.Or(request.Key, job.Key) == job.Key && strings.HasPrefix(job.Id, request.IdPrefix)
}

// running returns the jobs that the workers have, oldest first.
func (f *Front) running(ctx context.Context, workers []*api.Worker) (records []*queue.Record, next string, _ error) {
	var ids []string
	for _, w := range workers {
		ids = append(ids, w.Running...)
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if r, err := f.Queue.Get(ctx, id); err == nil {
			records = append(records, r)
		} else if !errors.Is(err, queue.ErrNotFound) {
			return nil, "", err
		}
	}
	slices.SortFunc(records, func(x, y *queue.Record) int { return x.Job.Submitted.AsTime().Compare(y.Job.Submitted.AsTime()) })
	return records, "", nil
}

func (f *Front) Status(ctx context.Context, request *api.StatusRequest) (*api.StatusResponse, error) {
	depth, err := f.Queue.Depth(ctx)
	if err != nil {
		return nil, err
	}
	failed, counted, err := f.Queue.Failures(ctx)
	if err != nil {
		return nil, err
	}
	workers := f.Roster.Workers()
	for i, w := range workers {
		if request.Brief {
			workers[i] = proto.CloneOf(w)
			workers[i].Keys = nil
		}
	}
	return &api.StatusResponse{
		Unfinished: uint32(depth.Jobs), Limit: uint32(f.MaxJobs), Results: uint32(depth.Results), Workers: workers, Draining: f.refuses(api.Priority_PRIORITY_NORMAL),
		Now: timestamppb.Now(), Failed: uint32(failed), Counted: uint32(counted), Stranded: uint32(f.Stranded()),
	}, nil
}
