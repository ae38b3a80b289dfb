package front

import (
	"context"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/provegraph/provegraph/service/api"
)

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
