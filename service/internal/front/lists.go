package front

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/queue"
)

func (f *Front) ListJobs(ctx context.Context, request *api.ListJobsRequest) (*api.ListJobsResponse, error) {
	const usualPage, largestPage, mostSeen = 50, 500, 2000
	from := request.PageToken
	response, workers, size := new(api.ListJobsResponse), f.Roster.Workers(), int(min(cmp.Or(request.PageSize, usualPage), largestPage))
	ended := request.State > api.State_STATE_RUNNING || request.State == api.State_STATE_UNSPECIFIED && request.Ended
	list, served := f.Queue.Unfinished, servedBy(workers)
	switch {
	case queue.ValidID(request.IdPrefix):
		list = f.listOf(request.IdPrefix)
	case request.State == api.State_STATE_RUNNING:
		list = f.listOf(running(workers)...)
	case ended:
		list = f.Queue.Results
	}
	for seen := 0; len(response.Jobs) < size && seen < mostSeen; {
		records, next, err := list(ctx, from, size-len(response.Jobs))
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			explainWait(r, served)
			if job := view(r, workers); r.Ended() == ended && matches(job, request) {
				response.Jobs = append(response.Jobs, shorten(job, request.Brief))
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

func shorten(job *api.Job, brief bool) *api.Job {
	if brief && len(job.Proofs) > 4 {
		job.Proofs = nil
	}
	for _, p := range job.Proofs {
		p.ProofJson, p.PublicJson, p.Proof, p.PublicWitness = "", "", nil, nil
	}
	return job
}

func running(workers []*api.Worker) (ids []string) {
	for _, w := range workers {
		ids = append(ids, w.Running...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// listOf returns a list that has the jobs with these ids on one page, oldest first.
func (f *Front) listOf(ids ...string) func(context.Context, string, int) ([]*queue.Record, string, error) {
	return func(ctx context.Context, _ string, _ int) (records []*queue.Record, next string, _ error) {
		for _, id := range ids {
			if r, err := f.Queue.Get(ctx, id); err == nil {
				records = append(records, r)
			} else if !errors.Is(err, queue.ErrNotFound) {
				return nil, "", err
			}
		}
		slices.SortFunc(records, func(x, y *queue.Record) int { return x.Job.Submitted.AsTime().Compare(y.Job.Submitted.AsTime()) })
		return records, "", nil
	}
}
