package front

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"

	"github.com/provegraph/provegraph/internal/cuzkv1"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/queue"
)

// maxCuzkMessage is the most that Curio's client sends.
const maxCuzkMessage = 256 << 20

// cuzk answers the API of Curio's proving daemon from a front end's queue.
type cuzk struct {
	front             *Front
	started           time.Time
	completed, failed atomic.Uint64
}

// Cuzk returns the handler of cuzk.v1.ProvingEngine, behind the guard.
func (f *Front) Cuzk(guard Guard) (http.Handler, error) {
	c := &cuzk{front: f, started: time.Now()}
	guard.maxMessage = maxCuzkMessage
	_, handler := cuzkv1.NewProvingEngineHandler(c, connect.WithReadMaxBytes(maxCuzkMessage), connect.WithInterceptors(interceptor{f}))
	guarded := guard.Wrap(handler)
	renamed := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(r.Context())
		r.URL.Path = "/provegraph." + strings.TrimPrefix(r.URL.Path, "/") // as proving.proto names the package
		guarded.ServeHTTP(w, r)
	})
	return renamed, f.Queue.Watch(func(r *queue.Record) {
		switch {
		case r.Content == nil:
		case r.Job.State == api.State_STATE_SUCCEEDED:
			c.completed.Add(1)
		case r.Job.State == api.State_STATE_FAILED:
			c.failed.Add(1)
		}
	})
}

func (c *cuzk) SubmitProof(ctx context.Context, request *cuzkv1.SubmitProofRequest) (*cuzkv1.SubmitProofResponse, error) {
	name, _, err := c.submit(ctx, request)
	if err != nil {
		return nil, err
	}
	var unfinished int
	if guestOf(ctx) == "" {
		unfinished, _ = c.front.Queue.Count() // the job is accepted, whatever becomes of this
	}
	return &cuzkv1.SubmitProofResponse{JobId: name, QueuePosition: uint32(max(unfinished-1, 0))}, nil
}

func (c *cuzk) Prove(ctx context.Context, request *cuzkv1.ProveRequest) (*cuzkv1.ProveResponse, error) {
	if request.Submit == nil {
		return nil, invalid(errors.New("the request lacks its field submit"))
	}
	name, id, err := c.submit(ctx, request.Submit)
	if err != nil {
		return nil, err
	}
	request.Submit = nil // it is stored, and the wait may be long
	result, err := c.await(ctx, name, id)
	return &cuzkv1.ProveResponse{Result: result}, err
}

func (c *cuzk) AwaitProof(ctx context.Context, request *cuzkv1.AwaitProofRequest) (*cuzkv1.AwaitProofResponse, error) {
	job, err := c.find(ctx, request.JobId)
	if err != nil {
		return nil, err
	}
	wait := ctx
	if request.TimeoutMs > 0 && !job.Ended() {
		const year = 365 * 24 * 60 * 60 * 1000 // which keeps the product from overflowing
		var cancel context.CancelFunc
		wait, cancel = context.WithTimeout(ctx, time.Duration(min(request.TimeoutMs, year))*time.Millisecond)
		defer cancel()
	}
	result, err := c.await(wait, request.JobId, job.Job.Id)
	if err != nil && wait.Err() != nil && ctx.Err() == nil {
		return &cuzkv1.AwaitProofResponse{JobId: request.JobId, Status: cuzkv1.AwaitProofResponse_TIMEOUT, ErrorMessage: "the job has not ended yet"}, nil
	}
	return result, err
}

func (c *cuzk) await(ctx context.Context, name, id string) (*cuzkv1.AwaitProofResponse, error) {
	ended, err := c.front.Await(ctx, &api.JobRequest{Id: id})
	if err != nil {
		return nil, err
	}
	return resultOf(name, ended.Job), nil
}

func (c *cuzk) CancelProof(ctx context.Context, request *cuzkv1.CancelProofRequest) (*cuzkv1.CancelProofResponse, error) {
	job, err := c.find(ctx, request.JobId)
	if errors.Is(err, queue.ErrNotFound) {
		return new(cuzkv1.CancelProofResponse), nil
	} else if err != nil {
		return nil, err
	}
	running := view(job, c.front.Roster.Workers()).State == api.State_STATE_RUNNING
	_, err = c.front.Cancel(ctx, &api.JobRequest{Id: job.Job.Id})
	return &cuzkv1.CancelProofResponse{WasRunning: running}, err
}

// resultOf describes a job that has ended. The times of synthesis and of the card are
// summed over the partitions, which overlap.
func resultOf(name string, job *api.Job) *cuzkv1.AwaitProofResponse {
	result := &cuzkv1.AwaitProofResponse{JobId: name, Status: cuzkv1.AwaitProofResponse_FAILED, ErrorMessage: job.Message}
	switch job.State {
	case api.State_STATE_SUCCEEDED:
		result.Status = cuzkv1.AwaitProofResponse_COMPLETED
	case api.State_STATE_CANCELLED:
		result.Status, result.ErrorMessage = cuzkv1.AwaitProofResponse_CANCELLED, "the job was cancelled"
	}
	total := job.Ended.AsTime().Sub(job.Submitted.AsTime())
	queued, inGraph := total, total
	var synthesis, card time.Duration
	for _, proof := range job.Proofs {
		result.Proof = append(result.Proof, proof.Proof...)
		for i, step := range proof.Timeline {
			switch length := step.Length.AsDuration(); {
			case i == 0: // the wait for a worker
				queued = min(queued, length)
				continue
			case step.Wait:
			case step.Name == "synthesize":
				synthesis += length
			case slices.Contains([]string{"ntt", "h-msm", "split-msm", "tail-msm"}, step.Name):
				card += length
			}
			inGraph = min(inGraph, step.Start.AsDuration())
		}
	}
	milliseconds := func(d time.Duration) uint64 { return uint64(max(d.Milliseconds(), 0)) }
	result.TotalMs = milliseconds(total)
	if len(job.Proofs) > 0 && job.Proofs[0].Timeline != nil {
		result.QueueWaitMs, result.SrsLoadMs = milliseconds(queued), milliseconds(inGraph-queued)
		result.SynthesisMs, result.GpuComputeMs = milliseconds(synthesis), milliseconds(card)
	}
	return result
}
